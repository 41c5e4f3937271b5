"""One conversation's transcript. Live and reopened conversations take the same path."""

from collections.abc import Sequence
from functools import partial
from operator import attrgetter

from PySide6.QtCore import Signal
from PySide6.QtGui import QShowEvent

from sayso.journal import events as ev
from sayso.journal.state import Call, Run, Step
from sayso.ui.bridge import Link
from sayso.ui.markdown.render import Renderer
from sayso.ui.transcript.calls import OpeningRow, OpeningWidget
from sayso.ui.transcript.context import RowContext
from sayso.ui.transcript.details import Sought
from sayso.ui.transcript.endings import EndingWidget
from sayso.ui.transcript.notes import NoteRow, NoticeWidget, RouteWidget
from sayso.ui.transcript.outlets import Outlets
from sayso.ui.transcript.rows import Folded, Simple, StepRows
from sayso.ui.transcript.said import MessageWidget
from sayso.ui.transcript.windowed import Row, WindowedView

_Entry = ev.NoteAdded | ev.Noticed | ev.Compacted | ev.Routed | Step
_Part = ev.RunStarted | _Entry | Run  # a run stands for its ending


def _entries(run: Run) -> Sequence[_Entry]:
    if not (run.notices or run.compactions or run.route):
        return run.entries
    entries: list[_Entry] = [*run.entries, *run.notices, *run.compactions, *filter(None, [run.route])]
    return sorted(entries, key=attrgetter("seq"))


def _parts(run: Run) -> list[_Part]:
    return [run.started, *_entries(run), run]


def _outermost(call: Call) -> Call:
    caller = call.caller or call.step.run.caller
    return _outermost(caller) if caller else call


class Transcript(WindowedView):
    """Rows are added and removed only from the last step on, so only that end is worked out again."""

    question_wanted = Signal(str)
    settings_wanted = Signal()
    new_conversation_wanted = Signal()

    def __init__(self, link: Link, renderer: Renderer, outlets: Outlets | None = None) -> None:
        super().__init__()
        self.setAccessibleName("Transcript")
        self._link = link
        self._context = RowContext(
            link, renderer, outlets or Outlets(), self.question_wanted.emit, self._show_result
        )
        self._run_index = 0  # with `_part_index`, where the end that may still change begins
        self._part_index = 0
        self._end_length = 0
        self._live: dict[int, StepRows | list[Row]] = {}  # by the identity of their part
        link.changed.connect(self._on_changed)

    def go_to_waiting(self) -> None:
        self._catch_up()
        conversation = self._link.conversation
        for row in self.rows[len(self.rows) - self._end_length :]:
            if isinstance(row, OpeningRow) and any(call.awaits_approval for call in row.calls):
                widget = self.reveal(row)
                assert isinstance(widget, OpeningWidget)
                return widget.focus_card()
        return self.question_wanted.emit(next(iter(conversation.open_questions), ""))

    def _show_result(self, call: Call, words: str) -> None:
        outer = _outermost(call)
        for part in (outer.step.run, outer.step):
            for index, row in enumerate(self.rows):
                if isinstance(row, Folded) and row.part is part:
                    self.rows[index : index + 1] = row.unfold()
                    break
        holders = [
            x for x in self.rows if isinstance(x, OpeningRow) and (call in x.calls or outer in x.calls)
        ]
        holder = holders[-1]
        holder.expanded, holder.sought = True, Sought(call, words)
        self.reveal(holder).refresh()

    def showEvent(self, event: QShowEvent) -> None:
        self._catch_up()

    def _on_changed(self) -> None:
        self._catch_up(gradually=True)

    def _catch_up(self, *, gradually: bool = False) -> None:
        runs = self._link.conversation.runs
        if not runs or not self.isVisible():
            return
        rows: list[Row] = []
        if not self.rows:
            self._run_index = len(runs) - 1
            rows += (Folded(run, self._earlier_rows) for run in runs[:-1])
        parts = [part for run in runs[self._run_index :] for part in _parts(run)]
        del parts[: self._part_index]
        last = runs[-1]
        self._run_index = len(runs) - 1
        entries = _entries(last)
        self._part_index = entries.index(last.steps[-1]) + 1 if last.steps else 0
        settled = len(parts) - (len(entries) + 2 - self._part_index)

        rows += self._settled_rows(parts[:settled])
        end = [row for part in parts[settled:] for row in self._rows(part)]
        replaced, self._end_length = self._end_length, len(end)
        self.replace_end(replaced, rows + end, gradually=gradually)

    def _earlier_rows(self, run: Run) -> list[Row]:
        return self._settled_rows(_parts(run))

    def _settled_rows(self, parts: Sequence[_Part]) -> list[Row]:
        rows: list[Row] = []
        for part in parts:
            if id(part) in self._live:
                rows += self._rows(part)
                del self._live[id(part)]
            elif isinstance(part, Step):
                rows.append(Folded(part, self._finished_rows))
            else:
                rows += self._simple_rows(part)
        return rows

    def _rows(self, part: _Part) -> list[Row]:
        if id(part) not in self._live:
            self._live[id(part)] = (
                StepRows(part, self._context) if isinstance(part, Step) else self._simple_rows(part)
            )
        rows = self._live[id(part)]
        return rows.current() if isinstance(rows, StepRows) else rows

    def _finished_rows(self, step: Step) -> list[Row]:
        return StepRows(step, self._context).current()

    def _simple_rows(self, part: ev.Event | Run) -> list[Row]:
        context = self._context
        if isinstance(part, Run):
            fixes = (self.settings_wanted.emit, self.new_conversation_wanted.emit)
            return [Simple(0, lambda: EndingWidget(part, self._link, context.theme, *fixes))]
        if isinstance(part, ev.RunStarted) or (isinstance(part, ev.NoteAdded) and part.author == "user"):
            return [Simple(70, partial(MessageWidget, part, context))]
        if isinstance(part, ev.Noticed):
            return [Simple(40, partial(NoticeWidget, part.text))]
        if isinstance(part, ev.Routed):
            return [Simple(26, partial(RouteWidget, part))]
        assert isinstance(part, ev.NoteAdded | ev.Compacted)
        return [NoteRow(part, context)]
