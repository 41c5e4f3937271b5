"""A script that calls sql_execute in a loop."""

from sayso.agent.decisions import Decision
from tests.support.chat import eventually

SLOTS = "SELECT * FROM slots ORDER BY id"


def loop(desk, values, sql):
    desk.start("run_python", code=f"for x in {values}:\n    sql_execute('clinic', f{sql!r})")


async def approve(chat, count):
    cards = await chat.cards(count)
    chat.session.decide([Decision(card.id, "approve") for card in cards])
    return cards


async def test_the_rounds_are_one_batch(desk, chat):
    loop(desk, "range(20)", "INSERT INTO slots VALUES ({x}, 'new')")
    *wanted, last = await chat.cards(20)

    chat.session.decide([*(Decision(x.id, "approve") for x in wanted), Decision(last.id, "reject")])
    await chat.ending()

    assert desk.rows("SELECT count(*), max(id) FROM slots WHERE state = 'new'") == [(19, 18)]


async def test_generated_keys_ask_nothing_more_and_one_undo_takes_all_back(sqlite, chat):
    before = sqlite.rows(SLOTS)
    loop(sqlite, "'abc'", "INSERT INTO slots (state) VALUES ('{x}')")

    await approve(chat, 3)
    await chat.ending()

    assert sqlite.rows(SLOTS)[2:] == [(89, "a"), (90, "b"), (91, "c")]
    await chat.session.undo()
    assert sqlite.rows(SLOTS) == before


async def test_a_round_whose_row_an_earlier_one_changed_asks_again(desk, chat):
    loop(desk, "'12'", "UPDATE slots SET state = state || '{x}' WHERE id = 88")

    _, second = await approve(chat, 2)
    await eventually(lambda: second.approval.notice)

    assert "open1 → open12" in second.approval.preview.text
    assert desk.rows(SLOTS)[1] == (88, "open1")


async def test_a_round_that_needs_an_earlier_ones_row_waits_for_it(desk, chat):
    desk.other.execute("CREATE TABLE staff (id int PRIMARY KEY, boss int REFERENCES staff)")
    loop(desk, "['1, NULL', '2, 1']", "INSERT INTO staff VALUES ({x})")

    await approve(chat, 1)
    await approve(chat, 1)
    await chat.ending()

    assert desk.rows("SELECT * FROM staff ORDER BY id") == [(1, None), (2, 1)]


async def test_a_mistaken_statement_fails_without_a_card(desk, chat):
    loop(desk, "range(3)", "UPDATE slots SET stat = {x}")

    await chat.ending()

    assert chat.statuses == ["error"] * 4
