"""A trace as Markdown. Outside text is fenced or in code spans, so no viewer runs or loads any of it."""

import re
from collections.abc import Iterator

from sayso.journal.values import Json
from sayso.text import visible, visible_line
from sayso.trace.figures import duration
from sayso.trace.outline import Block, Section, outline, summary_of


def as_markdown(trace: Json) -> str:
    paragraphs = [f"# {_inline(trace['title'])}", summary_of(trace)]
    paragraphs += (paragraph for run in outline(trace) for paragraph in _section(run, 2))
    return "\n\n".join(paragraphs) + "\n"


def _section(section: Section, level: int) -> Iterator[str]:
    yield f"{'#' * min(level, 6)} {_inline(section.title)}"
    timed = [] if section.seconds is None else [duration(section.seconds)]
    yield " · ".join(map(_inline, [*section.facts, *timed]))
    yield from (_block(block) for block in section.blocks if not block.folded)
    for child in section.children:
        yield from _section(child, level + 1)
    yield from map(_block, section.after)


def _block(block: Block) -> str:
    text = visible(block.text.replace("\r\n", "\n")).rstrip("\n")
    fence = _ticks(text, 3)
    return f"**{block.label}**\n\n{fence}text\n{text}\n{fence}"


def _inline(text: str) -> str:
    """Viewers turn even a bare address into a link, so all but plain words is set as code."""
    if re.fullmatch(r"(?:[^\W_]|[ ,:()?'→-]|\.(?![^\W\d]))*", text := visible_line(text)):
        return text
    ticks = _ticks(text, 1)
    padding = " " * ("`" in text)
    return f"{ticks}{padding}{text}{padding}{ticks}"


def _ticks(text: str, fewest: int) -> str:
    return "`" * max(fewest, max(map(len, re.findall("`+", text)), default=0) + 1)
