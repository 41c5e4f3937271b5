import time

import pytest

from sayso.journal import tables
from sayso.journal.store import Store
from sayso.ui.usage_page.chart import ColumnChart, ticks
from tests.support.model import call, say


def test_usage_is_charted_and_tabled_and_an_unknown_price_stays_unknown(sayso, model, home):
    sayso.click("Usage")
    sayso.see("Nothing was used in this period")
    sayso.click("Back to the conversation")
    model.script(call("read_file", path="gone.txt"), say("It is not there."))
    sayso.send("Read it")
    sayso.find("Copy answer")
    store = Store(home)
    earlier = {"conversation": store.conversations()[0].id, "at": time.time() - 10 * 86_400, "kind": "model"}
    earlier |= {"name": "<b>priced", "input": 4000, "output": 800, "cached": 1000, "cost": 0.5, "seconds": 2}
    with store.transaction() as connection:
        connection.execute(tables.spending.insert(), earlier | {"failed": False})
    store.close()

    sayso.click("Usage")
    sayso.see("$0.500 + ?")
    models, chart = sayso.find("Usage by model"), sayso.widgets(ColumnChart)[0]
    assert [(name, bar.end, *rest[:5]) for name, bar, *rest in models.rows] == [
        ("<b>priced", 1, "1", "4,000", "25%", "800", "$0.500"),
        ("scripted", 0.05, "2", "200", "0%", "40", "unknown"),
    ]
    assert [x.values for x in chart.columns if sum(x.values)] == [(1000, 3000, 800), (0, 200, 40)]
    assert [(row[0], *row[2:6]) for row in sayso.find("Usage by tool").rows] == [
        ("read_file", "1", "1", "120", "unknown")
    ]

    sayso.find("Measure").setCurrentIndex(1)
    assert [x.incomplete for x in chart.columns] == [False] * 29 + [True]
    sayso.click("Show as a table")
    assert [row[1].text for row in sayso.find("Usage by day").rows] == ["unknown", "$0.500"]
    sayso.find("Period").setCurrentText("Last 7 days")
    sayso.until(lambda: len(models.rows) == 1)


@pytest.mark.parametrize(
    ("highest", "expected"),
    [(0, [0]), (5, [0, 1, 2, 3, 4, 5]), (5100, [0, 2000, 4000, 6000]), (0.003, [0, 0.001, 0.002, 0.003])],
)
def test_a_scale_is_round_and_reaches_the_highest_column(highest, expected):
    assert ticks(highest) == pytest.approx(expected)
