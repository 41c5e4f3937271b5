"""The numbers that Word puts before clauses and list items, which are in no paragraph's text."""

import re

from sayso.tools.formats.package import Element

_ROMAN = {"m": 1000, "cm": 900, "d": 500, "cd": 400, "c": 100, "xc": 90, "l": 50, "xl": 40}
_ROMAN |= {"x": 10, "ix": 9, "v": 5, "iv": 4, "i": 1}


def setting(element: Element | None, path: str, w: str) -> str:
    """The value of the property at a path such as "pPr/pStyle"."""
    found = None if element is None else element.find(w + path.replace("/", f"/{w}"))
    return "" if found is None else found.get(f"{w}val", "")


class Lists:
    def __init__(self, root: Element | None, w: str) -> None:
        self._w = w
        children = [] if root is None else list(root)
        self._designs = {item.get(f"{w}abstractNumId"): item for item in children if item.tag != f"{w}num"}
        self._lists = {item.get(f"{w}numId"): item for item in children if item.tag == f"{w}num"}
        self._counts: dict[str, dict[int, int]] = {}  # lists of one design count on together
        self._begun: set[tuple[str, int]] = set()

    def next_mark(self, list_id: str, depth: int) -> str:
        w = self._w
        if (instance := self._lists.get(list_id)) is None:
            return ""
        design = setting(instance, "abstractNumId", w)
        levels = {
            int(level.get(f"{w}ilvl", 0)): level
            for holder in (self._designs.get(design, instance), instance)
            for level in holder.iter(f"{w}lvl")
        }
        if setting(levels.get(depth), "numFmt", w) == "bullet":
            return "  " * depth + "- "

        def start(level: int) -> int:
            return int(setting(levels.get(level), "start", w) or 1)

        counts = {level: count for level, count in self._counts.get(design, {}).items() if level <= depth}
        counts[depth] = counts.get(depth, start(depth) - 1) + 1
        for override in instance.iterfind(f"{w}lvlOverride[@{w}ilvl='{depth}']"):
            if (list_id, depth) not in self._begun and (restart := setting(override, "startOverride", w)):
                counts[depth] = int(restart)
        self._begun.add((list_id, depth))
        self._counts[design] = counts

        def numeral(place: re.Match[str]) -> str:
            level = int(place[1]) - 1
            return _numeral(counts.get(level, start(level)), setting(levels.get(level), "numFmt", w))

        mark = re.sub(r"%(\d)", numeral, setting(levels.get(depth), "lvlText", w)[:100])
        return mark and f"{mark} "


def _numeral(number: int, style: str) -> str:
    if not 0 < number < 4000 or not style.endswith(("Letter", "Roman")):
        return "" if style == "none" else str(number).zfill(2 if style == "decimalZero" else 1)
    text = ""
    if style.endswith("Letter"):
        text = chr(97 + (number - 1) % 26) * ((number + 25) // 26)
    else:
        for letters, value in _ROMAN.items():
            times, number = divmod(number, value)
            text += letters * times
    return text.upper() if style.startswith("upper") else text
