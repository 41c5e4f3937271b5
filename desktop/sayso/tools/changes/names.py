"""Paths as text. A name on disk need not be valid UTF-8, but the journal and the model need that."""

import re

_RAW_BYTE = re.compile("[\udc80-\udcff]")
_STORED_BYTE = re.compile("\0([0-9a-f]{2})")
_SPELLED_BYTE = re.compile(r"\\x([89a-f][0-9a-f])")


def stored(path: str) -> str:
    """The form that a change holds. A raw byte becomes NUL, which no path has, and two hex digits."""
    return _RAW_BYTE.sub(lambda match: f"\0{ord(match[0]) & 0xFF:x}", path)


def from_stored(path: str) -> str:
    return _STORED_BYTE.sub(_raw_byte, path)


def spelled(path: str) -> str:
    r"""The form that people and the model read, with a raw byte as \xe9."""
    return _RAW_BYTE.sub(lambda match: f"\\x{ord(match[0]) & 0xFF:x}", path)


def from_spelled(path: str) -> str:
    return _SPELLED_BYTE.sub(_raw_byte, path)


def _raw_byte(match: re.Match[str]) -> str:
    return chr(0xDC00 + int(match[1], 16))
