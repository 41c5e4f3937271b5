"""Times and costs as people read them."""

from collections.abc import Iterable


def total_cost(costs: Iterable[float | None]) -> float | None:
    """Unknown if any one is."""
    total = 0.0
    for cost in costs:
        if cost is None:
            return None
        total += cost
    return total


def duration(seconds: float | None) -> str:
    if seconds is None:
        return "…"
    if seconds < 0.9995:
        return f"{max(1, round(seconds * 1000))} ms"
    if seconds < 120:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.0f} h"


def dollars(cost: float | None) -> str:
    if cost is None:
        return "cost unknown"
    if cost == 0:
        return "free"
    return "<$0.001" if cost < 0.001 else f"${cost:.3f}" if cost < 1 else f"${cost:,.2f}"
