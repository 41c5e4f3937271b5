"""Which rows a step has."""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial

import msgspec

from sayso.journal import events as ev
from sayso.journal.arguments import check_depth
from sayso.journal.state import Run, Step
from sayso.knowledge.citations import Citations
from sayso.trace.figures import duration
from sayso.ui.markdown.segments import Segment, Segmenter, whole_code
from sayso.ui.transcript.batches import CallRows
from sayso.ui.transcript.calls import DraftWidget, OpeningRow
from sayso.ui.transcript.context import RowContext
from sayso.ui.transcript.footer import FooterWidget
from sayso.ui.transcript.messages import CodeWidget, ProseWidget, ThoughtRow
from sayso.ui.transcript.notes import NoticeWidget
from sayso.ui.transcript.windowed import Row, RowWidget

_JSON_FENCE = re.compile(r"\s*```(?:json)?\s(.*)```\s*", re.DOTALL)
_LARGEST_FORMATTED = 500_000


def _trying_again(retry: ev.StepRetried) -> str:
    when = f" after {duration(retry.delay)}" if retry.delay else ""
    return f"Trying again{when}. {retry.reason}"


def _guess_height(text: str) -> int:
    return 22 * (len(text) // 90 + 1) + 10 if text else 0


def _formatted(text: str) -> str:
    """An answer that is JSON and nothing else, as a schema demands, is shown as an indented block."""
    fenced = _JSON_FENCE.fullmatch(text)
    bare = (fenced[1] if fenced else text).strip()
    if bare[:1] in ("{", "[") and len(bare) < _LARGEST_FORMATTED:
        with suppress(ValueError, RecursionError):
            check_depth(msgspec.json.decode(bare))
            return f"```json\n{msgspec.json.format(bare)}\n```\n"
    return text


class Simple(Row):
    __slots__ = ("_build",)

    def __init__(self, height: int, build: Callable[[], RowWidget]) -> None:
        self.height = height
        self._build = build

    def build(self) -> RowWidget:
        return self._build()


class StepRows:
    """Keeps each row the same object for as long as it shows the same thing."""

    def __init__(self, step: Step, context: RowContext) -> None:
        self._step = step
        self._context = context
        self._citations = Citations(context.link.conversation, step.seq)
        self._calls = CallRows(step.calls, context, folded=False)
        self._call_rows: list[OpeningRow] = []
        self._seq = 0
        self._written = ("", False)
        self._text = ""
        self._segmenter = Segmenter()
        self._segments: list[Segment] = []
        self._known: dict[tuple[object, ...], Row] = {}

    def current(self) -> list[Row]:
        step, link, theme = self._step, self._context.link, self._context.theme
        if (written := (str(step.text), step.finished is not None)) != self._written:
            self._written = written
            self._split(_formatted(written[0]) if step.finished else written[0])
        if self._seq != link.conversation.last_seq:
            self._seq, self._call_rows = link.conversation.last_seq, [*self._calls.current()]
        known, rows = self._known, {}

        def add(make: Callable[[], Row], *key: object) -> None:
            rows[key] = known.get(key) or make()

        for retry in step.retries:
            add(partial(Simple, 30, partial(NoticeWidget, _trying_again(retry))), "retry", retry.seq)
        if str(step.thought).strip():
            add(partial(ThoughtRow, step, link, theme), "thought", len(step.retries))
        for index, segment in enumerate(self._segments):
            add(partial(self._segment_row, index), segment.kind, index, self._segmenter)
        for draft in step.draft_calls:
            add(partial(Simple, 40, partial(DraftWidget, draft, theme)), "draft", draft)
        if not step.calls and not step.draft_calls:
            add(partial(Simple, 30, partial(FooterWidget, step, self._context)), "footer")
        self._known = rows
        return [*rows.values(), *self._call_rows]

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
            return Simple(
                _guess_height(first.text), partial(ProseWidget, segment, self._citations, self._context)
            )
        build = partial(
            CodeWidget, segment, lambda: whole_code(self._segments, index), self._context.renderer
        )
        return Simple(16 * first.text.count("\n") + 50, build)


class Folded[Part: (Run, Step)](Row):
    """An earlier run, or a finished step, that has not been on screen yet."""

    __slots__ = ("_rows_of", "part")
    folded = True

    def __init__(self, part: Part, rows_of: Callable[[Part], list[Row]]) -> None:
        self.height = 70 + sum(map(_guess_step, part.steps)) if isinstance(part, Run) else _guess_step(part)
        self.part: Part = part
        self._rows_of: Callable[[Part], list[Row]] = rows_of

    def unfold(self) -> list[Row]:
        return self._rows_of(self.part)


def _guess_step(step: Step) -> int:
    return (_guess_height(step.finished.reply.text) if step.finished else 0) + 44 * min(len(step.calls), 20)
