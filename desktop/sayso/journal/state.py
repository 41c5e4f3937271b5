"""A conversation as its events leave it. Live and reopened conversations are both built here."""

import json
from dataclasses import dataclass, field

from msgspec.structs import replace

from sayso.journal import events as ev
from sayso.journal.arguments import parse_arguments
from sayso.journal.values import Attachment, Cut, Json, RunOptions, RunStatus, Usage
from sayso.text import shorten

PLAN_TOOL = "update_plan"


class GrowingText:
    """Text that arrives in many pieces, without a copy of the whole for each."""

    __slots__ = ("_pieces",)

    def __init__(self, text: str = "") -> None:
        self._pieces = [text]

    def add(self, piece: str) -> None:
        self._pieces.append(piece)

    def __str__(self) -> str:
        if len(self._pieces) > 1:
            self._pieces = ["".join(self._pieces)]
        return self._pieces[0]


@dataclass(slots=True, eq=False)
class Question:
    call: Call
    asked: ev.QuestionAsked
    answer: ev.QuestionAnswered | None = None

    @property
    def id(self) -> str:
        return self.asked.question


@dataclass(slots=True, eq=False)
class Call:
    step: Step
    requested: ev.CallRequested
    caller: Call | None = None  # the call that made this one
    history: list[ev.CallEvent] = field(default_factory=list)  # everything after the request
    approval: ev.ApprovalRequested | None = None  # the latest card
    decided: ev.CallDecided | None = None  # None again when a new card appears
    started: ev.CallStarted | None = None
    finished: ev.CallFinished | None = None
    undone: bool = False
    progress: ev.CallProgress | None = None
    output: GrowingText | None = None  # what has streamed while it runs
    questions: tuple[Question, ...] = ()
    subrun: Run | None = None  # the sub-agent's, for a delegation
    children: list[Call] = field(default_factory=list)

    @property
    def id(self) -> str:
        return self.requested.call

    @property
    def seq(self) -> int:
        return self.requested.seq

    @property
    def tool(self) -> str:
        return self.requested.tool

    @property
    def edit(self) -> Json | None:
        """The user's version of the arguments, as it ran or as the latest card shows it."""
        latest = self.started or self.approval
        return latest.arguments if latest else None

    @property
    def arguments(self) -> Json:
        """The arguments to show: the user's edit, else the model's, or none if those are not JSON."""
        if self.edit is not None:
            return self.edit
        try:
            return parse_arguments(self.requested.arguments)
        except ValueError:
            return {}

    @property
    def label(self) -> str:
        """What it did, or without a title (after a failure or a crash) what it was asked to do."""
        if self.finished and self.finished.title:
            return self.finished.title
        arguments = (
            self.requested.arguments if self.edit is None else json.dumps(self.edit, ensure_ascii=False)
        )
        return f"{self.tool} {shorten(arguments, 100)}"

    @property
    def awaits_approval(self) -> bool:
        return self.approval is not None and self.decided is None and self.finished is None

    @property
    def can_undo(self) -> bool:
        return self.finished is not None and bool(self.finished.changes) and not self.undone


@dataclass(slots=True, eq=False)
class DraftCall:
    """A call that is still streaming in."""

    tool: str
    arguments: GrowingText


@dataclass(slots=True, eq=False)
class Step:
    run: Run
    number: int  # from 1, through the whole conversation
    started: ev.StepStarted
    options: RunOptions
    text: GrowingText = field(default_factory=GrowingText)
    thought: GrowingText = field(default_factory=GrowingText)
    draft_calls: tuple[DraftCall, ...] = ()
    retries: tuple[ev.StepRetried, ...] = ()
    finished: ev.StepFinished | None = None
    calls: list[Call] = field(default_factory=list)  # those that the model asked for

    @property
    def seq(self) -> int:
        return self.started.seq


@dataclass(slots=True, eq=False)
class Thread:
    """One context: the conversation's own, or a sub-agent's."""

    runs: list[Run] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)
    cut: Cut = field(default_factory=Cut)
    loaded_tools: list[str] = field(default_factory=list)
    plan: Call | None = None  # the latest update of the plan


@dataclass(slots=True)
class Spent:
    steps: int = 0
    tokens: int = 0
    dollars: float = 0.0


