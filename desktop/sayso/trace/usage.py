"""Tokens, cost and time over all conversations, by day, model and tool."""

import asyncio
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta
from typing import Any

import sqlalchemy as sa

from sayso.journal import tables
from sayso.journal.store import Store

_QUARTER_HOUR = 900  # every time zone's midnight falls on one, so SQL need know no zones


@dataclass(slots=True)
class Total:
    requests: int = 0
    calls: int = 0
    failed: int = 0  # calls
    input: int = 0
    output: int = 0
    cached: int = 0
    known_cost: float = 0.0
    unpriced: int = 0  # requests whose price is unknown
    seconds: float = 0.0

    @property
    def tokens(self) -> int:
        return self.input + self.output

    @property
    def cost(self) -> float | None:
        return None if self.unpriced else self.known_cost


@dataclass(frozen=True)
class Spending:
    total: Total = field(default_factory=Total)  # its seconds, like a day's, are the models'
    by_day: dict[date, Total] = field(default_factory=dict)  # local days, oldest first, without gaps
    by_model: dict[str, Total] = field(default_factory=dict)  # the most tokens first
    by_tool: dict[str, Total] = field(default_factory=dict)  # the most calls first


class Ledger:
    def __init__(self, store: Store) -> None:
        self._store = store

    async def spending(self, days: int | None = 30) -> Spending:
        """For the last `days`, today among them. None: since the first."""
        return await asyncio.to_thread(self._add_up, days)

    def _add_up(self, days: int | None) -> Spending:
        today, row = date.today(), tables.spending.c
        first = None if days is None else today - timedelta(days - 1)
        since = datetime.combine(first, time()).timestamp() if first else 0
        total = Total()
        by_day: dict[date, Total] = defaultdict(Total)
        by_kind: dict[str, dict[str, Total]] = {"model": {}, "tool": {}}
        with self._store.transaction() as connection:
            for name, kind, *sums in connection.execute(_sums(row.name, since)):
                by_kind[kind][name] = own = Total()
                _add(own, kind, sums)
                _add(total, kind, sums)
                if kind == "tool":
                    _add_use(own, sums)
            quarters = sa.cast(row.at / _QUARTER_HOUR, sa.Integer).label("quarter")
            for quarter, kind, *sums in connection.execute(_sums(quarters, since)):
                _add(by_day[date.fromtimestamp(quarter * _QUARTER_HOUR)], kind, sums)
        first = first or min(by_day, default=today)
        span = (first + timedelta(n) for n in range((max([today, *by_day]) - first).days + 1))
        return Spending(
            total,
            {day: by_day[day] for day in span},
            dict(sorted(by_kind["model"].items(), key=lambda pair: -pair[1].tokens)),
            dict(sorted(by_kind["tool"].items(), key=lambda pair: -pair[1].calls)),
        )


def _sums(group: sa.ColumnElement[Any], since: float) -> sa.Executable:
    row, total = tables.spending.c, sa.func.sum
    counts = (sa.func.count(), sa.func.count(row.cost), total(row.failed, type_=sa.Integer))
    sums = map(total, (row.input, row.output, row.cached, row.cost, row.seconds))
    return sa.select(group, row.kind, *counts, *sums).where(row.at >= since).group_by(group, row.kind)


def _add(total: Total, kind: str, sums: list[Any]) -> None:
    number, _, failed, *_ = sums
    if kind == "tool":  # its tokens and cost, and often its time, are those of other rows
        total.calls += number
        total.failed += failed
    else:
        total.requests += number
        _add_use(total, sums)


def _add_use(total: Total, sums: list[Any]) -> None:
    number, priced, _, sent, received, cached, cost, seconds = sums
    total.input += sent
    total.output += received
    total.cached += cached
    total.known_cost += cost or 0.0
    total.unpriced += number - priced
    total.seconds += seconds
