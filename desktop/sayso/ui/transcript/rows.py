"""Which rows a step has."""

from collections.abc import Callable, Iterator
from functools import partial

from sayso.journal.state import Call, Step
from sayso.ui.bridge import Link
from sayso.ui.markdown.render import Renderer
from sayso.ui.markdown.segments import Segment, Segmenter, whole_code
from sayso.ui.transcript.calls import CallRow, DraftWidget
from sayso.ui.transcript.messages import CodeWidget, FooterWidget, ProseWidget, RetryWidget, ThoughtRow
from sayso.ui.transcript.windowed import Row, RowWidget


def _guess_height(text: str) -> int:
    return 22 * (len(text) // 90 + 1) + 10 if text else 0


def _with_nested(calls: list[Call]) -> Iterator[Call]:
    for call in calls:
        yield call
        yield from _with_nested(call.children)


class Simple(Row):
    __slots__ = ("_build",)

    def __init__(self, height: int, build: Callable[[], RowWidget]) -> None:
        self.height = height
        self._build = build

    def build(self) -> RowWidget:
        return self._build()


class StepRows:
    """Keeps each row the same object for as long as it shows the same thing."""

    def __init__(
        self, step: Step, link: Link, renderer: Renderer, open_question: Callable[[str], None]
    ) -> None:
        self._step = step
        self._link = link
        self._renderer = renderer
        self._open_question = open_question
        self._text = ""
        self._segmenter = Segmenter()
        self._segments: list[Segment] = []
        self._known: dict[tuple[object, ...], Row] = {}

    def current(self) -> list[Row]:
        step, link, theme = self._step, self._link, self._renderer.theme
        self._split(str(step.text))
        known, rows = self._known, {}

        def add(make: Callable[[], Row], *key: object) -> None:
            rows[key] = known.get(key) or make()

        for retry in step.retries:
            add(partial(Simple, 30, partial(RetryWidget, retry)), "retry", retry.seq)
        if str(step.thought).strip():
            add(partial(ThoughtRow, step, link, theme), "thought", len(step.retries))
        for index, segment in enumerate(self._segments):
            add(partial(self._segment_row, index), segment.kind, index, self._segmenter)
        for call in _with_nested(step.calls):
            add(partial(CallRow, call, link, theme, self._open_question), "call", call.id)
        for draft in step.draft_calls:
            add(partial(Simple, 40, partial(DraftWidget, draft, theme)), "draft", draft)
        if not step.calls and not step.draft_calls:
            add(partial(Simple, 30, partial(FooterWidget, step, link)), "footer")
        self._known = rows
        return [*rows.values()]

    def _split(self, text: str) -> None:
        if text != self._text:
            if not text.startswith(self._text):  # a retry, or it turned out to be a thought
                self._segmenter = Segmenter()
            self._text, self._segments = text, self._segmenter.split(text)

    def _segment_row(self, index: int) -> Row:
        def segment() -> Segment:
            return self._segments[index]

        first = segment()
        if first.kind == "prose":
            return Simple(_guess_height(first.text), partial(ProseWidget, segment, self._renderer))
        build = partial(CodeWidget, segment, lambda: whole_code(self._segments, index), self._renderer)
        return Simple(16 * first.text.count("\n") + 50, build)


class Folded(Row):
    """A finished step that has not been on screen yet."""

    __slots__ = ("_rows_of", "_step")

    def __init__(self, step: Step, rows_of: Callable[[Step], StepRows]) -> None:
        self.height = _guess_height(str(step.text)) + 44 * len(step.calls)
        self._step = step
        self._rows_of = rows_of

    def unfold(self) -> list[Row]:
        return self._rows_of(self._step).current()