@dataclass(slots=True, eq=False)
class Run:
    started: ev.RunStarted
    options: RunOptions
    thread: Thread
    caller: Call | None = None  # the delegation, for a sub-agent's run
    entries: list[Step | ev.NoteAdded] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)
    calls: list[Call] = field(default_factory=list)  # those of its scripts and sub-agents too
    # None while it runs, and after a crash. A resume clears it; `endings` keeps them all.
    finished: ev.RunFinished | None = None
    endings: list[ev.RunFinished] = field(default_factory=list)
    notices: tuple[ev.Noticed, ...] = ()
    compactions: tuple[ev.Compacted, ...] = ()
    asides: tuple[ev.AsideFinished, ...] = ()
    route: ev.Routed | None = None
    rating: ev.Rated | None = None
    # What counts against its limits. Going on past a limit starts both afresh.
    spent: Spent = field(default_factory=Spent)
    counted_from: int = 0
    tokens: int = 0  # in all, with its sub-agents
    cost: float | None = 0.0  # None once a step's price is unknown

    @property
    def seq(self) -> int:
        return self.started.seq

    @property
    def lineage(self) -> list[Run]:
        """This run, and each that it works for."""
        return [self, *self.caller.step.run.lineage] if self.caller else [self]

    @property
    def root(self) -> Run:
        return self.lineage[-1]

    def spend(self, usage: Usage, cost: float | None) -> None:
        for run in self.lineage:
            run.tokens += usage.input + usage.output
            run.cost = None if run.cost is None or cost is None else run.cost + cost
            run.spent.tokens += usage.input + usage.output
            run.spent.dollars += cost or 0.0


