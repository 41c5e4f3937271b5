"""Making outside text safe to store and to show."""

import re
import unicodedata

_BEYOND_PLAIN_ASCII = re.compile(r"[^\t\n\x20-\x7e]")
_HIDDEN_CATEGORIES = frozenset({"Cc", "Cf", "Cs", "Co", "Zl", "Zp"})
# Marks and letters that draw nothing: fillers, the grapheme joiner and variation selectors.
_BLANK = re.compile("[\u034f\u115f\u1160\u17b4\u17b5\u2800\u3164\ufe00-\ufe0d\uffa0\U000e0000-\U000e0fff]")


def visible(text: str) -> str:
    """Spell out invisible, control and direction characters. Tabs and newlines stay."""
    return _BEYOND_PLAIN_ASCII.sub(_spell_out_if_hidden, text)


def visible_line(text: str) -> str:
    """Like `visible`, for places where a newline could pass for a second label."""
    return visible(text).replace("\n", "<U+000A>")


def _spell_out_if_hidden(match: re.Match[str]) -> str:
    character = match[0]
    if unicodedata.category(character) in _HIDDEN_CATEGORIES or _BLANK.match(character):
        return f"<U+{ord(character):04X}>"
    return character


def well_formed(text: str) -> str:
    """Join surrogate pairs and replace lone ones, which UTF-8 cannot carry."""
    if text.isascii():
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def shorten(text: str, limit: int) -> str:
    """One line of at most `limit` characters."""
    line = " ".join(text[: limit * 8].split())
    return line if len(line) <= limit else line[: limit - 1].rstrip() + "…"


def count(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def size_text(size: float) -> str:
    for unit in ("B", "KB", "MB", "GB"):
        if size < 999.5:
            return f"{size:.3g} {unit}"
        size /= 1000
    return f"{size:,.1f} TB"
