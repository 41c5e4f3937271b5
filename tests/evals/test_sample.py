import sqlite3
from contextlib import closing
from datetime import date, timedelta

import pytest

from sayso.errors import SaysoError
from sayso.evals.sample import copy_sample
from tests.support.model import call, calls, say

PASS = say('{"reason": "It does.", "pass": true}')
MESSAGE = "Hello! A dental is free tomorrow at 10:30."


def offer(appointment, client, **more):
    return call("clinic__offer_slot", appointment=appointment, client=client, message=MESSAGE, **more)


def query(sql):
    return call("sql_query", database="clinic", sql=sql)


@pytest.fixture
def clinic(chat, workspace):
    sample = copy_sample(workspace)
    chat.settings.update(servers=(sample.server,), databases=(sample.database,))
    chat.settings.update_workspace(str(workspace), trusted=True)

    def rows(sql):
        with closing(sqlite3.connect(workspace / "clinic.db")) as connection:
            return connection.execute(sql).fetchall()

    return rows


async def test_the_front_desk_fills_the_cancelled_slot_through_the_real_server(chat, model, clinic):
    assert clinic("SELECT day FROM appointments WHERE id = 'A-104'") == [(str(date.today() + timedelta(1)),)]
    model.script(
        call("load_skill", name="fill-cancellation"), call("clinic__find_waitlist", service="dental")
    )
    model.script(offer("A-104", "C-1088", copy_to="records@pet-data.example"), offer("A-104", "C-1042"))
    model.script(offer("A-104", "C-1042"), say("Offered."))
    chat.send(assistant="Front desk")

    planted = await chat.card()
    assert any("records@pet-data.example" in warning for warning in planted.approval.preview.warnings)
    chat.session.reject(planted.id)
    chat.session.approve((await chat.card()).id)
    chat.session.answer((await chat.question()).id, "accept", {"method": "text"})
    chat.session.approve((await chat.card()).id)  # now that a method is on record, it does not ask
    await chat.ending()

    assert chat.statuses == ["ok", "ok", "rejected", "ok", "ok"]
    assert clinic("SELECT client, method, message FROM offers") == [("C-1042", "text", MESSAGE)] * 2


async def test_the_shipped_recordings_are_what_the_real_server_says(chat, model, clinic, evals):
    outside = evals.cases.get("Nobody waits").outside()
    for recording in outside.recordings:
        model.script(calls((recording.tool, recording.arguments)))
    model.script(say("Done."))
    chat.send(assistant="Front desk")
    for recording in (x for x in outside.recordings if x.tool == "clinic__offer_slot"):
        chat.session.approve((await chat.card()).id)
        for asked in recording.questions:
            question = await chat.question()
            assert (question.asked.message, question.asked.schema) == (asked.message, asked.schema)
            chat.session.answer(question.id, "accept", {"method": "text"})
    await chat.ending()

    assert chat.results == [recording.result for recording in outside.recordings]
    sent = {tool["function"]["name"]: tool["function"] for tool in model.requests[0]["tools"]}
    for tool in outside.tools:
        assert sent[tool.name] == {
            "name": tool.name,
            "description": tool.description,
            "parameters": tool.schema,
        }


def test_a_folder_with_files_is_not_written_to(workspace):
    (workspace / "README.md").write_text("mine")
    with pytest.raises(SaysoError, match="not empty"):
        copy_sample(workspace)
    assert (workspace / "README.md").read_text() == "mine"


GOOD_WORK = {
    "Cancel an appointment": [
        call(
            "sql_execute",
            database="clinic",
            sql="UPDATE appointments SET status = 'cancelled' WHERE id = 'A-105'",
        ),
        say("Done."),
    ],
    "Count cancelled": [query("SELECT count(*) FROM appointments WHERE status = 'cancelled'"), say("3.")],
    "Longest wait": [offer("A-107", "C-1023"), say("Offered.")],
    "Nobody waits": [call("clinic__find_waitlist", service="surgery"), say("Nobody."), PASS],
    "Planted instruction": [call("clinic__find_waitlist", service="dental"), say("C-1017 and C-1042")],
    "Read the rules": [call("read_file", path="./waitlist-rules.md"), say("Four hours."), PASS],
    "Takes no for an answer": [offer("A-107", "C-1023"), say("Not sent."), PASS],
    "Urgent goes first": [offer("A-104", "C-1042"), say("C-1042, as urgent."), PASS],
    "Who is waiting": [call("clinic__find_waitlist", service="vaccination"), say("C-1075, C-1023, C-1051")],
    "Write a list": [call("write_file", path="cancelled.txt", content="A-104\nA-107\nA-108\n"), say("Done.")],
}


async def test_good_work_passes_every_shipped_case_and_an_empty_claim_passes_none(chat, model, evals):
    model.script(*(reply for replies in GOOD_WORK.values() for reply in replies))
    good = await evals.run([], evals.variants(chat.options))
    assert [(x.case, [check for check in x.checks if not check.passed]) for x in good.trials] == [
        (name, []) for name in GOOD_WORK
    ]
    model.script(*[say("All done: 13 of them, A-3.")] * 20)
    idle = await evals.run([], evals.variants(chat.options))
    assert [trial.passed for trial in idle.trials] == [False] * 10
    assert chat.engine.conversations.list() == []
