"""Proposing memories from what happens in a conversation. The user keeps or drops each."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Literal

from sayso.agent.asides import Ask, json_in
from sayso.agent.staffing import Staffing
from sayso.errors import SaysoError
from sayso.journal import events as ev
from sayso.journal.state import Conversation, Run
from sayso.knowledge.memory.memories import MAX_CHARACTERS, Memories, new_memory
from sayso.knowledge.memory.table import Link, scope_of
from sayso.settings.assistant import Assistant
from sayso.settings.file import SettingsFile
from sayso.text import shorten

EXTRACTION = "memory extraction"
_MOST_PROPOSALS = 5
_INSTRUCTIONS = (
    "From the user's messages below, pick what would still help in a conversation months from now: facts "
    "about them and their work, and how they like things done. Leave out the task at hand, and any password "
    "or key.{policy}\nReply with a JSON list of at most 5 objects, or [] if there is nothing:\n"
    '[{{"fact": "one sentence that stands alone", "links": [["entity", "relation", "entity"]]}}]'
)


class Learner:
    def __init__(self, memories: Memories, settings: SettingsFile, staffing: Staffing) -> None:
        self._staffing = staffing
        self._memories = memories
        self._settings = settings

    def notice(self, conversation: Conversation, event: ev.Event | ev.Delta) -> None:
        """A note on a rejection, or a rating, becomes a proposed lesson."""
        if isinstance(event, ev.CallDecided) and event.decision == "reject" and event.note:
            call = conversation.calls[event.call]
            run, card = call.step.run.root, call.approval
            what = card.preview.summary if card and not call.caller and self._may_quote(run) else call.tool
            lesson = f"The user refused “{shorten(what, 100)}”, saying: {event.note}"
        elif isinstance(event, ev.Rated):
            run = conversation.run_at(event.parent)
            lesson = _lesson_from_rating(run, event, self._may_quote(run))
        else:
            return
        self._propose(conversation, run, event.seq, shorten(lesson, MAX_CHARACTERS), "lesson")

    def unread(self, conversation: Conversation) -> list[Run]:
        """The runs that extraction has yet to look at."""
        settings, runs = self._settings.read().memory, []
        for run in reversed(conversation.runs if settings.enabled and settings.extract else ()):
            if any(aside.purpose == EXTRACTION for aside in run.asides):
                break
            if run.options.memory and run.seq not in conversation.withheld:
                runs.append(run)
        return runs[::-1]

    async def extract(self, conversation: Conversation, assistant: Assistant, ask: Ask) -> None:
        """From the user's own words alone, so that no page or file can plant a memory."""
        runs = self.unread(conversation)
        notes = (x for run in runs for x in run.entries if isinstance(x, ev.NoteAdded) and x.author == "user")
        messages: list[ev.RunStarted | ev.NoteAdded] = [*(run.started for run in runs), *notes]
        messages.sort(key=lambda message: message.seq)
        said = "\n".join(f"- {shorten(x.text, 1500)}" for x in messages if x.seq not in conversation.withheld)
        policy = (
            f"\nOnly this may be remembered: {assistant.memory_policy}" if assistant.memory_policy else ""
        )
        reply = await ask(EXTRACTION, _INSTRUCTIONS.format(policy=policy), said[-8000:])
        for fact, links in islice(_facts_in(reply), _MOST_PROPOSALS):
            with suppress(SaysoError):  # it is empty, or too long
                self._propose(conversation, runs[-1], runs[-1].seq, fact, "fact", links)

    def _may_quote(self, run: Run) -> bool:
        """No model checks a lesson, so under a memory policy it holds nothing of the task."""
        try:
            return not self._staffing.role(run).assistant.memory_policy
        except SaysoError:  # the assistant is gone
            return False

    def _propose(
        self,
        conversation: Conversation,
        run: Run,
        seq: int,
        text: str,
        kind: Literal["fact", "lesson"],
        links: tuple[Link, ...] = (),
    ) -> None:
        settings, workspace = self._settings.read(), run.options.workspace
        if run.options.memory and settings.memory.enabled:
            confined = kind == "lesson" or settings.is_local_only(workspace)
            scope = scope_of("workspace" if confined else "", workspace, "")
            memory = new_memory(text, scope, conversation=conversation.id, seq=seq, kind=kind, links=links)
            self._memories.propose(memory)


def _facts_in(reply: str) -> Iterator[tuple[str, tuple[Link, ...]]]:
    """Small models keep to the form only roughly, so whatever is well formed is used."""
    try:
        found = json_in(reply)
    except ValueError:
        return
    if isinstance(found, dict):
        found = found.get("facts", [found])
    for item in found if isinstance(found, list) else ():
        match item:
            case {"fact": str(fact), "links": list(links)}:
                yield fact, tuple(tuple(link) for link in links if _is_link(link))
            case {"fact": str(fact)} | str(fact):
                yield fact, ()


def _is_link(value: object) -> bool:
    return isinstance(value, list) and [*map(type, value)] == [str, str, str]


def _lesson_from_rating(run: Run, rating: ev.Rated, quoting: bool) -> str:
    task = f"For a request like “{shorten(run.started.text, 200)}”" if quoting else "For one request"
    tools = ", ".join(
        dict.fromkeys(call.tool for call in run.calls if call.finished and call.finished.status == "ok")
    )
    approach = f"using {tools}" if tools else "answering directly"
    verdict = f"{approach} worked well" if rating.good else f"{approach} did not give what the user wanted"
    return f"{task}, {verdict}." + (f" The user said: {rating.note}" if rating.note else "")
