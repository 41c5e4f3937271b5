"""The Usage page."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date

from PySide6.QtWidgets import QWidget

from sayso.text import count
from sayso.trace.figures import dollars, duration
from sayso.trace.usage import Ledger, Spending, Total
from sayso.ui.controls import STRETCH, Button, Choice, Label, Line, across, box, down, scrolled
from sayso.ui.figure_table import Bar, Cells, FigureTable
from sayso.ui.live_pane import LivePane
from sayso.ui.page_bar import PageBar
from sayso.ui.page_parts import Empty, tab_bar
from sayso.ui.theme import Theme
from sayso.ui.usage_page.chart import Column, ColumnChart

_PERIODS = {"Last 7 days": 7, "Last 30 days": 30, "Last 90 days": 90, "All time": None}
_FIGURES = ("Requests", "In", "Cached", "Out", "Cost", "Time")


def _compact(number: float) -> str:
    size, letter = next((x for x in ((1e9, "B"), (1e6, "M"), (1e3, "k")) if number >= x[0]), (1, ""))
    return f"{number / size:g}{letter}"


def _cost(total: Total) -> str:
    if not (total.requests or total.tokens):
        return ""
    if not total.unpriced:
        return dollars(total.known_cost)
    return f"{dollars(total.known_cost)} + unknown" if total.known_cost else "unknown"


def _time(total: Total) -> str:
    return duration(total.seconds) if total.seconds else ""


def _cached(total: Total) -> str:
    return f"{total.cached / total.input:.0%}" if total.input else ""


@dataclass(frozen=True)
class _Measure:
    series: dict[str, str]
    values: Callable[[Total], Sequence[float]]
    told: Callable[[Total], str]
    tick: Callable[[float], str]


_MEASURES = {
    "Tokens": _Measure(
        {"In, cached": "grey", "In": "blue", "Out": "violet"},
        lambda total: (total.cached, total.input - total.cached, total.output),
        lambda total: count(total.tokens, "token"),
        _compact,
    ),
    "Cost": _Measure(
        {"US dollars": "blue"},
        lambda total: (total.known_cost,),
        _cost,
        lambda x: f"${x:,g}" if 0 < x < 0.01 else f"${x:,.2f}",
    ),
    "Time": _Measure(
        {"Waiting for models": "blue"}, lambda total: (total.seconds / 60,), _time, lambda x: f"{x:,g} min"
    ),
}


class _Tile(QWidget):
    def __init__(self, title: str) -> None:
        super().__init__()
        self._figure, self._note = Line(look="heading"), Line(look="small")
        lines = down(Label(title, "field"), self._figure, self._note, gap=2, pad=(14, 10, 10, 10))
        self.setLayout(down(box(lines, "ending")))

    def say(self, figure: str, note: str) -> None:
        self._figure.setText(figure)
        self._note.setText(note)


class UsagePage(LivePane):
    def __init__(self, theme: Theme, ledger: Ledger) -> None:
        super().__init__()
        self._ledger = ledger
        self._spending = Spending()
        self._period = Choice("Period")
        self._period.addItems([*_PERIODS])
        self._period.setCurrentIndex(1)
        self._period.setFixedWidth(150)
        self._tiles = [_Tile(title) for title in ("Tokens", "Cost", "Time in models", "Tool calls")]
        self._measure = tab_bar("Measure", *_MEASURES)
        self._chart = ColumnChart(theme)
        self._days = FigureTable(theme, "Usage by day", most_rows=10)
        self._as_table = Button("Show as a table", self._fill, "link")
        self._as_table.setCheckable(True)
        self._models = FigureTable(theme, "Usage by model")
        self._tools = FigureTable(theme, "Usage by tool")
        share = Label("A call counts its share of the request that asked for it.", "small", wrap=True)
        self._by_tool = box(down(Label("By tool", "title"), share, self._tools))
        self._empty = Empty()
        self._empty.hide()

        tiles = across(gap=10)
        for tile in self._tiles:
            tiles.addWidget(tile, 1)
        by_day = down(across(Label("By day", "title"), STRETCH, self._as_table), self._chart, self._days)
        by_model = down(Label("By model", "title"), self._models)
        note = "A run is counted when it ends or pauses. A deleted conversation takes its figures with it."
        sections = (tiles, self._measure, by_day, by_model, self._by_tool, Label(note, "small", wrap=True))
        column = box(down(*sections, STRETCH, gap=20))
        column.setMaximumWidth(1000)
        centred = across(pad=(24, 20, 24, 24))
        centred.addWidget(column)
        self._body = scrolled(centred)
        header = PageBar(Label("Usage", "title"), self._period, STRETCH)
        self.setLayout(down(header, self.notice, self._body, self._empty, gap=0))

        self._period.currentIndexChanged.connect(self.refresh)
        self._measure.currentChanged.connect(self._fill)
        self._days.hide()

    async def load(self) -> None:
        self._spending = await self._ledger.spending(_PERIODS[self._period.currentText()])
        total = self._spending.total
        used = bool(total.requests or total.calls)
        self._empty.say("Nothing was used in this period", "Send a message, or choose a longer period.")
        self._empty.setVisible(not used)
        self._body.setVisible(used)
        tokens, cost, time, calls = self._tiles
        tokens.say(f"{total.tokens:,}", f"{_cached(total) or '0%'} cached")
        if not total.unpriced:
            cost.say(dollars(total.known_cost).capitalize(), count(total.requests, "request"))
        else:
            known = f"{dollars(total.known_cost)} + ?" if total.known_cost else "Unknown"
            cost.say(known, f"{total.unpriced:,} without a price")
        time.say(_time(total) or "None", f"{duration(total.seconds / max(1, total.requests))} a request")
        calls.say(f"{total.calls:,}", f"{total.failed:,} failed")
        self._fill()

    def _fill(self) -> None:
        title = self._measure.tabText(self._measure.currentIndex())
        measure, spending, as_table = _MEASURES[title], self._spending, self._as_table.isChecked()
        columns = [
            Column(
                f"{day.day} {day:%b}",
                measure.values(total),
                f"{_day(day)}\n{measure.told(total) or 'nothing'}",
                incomplete=title == "Cost" and total.unpriced > 0,
            )
            for day, total in spending.by_day.items()
        ]
        self._chart.show_columns(columns, measure.series, measure.tick)
        self._chart.setAccessibleName(f"Chart of {title.lower()} by day. Show it as a table for its figures.")
        self._chart.setVisible(not as_table)
        self._days.setVisible(as_table)
        self._as_table.setText("Show as a chart" if as_table else "Show as a table")
        days = {_day(day): total for day, total in reversed(spending.by_day.items()) if total.requests}
        self._days.show_rows(("Day", title, *_FIGURES), _model_rows(days, measure))
        self._models.show_rows(("Model", title, *_FIGURES), _model_rows(spending.by_model, measure))
        heads = ("Tool", title, "Calls", "Failed", "Tokens", "Cost", "Time")
        self._tools.show_rows(heads, _tool_rows(spending.by_tool, measure))
        self._by_tool.setVisible(bool(spending.by_tool))


def _day(day: date) -> str:
    return f"{day.day} {day:%b %Y}"


def _model_rows(totals: Mapping[str, Total], measure: _Measure) -> list[Cells]:
    highest = max((sum(measure.values(total)) for total in totals.values()), default=0) or 1
    return [
        (
            name,
            Bar(sum(measure.values(x)) / highest, measure.told(x)),
            *(f"{x.requests:,}", f"{x.input:,}", _cached(x), f"{x.output:,}", _cost(x), _time(x)),
        )
        for name, x in totals.items()
    ]


def _tool_rows(totals: Mapping[str, Total], measure: _Measure) -> list[Cells]:
    sizes = {name: sum(measure.values(total)) for name, total in totals.items()}
    highest = max(sizes.values(), default=0) or 1
    return [
        (
            name,
            Bar(sizes[name] / highest, measure.told(x), "green"),
            *(f"{x.calls:,}", f"{x.failed:,}", f"{x.tokens:,}", _cost(x), _time(x)),
        )
        for name, x in sorted(totals.items(), key=lambda pair: -sizes[pair[0]])
    ]
