"""Memories and passages for each new message. They are appended, so the request's prefix stays cached."""

from collections.abc import Sequence

from sayso.agent.roles import Role
from sayso.consent.review import Reviewer
from sayso.journal import events as ev
from sayso.journal.log import Log
from sayso.journal.state import Run, Step
from sayso.knowledge.recall import Recaller
from sayso.text import well_formed


class Recall:
    def __init__(
        self, log: Log, run: Run, role: Role, recallers: Sequence[Recaller], reviewer: Reviewer
    ) -> None:
        self._policy = reviewer.policy
        self._guardrails = reviewer.guardrails
        self._log = log
        self._run = run
        self._role = role
        self._recallers = recallers
        served = (x.seq for x in run.entries if isinstance(x, Step) or x.references)
        self._served = max(served, default=0)
        self._next_entry = 0

    async def refresh(self, room: int) -> None:
        run, conversation, role = self._run, self._log.conversation, self._role
        notes = (
            x for x in run.entries[self._next_entry :] if isinstance(x, ev.NoteAdded) and x.author == "user"
        )
        messages: list[ev.RunStarted | ev.NoteAdded] = [run.started, *notes]
        new = [x for x in messages if x.seq > self._served and x.seq not in conversation.withheld]
        self._next_entry = len(run.entries)
        if not new:
            return
        self._served = new[-1].seq
        text = "\n".join(message.text for message in new)
        for recaller in self._recallers:
            found = await recaller.recall(
                text, role.options, role.assistant, conversation, room // 2, self._policy.may_scan
            )
            if found and not self._guardrails.blocks(found.text):
                self._log.append(
                    ev.NoteAdded(
                        parent=run.seq,
                        text=self._guardrails.mask(well_formed(found.text)),
                        author="sayso",
                        label=found.label,
                        source=found.source,
                        references=self._guardrails.mask_references(found.references),
                    )
                )
