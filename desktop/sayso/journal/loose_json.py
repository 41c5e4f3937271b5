"""Reading values from outside JSON, in which any field may be missing or of another type."""

from typing import Any

from sayso.journal.arguments import MAX_DEPTH
from sayso.journal.values import Json
from sayso.text import well_formed


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else ""


def as_object(value: Any) -> Json:
    return value if isinstance(value, dict) else {}


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def as_count(value: Any, *path: str) -> int:
    for name in path:
        value = value.get(name) if isinstance(value, dict) else None
    return value if type(value) is int and 0 <= value < 1 << 40 else 0


def as_dollars(value: Any) -> float | None:
    return float(value) if isinstance(value, int | float) and 0 <= value < 1e9 else None


def as_storable(value: Any, depth: int = MAX_DEPTH) -> Any:
    """What the journal can write and read back: no half of a surrogate pair, and no endless nesting."""
    if isinstance(value, str):
        return well_formed(value)
    if isinstance(value, list):
        return [as_storable(x, depth - 1) for x in value] if depth else None
    if isinstance(value, dict):
        return {well_formed(key): as_storable(x, depth - 1) for key, x in value.items()} if depth else None
    return value
