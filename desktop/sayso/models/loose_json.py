"""Reading values from replies in which any field may be missing or of another type."""

from typing import Any


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else ""


def as_count(value: Any, *path: str) -> int:
    for name in path:
        value = value.get(name) if isinstance(value, dict) else None
    return value if isinstance(value, int) and 0 <= value < 1 << 40 else 0
