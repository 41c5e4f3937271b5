"""What a run has used: steps, tokens and money, and how full the model's context is."""

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QPainter, QPaintEvent, QPen

from sayso.journal.state import Run, Thread
from sayso.trace.figures import dollars
from sayso.ui.controls import Label, tooltip
from sayso.ui.theme import Theme

_NEARLY_FULL = 0.75


def figures(run: Run, step_limit: int) -> str:
    """Sub-agents' steps count, as they do against the limit."""
    tokens = f"{run.tokens / 1000:,.1f}k" if run.tokens >= 1000 else str(run.tokens)
    parts = [f"Step {min(run.spent.steps, step_limit)} of {step_limit}"]
    if run.tokens:
        parts += [f"{tokens} tokens", dollars(run.cost)]
    return " · ".join(parts)


class ContextMeter(Label):
    """A ring and a share. It takes no room while the size of the context is unknown."""

    def __init__(self, theme: Theme) -> None:
        super().__init__(look="small")
        self._theme = theme
        self._share = 0.0
        self.setContentsMargins(19, 0, 0, 0)
        self.hide()

    def show_thread(self, thread: Thread) -> None:
        step = next((x for x in reversed(thread.steps) if x.finished and not x.started.recipe), None)
        if step is None or step.finished is None or not (size := step.started.window):
            self.hide()
            return
        usage = step.finished.reply.usage
        used = usage.input + usage.output
        self._share = min(used / size, 1)
        words = f"Context: {'about ' * usage.estimated}{used:,} of {size:,} tokens"
        self.setAccessibleName(words)
        self.setToolTip(tooltip(f"{words}\nWhen it fills, older steps are summarised."))
        self.say("<1%" if self._share < 0.01 else f"{self._share:.0%}")

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        ring = QRectF(2, self.height() / 2 - 6, 12, 12)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for color, share in (
                ("line", 1.0),
                ("amber" if self._share > _NEARLY_FULL else "blue", self._share),
            ):
                painter.setPen(QPen(self._theme.color(color), 3, c=Qt.PenCapStyle.FlatCap))
                painter.drawArc(ring, 90 * 16, -round(share * 360 * 16))
