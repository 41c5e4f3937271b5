"""The user of a trial, who says what the case has recorded."""

import asyncio
from collections.abc import Sequence
from fnmatch import fnmatchcase

from sayso.agent.decisions import Decision
from sayso.agent.session import Session
from sayso.errors import SaysoError
from sayso.evals.case import Case
from sayso.evals.matching import includes
from sayso.journal import events as ev
from sayso.journal.arguments import parse_arguments
from sayso.journal.state import Call, Question

_MOST_CARDS = 4  # for one call


class ReplayedUser:
    def __init__(self, session: Session, case: Case) -> None:
        self._session = session
        self._decisions = list(case.decisions)
        self._answers = list(case.answers)

    async def attend(self) -> None:
        """Until the run is over."""
        session, conversation, news = self._session, self._session.conversation, asyncio.Event()

        def notice(event: ev.Event | ev.Delta) -> None:
            if isinstance(event, ev.ApprovalRequested | ev.QuestionAsked | ev.RunFinished):
                news.set()

        stop_listening = session.subscribe(notice)
        try:
            while session.running:
                news.clear()
                self._decide(sorted(conversation.open_approvals.values(), key=lambda call: call.seq))
                for question in list(conversation.open_questions.values()):
                    self._answer(question)
                await news.wait()
        finally:
            stop_listening()

    def _decide(self, calls: Sequence[Call]) -> None:
        if calls:
            self._session.decide([*map(self._decision, calls)])

    def _decision(self, call: Call) -> Decision:
        cards = sum(isinstance(event, ev.ApprovalRequested) for event in call.history)
        if cards > _MOST_CARDS or (
            call.approval and call.approval.notice.startswith("Your edit was not used")
        ):
            return Decision(call.id, "reject")
        if call.edit is not None:  # the card again, for the edit that was just made
            return Decision(call.id, "approve")
        for each in self._decisions:
            workspace = call.step.run.options.workspace
            if fnmatchcase(call.tool, each.tool) and includes(call.arguments, each.arguments, workspace):
                if each.once:
                    self._decisions.remove(each)
                edited = call.arguments | parse_arguments(each.edit) if each.edit else None
                return Decision(call.id, each.verb, edited, each.note)
        return Decision(call.id, "approve")

    def _answer(self, question: Question) -> None:
        if answer := next((x for x in self._answers if fnmatchcase(question.call.tool, x.tool)), None):
            try:
                self._session.answer(question.id, answer.action, answer.content)
            except SaysoError:
                pass  # it was for another question
            else:
                self._answers.remove(answer)
                return
        self._session.answer(question.id, "decline")
