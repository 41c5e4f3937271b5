"""A step's tokens by source. Each source opens to its parts."""

import asyncio
from functools import partial

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QPainter, QPainterPath, QPaintEvent
from PySide6.QtWidgets import QWidget

from sayso.journal.state import Step
from sayso.trace.seen import SOURCES, Seen, what_it_saw
from sayso.trace.spans import tokens_by_source
from sayso.ui.controls import STRETCH, Button, Label, Line, across, down
from sayso.ui.live_pane import LivePane
from sayso.ui.theme import Theme
from sayso.ui.trace.details import headline
from sayso.ui.trace.parts import CHANGES, SOURCE_TITLES, PartsDialog

_PAUSE = 0.1  # seconds; the requests that a run rushes past are not taken apart
_COLORS = dict(
    zip(SOURCES, ("blue", "violet", "amber", "pink", "red", "muted", "green", "grey"), strict=True)
)


class _Shares(QWidget):
    """A bar divided among its sources. With one source it is that source's swatch."""

    def __init__(self, theme: Theme, shares: dict[str, int]) -> None:
        super().__init__()
        self.shares = shares
        self._theme = theme
        self.setFixedHeight(10)

    def paintEvent(self, event: QPaintEvent) -> None:
        outline = QPainterPath()
        outline.addRoundedRect(self.rect(), 3, 3)
        left, scale = 0.0, self.width() / max(1, sum(self.shares.values()))
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setClipPath(outline)
            for source, share in self.shares.items():
                painter.fillRect(QRectF(left, 0, self.width(), 10), self._theme.color(_COLORS[source]))
                left += share * scale


class _Source(Button):
    def __init__(self, theme: Theme, source: str) -> None:
        super().__init__("", look="source", name=f"Open: {SOURCE_TITLES[source]}")
        self._title = SOURCE_TITLES[source]
        self._name, self._tokens = Line(), Label(look="small")
        swatch = _Shares(theme, {source: 1})
        swatch.setFixedWidth(10)
        self.setLayout(across(swatch, self._name, STRETCH, self._tokens, pad=(4, 0, 4, 0)))
        self.setFixedHeight(theme.font.pixelSize() + 11)

    def show_figures(self, tokens: int, parts: int) -> None:
        self._name.setText(f"{self._title} ({parts:,})" if parts > 1 else self._title)
        self._tokens.setText(f"{tokens:,} \N{SINGLE RIGHT-POINTING ANGLE QUOTATION MARK}")
        self.setAccessibleDescription(f"{tokens:,} tokens")


class Sources(LivePane):
    def __init__(self, theme: Theme) -> None:
        super().__init__()
        self._theme = theme
        self._step: Step | None = None
        self._seen: Seen | None = None  # of that step, once it has been taken apart
        self._reported = False
        self._wanted = ""  # the group of parts to open
        self._headline = Label(look="small", wrap=True)
        self._bar = _Shares(theme, {})
        self._sources = {source: _Source(theme, source) for source in SOURCES}
        for source, button in self._sources.items():
            button.clicked.connect(partial(self._open, source))
        self._change = Label(look="small", wrap=True)
        self._show_change = Button("Show", lambda: self._open(CHANGES), "link", name="Show what changed")
        change = across(self._change, self._show_change, pad=(4, 0, 0, 0))
        change.setStretchFactor(self._change, 1)
        change.setAlignment(self._show_change, Qt.AlignmentFlag.AlignTop)
        top = down(self._headline, self._bar, pad=(4, 0, 4, 0))
        self.setLayout(down(self.notice, top, down(*self._sources.values(), gap=0), change, gap=6))

    def show_step(self, step: Step) -> None:
        if step is not self._step or self._reported != bool(step.finished):
            self._seen, self._wanted = None, self._wanted if step is self._step else ""
            self._step, self._reported = step, bool(step.finished)
            self.refresh()
            self._fill(step)

    async def load(self) -> None:
        shown = step, _ = self._step, self._reported
        if step is None or self._seen:
            return
        await asyncio.sleep(_PAUSE)
        seen = await asyncio.to_thread(what_it_saw, step) if step is self._step else None
        if shown == (self._step, self._reported) and seen:
            self._seen = seen
            self._fill(step)
            if self._wanted:
                self._open(self._wanted)

    def _fill(self, step: Step) -> None:
        tokens, seen = tokens_by_source(step), self._seen
        parts = seen.by_source if seen else {}
        self._headline.setText(headline(step))
        self._bar.shares = {source: tokens[source] for source in SOURCES if source in tokens}
        self._bar.setVisible(bool(tokens))
        self._bar.update()
        for source, button in self._sources.items():
            button.setVisible(source in tokens)
            button.show_figures(tokens.get(source, 0), len(parts.get(source, ())))
        follows = step is not step.run.thread.steps[0] and not step.started.recipe
        told = "…" if seen is None else seen.change + ". Its start changed too." * (not seen.extends)
        compared = follows and (seen is None or seen.previous is not None)
        self._change.say(told if compared else "")
        self._show_change.setVisible(compared)

    def _open(self, group: str) -> None:
        self._wanted = "" if self._seen else group
        if self._step and self._seen:
            PartsDialog(self, self._theme, self._step, self._seen, group).open()
