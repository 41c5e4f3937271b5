"""Which sources and files a run may be given passages from."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from sayso.journal import events as ev
from sayso.journal.state import Call, Conversation, Run
from sayso.journal.values import Reference, RunOptions
from sayso.knowledge.documents.sources import is_inside, name_of, root_of
from sayso.models.presets import is_local
from sayso.settings.assistant import Assistant, permits
from sayso.settings.documents import Source
from sayso.settings.schema import Settings


@dataclass(frozen=True)
class Reach:
    """By default everything, as for the user's own search. Its methods may block."""

    patterns: tuple[str, ...] = ("*",)
    local_only: tuple[str, ...] = ()  # folders that this model must not see
    may_scan: Callable[[Path], bool] = lambda path: True

    @classmethod
    def of_run(
        cls, settings: Settings, options: RunOptions, assistant: Assistant, may_scan: Callable[[Path], bool]
    ) -> Reach:
        marked = [os.path.expanduser(x.path) for x in settings.workspaces if x.local_models_only]
        hidden = (
            () if is_local(options.base_url, options.model) else (*marked, *map(os.path.realpath, marked))
        )
        return cls(assistant.documents, hidden, may_scan)

    def names(self, source: Source) -> bool:
        if self.patterns == ("*",):
            return True
        names = (name_of(source), root_of(source)) if source.path else (source.name,)
        patterns = tuple(os.path.expanduser(x).rstrip("/\\") for x in self.patterns)
        return any(name in patterns or permits(patterns, name) for name in names)

    def allows(self, path: str) -> bool:
        return not is_inside(path, self.local_only) and self.may_scan(Path(path))


def needs_consent(settings: Settings, tool: str, conversation: Conversation) -> bool:
    """Whether a rule asks about the tool or denies it. What it finds is then not given unasked either."""
    return any(
        rule.action != "allow"
        and fnmatchcase(tool, rule.tool)
        and rule.conversation in ("", conversation.id)
        and not (rule.path or rule.command or rule.site or rule.statement)
        and rule.argument in ("", "query")
        for rule in settings.rules
    )


def references_in(conversation: Conversation, before: float = float("inf")) -> Iterator[Reference]:
    """The passages and rows that were given before this `seq`, to scripts and sub-agents too."""
    runs = [*conversation.runs, *(call.subrun for call in conversation.calls.values() if call.subrun)]
    return _references(conversation, runs, conversation.calls.values(), 0, before)


def references_at_hand(conversation: Conversation) -> Iterator[Reference]:
    """Those that the model still has before it: compaction puts the others away."""
    thread = conversation.main
    put_away = max(thread.cut.shrunk, thread.cut.summarised)
    calls = (call for step in thread.steps if step.seq > put_away for call in step.calls)
    return _references(conversation, thread.runs, calls, put_away, float("inf"))


def _references(
    conversation: Conversation, runs: Iterable[Run], calls: Iterable[Call], after: int, before: float
) -> Iterator[Reference]:
    notes = (entry for run in runs for entry in run.entries if isinstance(entry, ev.NoteAdded))
    givers: list[ev.NoteAdded | ev.CallFinished] = [*notes, *(x.finished for x in calls if x.finished)]
    for giver in sorted(givers, key=lambda event: event.seq):
        if after < giver.seq < before and giver.seq not in conversation.withheld:
            yield from (x for x in giver.references if x.kind in ("document", "row"))


def files_quoted(conversation: Conversation) -> set[str]:
    """The files, SQLite's among them, of which the conversation's history holds passages."""
    return {file for reference in references_in(conversation) if (file := reference.place.get("file"))}
