"""A call from its first streamed character to its result."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QProgressBar, QWidget

from sayso.journal.state import Call, DraftCall
from sayso.text import count, shorten
from sayso.trace.figures import duration
from sayso.ui.controls import STRETCH, Button, Figures, Label, Line, Pill, across, box, discard, down, refill
from sayso.ui.opening import is_document
from sayso.ui.text_view import TextView
from sayso.ui.theme import Theme
from sayso.ui.transcript.card import Card, CardFrame
from sayso.ui.transcript.context import GAP, RowContext
from sayso.ui.transcript.details import CallBrowser, CallDetails, Sought
from sayso.ui.transcript.strip import Glyph, Strip
from sayso.ui.transcript.windowed import Row, RowWidget
from sayso.ui.transcript.wording import decision_pill, is_asking, outcome_of, owner_of, title_of, tone_of
from sayso.ui.transcript.written import files_written, open_document

_DRAFT_LINES = 4
_OUTPUT_LINES = 8
_INDENT = 22  # for what a script or a sub-agent does


class DraftWidget(RowWidget):
    def __init__(self, draft: DraftCall, theme: Theme) -> None:
        super().__init__()
        self._draft = draft
        self._length = -1
        self._title = Line()
        self._size = Label(look="small")
        self._lines = [Line(look="muted") for _ in range(_DRAFT_LINES)]
        for line in self._lines:
            line.setFont(theme.mono)
        head = across(Glyph("working"), self._title, STRETCH, self._size)
        inside = down(head, down(*self._lines, gap=0, pad=(24, 0, 0, 0)), gap=4, pad=(10, 8, 12, 8))
        self.setLayout(down(box(inside, "call"), pad=(0, 0, 0, GAP)))

    def refresh(self) -> None:
        written = str(self._draft.arguments)
        self._title.setText(f"Preparing {shorten(self._draft.tool, 80)}…")
        if len(written) != self._length:
            self._length = len(written)
            self._size.setText(count(len(written), "character"))
            # Only for the eye: the JSON is unfinished, so it cannot be parsed.
            latest = written[-600:].replace('\\"', '"').replace("\n", "\\n").split("\\n")[-_DRAFT_LINES:]
            for index, line in enumerate(self._lines):
                line.say(latest[index][-70:] or " " if index < len(latest) else "")


class OpeningRow(Row):
    """For one call, or for a batch of them."""

    def __init__(self, calls: list[Call], context: RowContext) -> None:
        super().__init__(44)
        self.calls = calls
        self.context = context
        self.expanded: bool | None = None  # None: the user has not said
        self.sought: Sought | None = None


class OpeningWidget(RowWidget):
    """A card while something waits for approval, and one line that opens to the details."""

    def __init__(self, row: OpeningRow) -> None:
        super().__init__()
        self._row = row
        self._context = row.context
        self._card: CardFrame | None = None
        self._details: CallDetails | CallBrowser | None = None
        self._sought = row.sought
        self._described: tuple[object, ...] = ()
        self._glyph = Glyph("working")
        self._title = Line()
        self._pills, self._actions = across(), across(gap=2)
        self._figures = Figures()  # they give way to the title
        self._detail = Line(look="small")  # a reason or progress does not
        parts = (self._glyph, self._title, self._pills, self._figures, self._detail, self._actions)
        self._strip = Strip(self._toggle, *parts, pad=(10, 5, 8, 5))
        self._strip.setMinimumHeight(33)
        self._inside = down(self._strip, gap=0)
        self._summary = box(self._inside, "call")
        self._opened: QWidget | None = None
        first = row.calls[0]
        indent = _INDENT * bool(first.caller or first.step.run.caller)
        self._layout = down(self._summary, gap=GAP, pad=(indent, 0, 0, GAP))
        self.setLayout(self._layout)

    @property
    def holds_work(self) -> bool:
        return self._card is not None and self._card.holds_work

    def focus_card(self) -> None:
        if self._card:
            self._card.setFocus()

    def _make_card(self) -> CardFrame:
        raise NotImplementedError

    def _make_details(self) -> CallDetails | CallBrowser:
        raise NotImplementedError

    def _update_card(self, *, shown: bool, over: bool) -> None:
        if shown and self._card is None:
            self._card = self._make_card()
            self._card.moves_with(self)
            self._layout.addWidget(self._card)
        if self._card is None:
            return
        if shown:
            self._card.refresh()
        else:
            self.give_up_focus(self._card)
        self._card.setVisible(shown)
        if over:  # until then a refused edit may bring the card back, with the edit in it
            discard(self._card)
            self._card = None

    def _update_details(self, shown: bool) -> None:
        if self._opened and not (shown and self._sought is self._row.sought):
            self.give_up_focus(self._opened)
            discard(self._opened)
            self._opened = self._details = None
        self._sought = self._row.sought
        if self._details:
            self._details.refresh()
        elif shown:
            self._details = self._make_details()
            self._opened = box(down(self._details, pad=(12, 2, 12, 12)))
            self._inside.addWidget(self._opened)
            self._opened.show()
        self._strip.describe(self._strip.accessibleName(), expanded=shown)

    def _describe(
        self,
        glyph: str,
        title: str,
        detail: str,
        pills: list[tuple[str, str]],
        actions: dict[str, Callable[[], object]],
    ) -> None:
        self._glyph.show_icon(glyph)
        went_well = glyph in ("done", "undone")
        self._figures.setText(detail if went_well else "")
        self._detail.say("" if went_well else detail)
        pills = [pill for pill in pills if pill[0]]
        if (title, pills, [*actions]) == self._described:
            return
        self._described = (title, pills, [*actions])
        self._title.setText(title)
        refill(self._pills, (Pill(*pill) for pill in pills))
        if not self._strip.hasFocus():
            self.give_up_focus(self._strip)
        refill(
            self._actions, (Button(text, x, "link", name=f"{text}: {title}") for text, x in actions.items())
        )
        self._strip.setAccessibleName(", ".join((title, *(words for words, _ in pills))))

    def _toggle(self) -> None:
        self._row.expanded = self._details is None
        self.opened.emit()
        self.refresh()


class CallRow(OpeningRow):
    def build(self) -> RowWidget:
        return CallWidget(self)


class CallWidget(OpeningWidget):
    def __init__(self, row: CallRow) -> None:
        super().__init__(row)
        self._call = row.calls[0]
        self._shown: tuple[object, ...] = ()
        self._progress: _Progress | None = None

    def refresh(self) -> None:
        call, link = self._call, self._context.link
        made = call.subrun.calls if call.subrun else call.children
        under_way = call.finished is None and (link.running, len(made), made and made[-1].finished is None)
        state = (len(call.history), call.progress, under_way)
        if state != self._shown:
            self._shown = state
            self._update_card(shown=is_asking(call), over=call.finished is not None)
            self._summary.setVisible(not is_asking(call))
            self._describe_call(call, made)
            self._update_progress(call)
        expanded = self._row.expanded
        if expanded is None:  # a recipe's result is the answer
            expanded = bool(call.step.started.recipe and call.finished) and call.caller is None
        self._update_details(expanded and not is_asking(call))

    def _make_card(self) -> CardFrame:
        return Card(self._call, self._context)

    def _make_details(self) -> CallDetails:
        return CallDetails(self._call, self._context, self._row.sought)

    def _describe_call(self, call: Call, made: list[Call]) -> None:
        finished, link = call.finished, self._context.link
        asking = next((q for q in call.questions if q.id in link.conversation.open_questions), None)
        title, (glyph, outcome) = title_of(call), outcome_of(call)
        actions: dict[str, Callable[[], object]] = {}
        if finished:
            took = duration(finished.seconds) if finished.seconds and not (call.questions or made) else ""
            why = finished.result if finished.status in ("error", "invalid") else ""
            detail = " · ".join(filter(None, (shorten(finished.detail or why, 48), took)))
        elif asking:
            glyph, outcome, detail = "attention", "Waiting for you", ""
            title = shorten(asking.asked.message, 200)
            actions["Answer…"] = partial(self._context.open_question, asking.id)
        elif call.subrun and made:
            detail = shorten(title_of(made[-1]), 40)
        elif call.progress and call.progress.message:
            detail = shorten(call.progress.message, 80)
        else:
            detail = count(len(made), "call") if made else "working…" * link.running
        if len(files := files_written(call)) == 1 and is_document(files[0]):
            actions["Open"] = partial(link.jobs.attempt, partial(open_document, self, files[0]))
        if call.can_undo:
            actions["Undo"] = partial(link.undo, call.id)
        pills = [(owner_of(call), "plain"), decision_pill(call), (outcome, tone_of(glyph))]
        self._describe(glyph, title, detail, pills, actions)

    def _update_progress(self, call: Call) -> None:
        fraction = call.progress.fraction if call.progress else None
        output = str(call.output) if call.output and not is_asking(call) else ""
        if fraction is None and not output:
            if self._progress:
                self.give_up_focus(self._progress)
                discard(self._progress)
                self._progress = None
            return
        if self._progress is None:
            self._progress = _Progress(self._context.theme)
            self._inside.insertWidget(1, self._progress)
            self._progress.show()
        self._progress.show_progress(fraction, output)


class _Progress(QWidget):
    def __init__(self, theme: Theme) -> None:
        super().__init__()
        self._bar = QProgressBar(maximum=1000, textVisible=False)
        self._bar.setObjectName("progress")
        self._bar.setAccessibleName("Progress")
        self._output = TextView(theme, "Latest output", _OUTPUT_LINES)
        self._latest = ""
        self.setLayout(down(self._bar, self._output, gap=6, pad=(12, 0, 12, 10)))

    def show_progress(self, fraction: float | None, output: str) -> None:
        self._bar.setVisible(fraction is not None)
        self._bar.setValue(round(1000 * min(1.0, max(0.0, fraction or 0.0))))
        self._output.setVisible(bool(output))
        if (latest := "\n".join(output[-2000:].splitlines()[-_OUTPUT_LINES:])) != self._latest:
            self._latest = latest
            self._output.show_text(latest)
            self._output.verticalScrollBar().setValue(self._output.verticalScrollBar().maximum())