class Conversation:
    def __init__(self, conversation_id: str) -> None:
        self.id = conversation_id
        self.last_seq = 0
        self.main = Thread()
        self.runs = self.main.runs
        self.steps: list[Step] = []  # its sub-agents' too
        self.branched: ev.Branched | None = None
        self.workspaces: set[str] = set()  # all that it has had
        self.calls: dict[str, Call] = {}
        self.attachments: list[Attachment] = []
        self.withheld: set[int] = set()  # the `seq` of each message that a guardrail blocked
        self.open_approvals: dict[str, Call] = {}
        self.open_questions: dict[str, Question] = {}
        self.nodes: dict[int, Run | Step | Call] = {}  # by `seq`, which is how events name their parent

    @property
    def last_run(self) -> Run | None:
        return self.runs[-1] if self.runs else None

    @property
    def waiting(self) -> int:
        """How many approvals and questions need the user."""
        return len(self.open_approvals) + len(self.open_questions)

    def run_at(self, seq: int) -> Run:
        """The run that the run, step or call with this `seq` belongs to."""
        node = self.nodes[seq]
        return node if isinstance(node, Run) else node.run if isinstance(node, Step) else node.step.run

    def apply(self, event: ev.Event) -> None:
        self.last_seq = event.seq
        if isinstance(event, ev.RunStarted):
            self._add_run(event, self.main)
            self.attachments += event.attachments
            return
        parent = self.nodes[event.parent]
        if isinstance(parent, Run):
            self._apply_to_run(parent, event)
        elif isinstance(event, ev.CallRequested):
            self._add_call(parent, event)
        elif isinstance(parent, Step):
            self._apply_to_step(parent, event)
        elif isinstance(event, ev.CallEvent):
            self._apply_to_call(parent, event)

    def apply_delta(self, delta: ev.Delta) -> None:
        match self.nodes[delta.parent], delta:
            case Step() as step, ev.TextDelta(text=text):
                step.text.add(text)
            case Step() as step, ev.ThoughtDelta(text=text):
                step.thought.add(text)
            case Step() as step, ev.TextWasThought():
                step.thought.add(str(step.text))
                step.text = GrowingText()
            case Step() as step, ev.CallDelta(index=index, tool=tool, arguments=arguments):
                if index == len(step.draft_calls):
                    step.draft_calls += (DraftCall(tool, GrowingText()),)
                step.draft_calls[index].tool = tool
                step.draft_calls[index].arguments.add(arguments)
            case Call() as call, ev.CallProgress() as progress:
                call.progress = progress
                if progress.output:
                    call.output = call.output or GrowingText()
                    call.output.add(progress.output)

    def _add_run(self, started: ev.RunStarted, thread: Thread, caller: Call | None = None) -> Run:
        self.nodes[started.seq] = run = Run(started, started.options, thread, caller)
        thread.runs.append(run)
        self.workspaces.update(filter(None, [run.options.workspace]))
        return run

    def _apply_to_run(self, run: Run, event: ev.Event) -> None:
        if isinstance(event, ev.StepStarted):
            self.nodes[event.seq] = step = Step(run, len(self.steps) + 1, event, event.options or run.options)
            self.steps.append(step)
            run.thread.steps.append(step)
            for each in run.lineage:
                each.spent.steps += 1
            run.steps.append(step)
            run.entries.append(step)
        elif isinstance(event, ev.NoteAdded):
            run.entries.append(event)
            self.attachments += event.attachments
        elif isinstance(event, ev.Noticed):
            run.notices += (event,)
            self.withheld.add(event.withholds)
        elif isinstance(event, ev.Compacted):
            run.compactions += (event,)
            run.thread.cut = event.cut
        elif isinstance(event, ev.AsideFinished):
            run.asides += (event,)
            run.spend(event.reply.usage, event.cost)
        elif isinstance(event, ev.ToolsLoaded):
            run.thread.loaded_tools += event.names
        elif isinstance(event, ev.Routed):
            run.route = event
        elif isinstance(event, ev.Rated):
            run.rating = event
        elif isinstance(event, ev.Branched):
            self.branched = event
        elif isinstance(event, ev.RunResumed):
            if run.finished and run.finished.status == "limit":
                run.spent, run.counted_from = Spent(), len(run.steps)
            run.options, run.finished = event.options, None
            self.workspaces.update(filter(None, [run.options.workspace]))
        elif isinstance(event, ev.RunFinished):
            run.finished = event
            run.endings.append(event)
            if run.steps:
                run.steps[-1].draft_calls = ()

    def _apply_to_step(self, step: Step, event: ev.Event) -> None:
        if isinstance(event, ev.StepFinished):
            reply = event.reply
            step.finished, step.draft_calls = event, ()
            step.text, step.thought = GrowingText(reply.text), GrowingText(reply.thought)
            step.run.spend(reply.usage, event.cost)
        elif isinstance(event, ev.DraftSaved):
            step.text = GrowingText(str(step.text)[: event.text_offset] + event.text)
            step.thought = GrowingText(str(step.thought)[: event.thought_offset] + event.thought)
        elif isinstance(event, ev.StepRetried):
            step.retries += (event,)
            if event.amended:
                step.started = replace(event.amended, seq=step.seq, at=step.started.at)
            step.text, step.thought, step.draft_calls = GrowingText(), GrowingText(), ()

    def _add_call(self, parent: Step | Call, event: ev.CallRequested) -> None:
        if isinstance(parent, Step):
            call = Call(parent, event)
            parent.calls.append(call)
        else:
            call = Call(parent.step, event, caller=parent)
            parent.children.append(call)
        self.nodes[event.seq] = self.calls[event.call] = call
        for run in call.step.run.lineage:
            run.calls.append(call)

    def _apply_to_call(self, call: Call, event: ev.CallEvent) -> None:
        call.history.append(event)
        if isinstance(event, ev.CallDecided):
            call.decided = event
            self.open_approvals.pop(event.call, None)
        elif isinstance(event, ev.CallFinished):
            call.finished, call.progress, call.output = event, None, None
            self.open_approvals.pop(event.call, None)
            for question in call.questions:
                self.open_questions.pop(question.id, None)
            if event.status == "ok" and call.tool == PLAN_TOOL:
                call.step.run.thread.plan = call
            if run := call.subrun:
                status: RunStatus = "answered" if event.status == "ok" else "stopped"
                self._apply_to_run(
                    run, ev.RunFinished(parent=run.seq, seq=event.seq, at=event.at, status=status)
                )
        elif isinstance(event, ev.Delegated):
            started = ev.RunStarted(seq=event.seq, at=event.at, text=event.task, options=event.options)
            call.subrun = self._add_run(started, Thread(), call)
        elif isinstance(event, ev.ApprovalRequested):
            call.approval, call.decided, call.started = event, None, None
            self.open_approvals[event.call] = call
        elif isinstance(event, ev.CallStarted):
            call.started = event
        elif isinstance(event, ev.CallUndone):
            call.undone = True
        elif isinstance(event, ev.QuestionAsked):
            self.open_questions[event.question] = question = Question(call, event)
            call.questions += (question,)
        elif isinstance(event, ev.QuestionAnswered):
            self.open_questions.pop(event.question).answer = event
