"""The details of one step or call in the trace."""

from collections.abc import Sequence

import msgspec
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QPainter, QPainterPath, QPaintEvent
from PySide6.QtWidgets import QCheckBox, QFrame, QStackedWidget, QTabBar, QWidget

from sayso.journal.requests import rebuild_request
from sayso.journal.state import Call, Step
from sayso.trace.figures import dollars, duration
from sayso.trace.spans import Span, decision_of, tokens_by_source
from sayso.ui.controls import STRETCH, CopyButton, Label, Line, across, box, down, refill, scrolled
from sayso.ui.text_view import TextView
from sayso.ui.theme import Theme

_STEP_TABS = ("What it saw", "Request", "Reply")
_CALL_TABS = ("Decision", "Arguments", "Result")
_SOURCE_COLORS = {"instructions": "blue", "tools": "violet", "results": "green", "conversation": "grey"}


class _Shares(QWidget):
    """A bar divided among its sources. With one source it is that source's swatch."""

    def __init__(self, theme: Theme, shares: dict[str, int]) -> None:
        super().__init__()
        self._theme = theme
        self._shares = shares
        self.setFixedHeight(10)

    def paintEvent(self, event: QPaintEvent) -> None:
        outline = QPainterPath()
        outline.addRoundedRect(self.rect(), 3, 3)
        left, scale = 0.0, self.width() / max(1, sum(self._shares.values()))
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setClipPath(outline)
            for source, share in self._shares.items():
                color = self._theme.color(_SOURCE_COLORS.get(source, "pink"))
                painter.fillRect(QRectF(left, 0, self.width(), self.height()), color)
                left += share * scale


class Inspector(QFrame):
    def __init__(self, theme: Theme) -> None:
        super().__init__()
        self.setObjectName("inspector")
        self._theme = theme
        self._span: Span | None = None
        self._steps: Sequence[Step] = ()
        self._shown: tuple[object, ...] = ()
        self._exact = ""
        self._tabs = QTabBar(expanding=False, drawBase=False, usesScrollButtons=False)
        self._tabs.setAccessibleName("Details")
        for title in _STEP_TABS:
            self._tabs.addTab(title)
        self._overview = down(gap=7)
        self._text = TextView(theme, "Exact text", max_lines=None)
        self._indent = QCheckBox("Indent")
        self._indent.setChecked(True)
        tools = across(self._indent, STRETCH, CopyButton(lambda: self._exact, "Copy exactly"))
        self._pages = QStackedWidget()
        self._pages.addWidget(scrolled(down(self._overview, STRETCH)))
        self._pages.addWidget(box(down(self._text, tools, gap=6)))
        self.setLayout(down(self._tabs, self._pages, gap=12, pad=(18, 8, 16, 12)))
        self._tabs.currentChanged.connect(self._fill)
        self._indent.toggled.connect(self._fill)

    def show_span(self, span: Span, steps: Sequence[Step]) -> None:
        self._span, self._steps = span, steps
        self._fill()

    def _fill(self) -> None:
        if self._span is None:
            return
        step, call, tab = self._span.step, self._span.call, self._tabs.currentIndex()
        # A request never changes, so the user's place in it is kept while the reply streams.
        progress = (
            len(call.history) if call else tab != 1 and (step.finished, len(step.retries), len(step.calls))
        )
        state = (step, call, tab, progress, self._indent.isChecked(), tab == 2 and str(step.text))
        if state == self._shown:
            return
        self._shown = state
        for index, title in enumerate(_CALL_TABS if call else _STEP_TABS):
            self._tabs.setTabText(index, title)
        self._pages.setCurrentIndex(min(tab, 1))
        if tab == 0:
            refill(self._overview, _about_call(call) if call else self._about_step(step))
            return
        if call:
            self._exact = (
                call.requested.arguments if tab == 1 else call.finished.result if call.finished else ""
            )
        else:
            self._exact = (
                rebuild_request(self._steps[: step.number]).body().decode() if tab == 1 else _reply(step)
            )
        self._indent.setVisible(tab == 1)
        self._text.show_text(_indented(self._exact) if tab == 1 and self._indent.isChecked() else self._exact)

    def _about_step(self, step: Step) -> list[QWidget]:
        shares, finished = tokens_by_source(step), step.finished
        facts = [("Model", step.options.model), ("Address", step.options.base_url)]
        summary = f"About {sum(shares.values()):,} tokens"
        if finished:
            usage = finished.reply.usage
            about = "About " * usage.estimated
            summary = f"{about}{usage.input:,} tokens"
            if usage.cached and usage.input:
                summary += f" · {usage.cached / usage.input:.0%} cached"
            if finished.first_token is not None:
                summary += f" · first token {duration(finished.first_token)}"
            cost = "Unknown" if finished.cost is None else dollars(finished.cost)
            facts += [("Reply", f"{about}{usage.output:,} tokens"), ("Cost", cost)]
        parts: list[QWidget] = [Label(summary, "small", wrap=True), _Shares(self._theme, shares)]
        for source, tokens in shares.items():
            swatch = _Shares(self._theme, {source: 1})
            swatch.setFixedWidth(10)
            name = Label(source.capitalize())
            parts.append(box(across(swatch, name, STRETCH, Label(f"{tokens:,}", "small"))))
        facts += [("Retried", retry.reason) for retry in step.retries]
        return [*parts, _facts(facts, above=10)]


def _about_call(call: Call) -> list[QWidget]:
    facts = [("Tool", call.tool), ("Decision", decision_of(call) or "none")]
    if call.decided and call.decided.note:
        facts.append(("Your note", call.decided.note))
    if finished := call.finished:
        facts += [
            ("Outcome", "undone" if call.undone else finished.status),
            ("Time", duration(finished.seconds)),
        ]
    return [_facts([*facts, ("Call", call.id)], above=0)]


def _facts(facts: list[tuple[str, str]], above: int) -> QWidget:
    rows = down(gap=6, pad=(0, above, 0, 0))
    for name, value in facts:
        label = Line(name, "muted")
        label.setFixedWidth(74)
        label.setAlignment(Qt.AlignmentFlag.AlignTop)
        rows.addLayout(across(label, Label(value, wrap=True)))
    return box(rows)


def _reply(step: Step) -> str:
    thought = str(step.thought)
    parts = [f"[Thought]\n{thought}" if thought else "", str(step.text)]
    parts += [f"[Call: {call.tool}]\n{call.requested.arguments}" for call in step.calls]
    return "\n\n".join(filter(None, parts))


def _indented(text: str) -> str:
    try:
        return msgspec.json.format(text, indent=2)
    except (msgspec.DecodeError, RecursionError):
        return text  # a model's arguments need not be JSON
