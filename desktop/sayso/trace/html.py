"""A trace as one HTML file, with no script and nothing to load."""

from collections.abc import Iterator
from html import escape

from sayso.journal.values import Json
from sayso.text import visible, visible_line
from sayso.trace.figures import duration
from sayso.trace.outline import Block, Section, outline, summary_of

_HEAD = """<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<style>
:root { color-scheme: light dark; --page: #fff; --text: #1d2129; --muted: #5c6470; --line: #dfe2e7;
  --well: #f4f5f7; --step: #3b6fe0; --call: #1f9463; --other: #8a5cd6; --failed: #c9372c }
@media (prefers-color-scheme: dark) { :root { --page: #17191d; --text: #e6e8eb; --muted: #9ba3af;
  --line: #33373e; --well: #22252a; --step: #6f9bff; --call: #4cc38a; --other: #b392f0; --failed: #ff7b72 } }
body { background: var(--page); color: var(--text); font: 15px/1.5 system-ui, sans-serif;
  max-width: 1040px; margin: 0 auto; padding: 24px 16px 64px }
h1 { font-size: 22px; margin: 0; overflow-wrap: anywhere }
h2 { font-size: 17px; margin: 32px 0 0; padding-top: 16px; border-top: 1px solid var(--line) }
h3, .fold > summary { font-size: 13px; font-weight: 600; color: var(--muted); margin: 10px 0 4px }
p, small, time { color: var(--muted); font-size: 13px; font-weight: 400; margin: 0 }
pre { background: var(--well); border-radius: 6px; padding: 8px 12px; margin: 0 0 10px; max-height: 480px;
  overflow: auto; white-space: pre-wrap; overflow-wrap: anywhere; font: 13px/1.45 ui-monospace, monospace }
summary { cursor: pointer }
.row { border-top: 1px solid var(--line) }
.row > summary { display: flex; align-items: center; gap: 10px; padding: 6px 0 }
.row > summary::before { content: "▸"; color: var(--muted) }
.row[open] > summary::before { content: "▾" }
.row > div, .under { margin-left: 18px }
.name { flex: 1; min-width: 0; overflow-wrap: anywhere }
.name b { margin-right: 6px }
.track { flex: none; width: min(240px, 22vw) }
.track i { display: block; height: 9px; min-width: 3px; border-radius: 3px; background: var(--other) }
.step > summary i { background: var(--step) } .call > summary i { background: var(--call) }
.failed > summary i { background: var(--failed) } .failed > summary b { color: var(--failed) }
time { flex: none; width: 56px; text-align: right }
</style>"""


def as_html(trace: Json) -> str:
    title = _line(trace["title"])
    parts = [_HEAD, f"<title>{title}</title></head><body><h1>{title}</h1><p>{_line(summary_of(trace))}</p>"]
    for run in outline(trace):
        parts += [f"<h2>{_line(run.title)} {_facts(run)}</h2>", *map(_block, run.blocks)]
        origin = min((child.start for child in run.children), default=run.start)
        length = max(_last_moment(run) - origin, 0.001)
        parts += (part for child in run.children for part in _row(child, origin, length))
        parts += map(_block, run.after)
    return "\n".join([*parts, "</body></html>\n"])


def _row(section: Section, origin: float, length: float) -> Iterator[str]:
    left, width = (100 * max(x, 0) / length for x in (section.start - origin, section.seconds or 0))
    bar = f'<span class="track"><i style="margin-left:{min(left, 99):.1f}%;width:{width:.1f}%"></i></span>'
    timed = "" if section.seconds is None else duration(section.seconds)
    yield f'<details class="row {section.kind}{" failed" * section.failed}"><summary>'
    yield f'<span class="name"><b>{_line(section.title)}</b> {_facts(section)}</span>'
    yield f"{bar}<time>{timed}</time>"
    yield f"</summary><div>{''.join(map(_block, [*section.blocks, *section.after]))}</div></details>"
    if section.children:
        yield '<div class="under">'
        for child in section.children:
            yield from _row(child, origin, length)
        yield "</div>"


def _last_moment(section: Section) -> float:
    return max([section.start + (section.seconds or 0), *map(_last_moment, section.children)])


def _facts(section: Section) -> str:
    return f"<small>{_line(' · '.join(section.facts))}</small>"


def _block(block: Block) -> str:
    text = escape(visible(block.text.replace("\r\n", "\n")))
    if block.folded:
        return f'<details class="fold"><summary>{_line(block.label)}</summary><pre>\n{text}</pre></details>'
    return f"<h3>{_line(block.label)}</h3><pre>\n{text}</pre>"


def _line(text: str) -> str:
    return escape(visible_line(text))
