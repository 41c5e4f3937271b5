"""Which calls get a row, and which share one."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from sayso.journal import events as ev
from sayso.journal.state import Call
from sayso.ui.transcript.batch_card import BatchCard, batch_title
from sayso.ui.transcript.calls import CallRow, OpeningRow, OpeningWidget
from sayso.ui.transcript.context import RowContext
from sayso.ui.transcript.details import CallBrowser
from sayso.ui.transcript.windowed import RowWidget
from sayso.ui.transcript.wording import is_asking, owner_of

SMALLEST_BATCH = 3


class CallRows:
    """The rows for a list of calls that grows: a step's, or a script's.

    Of what a script or a sub-agent does, only that which asks or changes something has a row. The rest is
    inside the row of the script or the delegation.
    """

    def __init__(self, calls: list[Call], context: RowContext, *, folded: bool) -> None:
        self._calls = calls
        self._context = context
        self._folded = folded
        self._grouped = 0
        self._groups: dict[Call, list[Call]] = {}  # each call's fellows: the same tool, asked for together
        self._batches: dict[Call, BatchRow] = {}  # by their first call
        self._loose: list[Call] = []  # with the first of each batch
        self._rows: dict[Call, CallRow] = {}
        self._nested: dict[int, CallRows] = {}

    def current(self) -> Iterator[OpeningRow]:
        self._group_new()
        for call in self._loose:
            group = self._groups[call]
            if call is group[0] and call not in self._batches and _is_batch(group):
                self._batches[call] = BatchRow(group, self._context)
                self._loose = [x for x in self._loose if x is call or self._groups[x] is not group]
            if group[0] in self._batches:
                if call is group[0]:
                    yield self._batches[call]
                continue
            if not self._folded or call.approval or call.questions or _writes(call):
                if call not in self._rows:
                    self._rows[call] = CallRow([call], self._context)
                yield self._rows[call]
            if call.children or call.subrun:
                yield from self._rows_under(call)

    def _rows_under(self, call: Call) -> Iterator[OpeningRow]:
        for calls in [step.calls for step in call.subrun.steps] if call.subrun else [call.children]:
            if id(calls) not in self._nested:
                self._nested[id(calls)] = CallRows(calls, self._context, folded=True)
            yield from self._nested[id(calls)].current()

    def _group_new(self) -> None:
        groups: defaultdict[tuple[int, str], list[Call]] = defaultdict(list)
        new = self._calls[self._grouped :]
        for number, call in enumerate(new):
            group = self._groups[call] = groups[call.seq - number, call.tool]  # together: consecutive events
            group.append(call)
        self._loose += new
        self._grouped = len(self._calls)


def _writes(call: Call) -> bool:
    return call.started is not None and call.started.writes


def _is_batch(group: list[Call]) -> bool:
    """Enough of them waited at the same time, or were let through by a rule."""
    if len(group) < SMALLEST_BATCH or any(call.children or call.subrun or call.questions for call in group):
        return False
    history = [event for call in group if call.approval for event in call.history]
    decisions = (x.seq for x in history if isinstance(x, ev.CallDecided) and x.decision != "revise")
    first_decision = min(decisions, default=float("inf"))
    together = {x.call for x in history if isinstance(x, ev.ApprovalRequested) and x.seq < first_decision}
    unasked = sum(_writes(call) and call.approval is None for call in group)
    return len(together) >= SMALLEST_BATCH or unasked >= SMALLEST_BATCH


class BatchRow(OpeningRow):
    def build(self) -> RowWidget:
        return BatchWidget(self)


class BatchWidget(OpeningWidget):
    def __init__(self, row: BatchRow) -> None:
        super().__init__(row)
        self._calls = row.calls
        self._shown: tuple[int, int] | None = None
        self._has_line = False

    def refresh(self) -> None:
        calls = self._calls
        state = (
            sum([len(call.history) for call in calls]),
            sum([call.progress is not None for call in calls]),
        )
        if state != self._shown:
            self._shown = state
            asking = any(map(is_asking, calls))
            self._update_card(shown=asking, over=all(call.finished for call in calls))
            self._has_line = not asking or any(x.decided and not is_asking(x) for x in calls)
            self._summary.setVisible(self._has_line)
            if self._has_line:
                self._describe_batch()
        self._update_details(self._has_line and bool(self._row.expanded))

    def _make_card(self) -> BatchCard:
        return BatchCard(self._calls, self._context)

    def _make_details(self) -> CallBrowser:
        return CallBrowser("Calls of the batch", lambda: self._calls, self._context, self._row.sought)

    def _describe_batch(self) -> None:
        calls, first = self._calls, self._calls[0]
        statuses = Counter(call.finished.status if call.finished else "" for call in calls)
        done, undone = statuses["ok"], sum(call.undone for call in calls)
        title = batch_title(first.tool, done or len(calls), done=bool(done))
        verdicts = Counter(call.decided.decision for call in calls if call.decided)
        pills = [
            (owner_of(first), "plain"),
            ("You approved" * bool(verdicts["approve"]), "good"),
            ("Allowed by a rule" * bool(verdicts["allow"]), "plain"),
            (f"You rejected {verdicts['reject']:,}" * bool(verdicts["reject"]), "bad"),
            (f"{failed:,} failed" if (failed := statuses["error"] + statuses["invalid"]) else "", "bad"),
            (f"{statuses['unknown']:,} with outcome unknown" * bool(statuses["unknown"]), "warn"),
            (("Undone" if undone == done else f"{undone:,} undone") * bool(undone), "plain"),
        ]
        others = {"denied": statuses["denied"], "cancelled": statuses["cancelled"], "to go": statuses[""]}
        detail = " · ".join(f"{number:,} {words}" for words, number in others.items() if number)
        if statuses[""]:
            glyph = "working"
        elif done:
            glyph = "undone" if undone == done else "done"
        else:
            glyph = "failed" if failed else "skipped"
        undoable = not statuses[""] and any(call.can_undo for call in calls)
        self._describe(glyph, title, detail, pills, {"Undo": self._undo} if undoable else {})

    def _undo(self) -> None:
        self._context.link.undo(*(call.id for call in self._calls if call.can_undo))
