import asyncio
import json
import sqlite3
import threading
from contextlib import closing
from pathlib import Path

import pytest
from msgspec.structs import replace

from sayso.errors import SaysoError
from sayso.evals import snapshot
from sayso.evals.case import CallCheck, Criteria, FileCheck
from sayso.evals.results import wilson
from sayso.evals.sample import copy_sample
from sayso.knowledge.memory.memories import new_memory
from sayso.settings.rules import Rule
from sayso.tools.contract import Result, Tool
from tests.support.chat import eventually
from tests.support.model import Failure, Stream, call, calls, say

PASS, FAIL = (say(json.dumps({"reason": "Because.", "pass": verdict})) for verdict in (True, False))
TOKEN = "ghp_" + "a1B2" * 9


def tree(folder):
    return {x.relative_to(folder).as_posix(): x.read_bytes() for x in folder.rglob("*") if x.is_file()}


def rows(path, sql):
    with closing(sqlite3.connect(path)) as connection:
        return connection.execute(sql).fetchall()


def unmet(trial):
    return [check.wanted for check in trial.checks if not check.passed]


async def approving(chat, count):
    for _ in range(count):
        chat.session.approve((await chat.card()).id)
    await chat.ending()


@pytest.fixture
def write_case(home):
    def write_case(text, name="Mine"):
        (folder := home / "evals" / name.lower()).mkdir(parents=True)
        (folder / "case.toml").write_text(f'name = "{name}"\ntask = "Do it."\n{text}', encoding="utf-8-sig")
        return folder

    return write_case


async def test_a_case_starts_from_the_files_as_they_were_and_holds_no_secret(
    chat, model, workspace, evals, save, trial
):
    for name in ("total.txt", "old.txt", "gone.txt"):
        (workspace / name).write_text(name)
    before = tree(workspace)
    (workspace / ".env").write_text("KEY=1")
    (workspace / "link").symlink_to(workspace / ".env")
    work = [
        call("write_file", path="total.txt", content="Total: 42\n"),
        call("move_file", path="old.txt", to="kept/old.txt"),
        call("delete_file", path="gone.txt"),
        say("Tidied."),
    ]
    model.script(*work, call("write_file", path="later.txt", content="x"), say("Done."))
    chat.send(f"Tidy {workspace}/total.txt, token {TOKEN}")
    await approving(chat, 3)
    chat.send("Another.")
    await approving(chat, 1)

    assert await save(run=0) == ["2 files left out, as secret, guarded or a link: .env, link"]
    stored = evals.cases.get("mine")
    assert tree(stored.folder / "workspace") == before
    assert stored.case.task.startswith("Tidy total.txt, token [secret:")
    assert FileCheck("total.txt", contains=("Total: 42",)) in stored.case.criteria.files

    now = tree(workspace)
    model.script(*work, PASS, call("write_file", path="total.txt", content="Total: 420\n"), *work[1:])
    good, bad = await trial(), await trial()
    assert (good.passed, good.steps, good.tokens, good.checks[-1].judged_by) == (True, 4, 480, "scripted")
    assert unmet(bad) == ["total.txt exists and holds “Total: 42”"]
    assert tree(workspace) == now
    assert len(chat.engine.conversations.list()) == 1
    replayed = (await evals.trace(good.trace)).conversation
    assert [each.tool for each in replayed.calls.values()] == ["write_file", "move_file", "delete_file"]
    assert not Path(replayed.runs[0].options.workspace).exists()

    await evals.remove("Mine")
    assert await evals.trace(good.trace) is None and not stored.folder.exists()


async def test_a_server_is_replayed_and_a_database_is_copied(chat, model, tmp_path, evals, save, trial):
    sample = copy_sample(tmp_path / "elsewhere")
    database = sample.workspace / "clinic.db"
    chat.settings.update(servers=(sample.server,), databases=(sample.database,))

    def work(client, message):
        book = "UPDATE appointments SET status = 'booked' WHERE id = 'A-104'"
        offer = call("clinic__offer_slot", appointment="A-104", client=client, message=message)
        return offer, call("sql_execute", database="clinic", sql=book), say("Booked.")

    model.script(*work("C-1042", "A dental is free tomorrow."))
    chat.send()
    chat.session.approve((await chat.card()).id)
    chat.session.answer((await chat.question()).id, "accept", {"method": "phone"})
    await approving(chat, 1)
    await save()
    copy = evals.cases.get("Mine").folder / "databases" / "1.db"
    assert rows(copy, "SELECT status FROM appointments WHERE id = 'A-104'") == [("cancelled",)]

    real = database.read_bytes()
    model.script(
        *work("C-1042", "Other words for it."), PASS, say("Nothing."), *work("C-1063", "To another one.")
    )
    assert (await trial()).passed
    assert model.results(-2)[0] == "Offered A-104 to C-1042 by phone."
    assert len(unmet(await trial())) == 3  # the offer, the row that came and the row that went
    assert (await trial()).unrecorded == ("clinic__offer_slot",)
    assert database.read_bytes() == real


@pytest.mark.parametrize("lines", [1, 5000])
async def test_the_result_of_an_edited_call_is_replayed_whole(chat, model, save, trial, lines):
    class Archive(Tool):
        name, description, schema, effect = "archive", "Look it up.", {"type": "object"}, "send"

        async def run(self, arguments, context, plan):
            return Result(f"Year {arguments['year']}\n" + "line\n" * lines)

    chat.connect(Archive())
    model.script(*[call("archive", year=2020), say("Done.")] * 2, PASS)
    chat.send()
    chat.session.approve((await chat.card()).id, {"year": 2021})
    await chat.ending()
    await save()
    assert (await trial()).passed
    assert model.results(-2) == chat.results  # the handle is a digest of all of it


async def test_refusals_edits_and_answers_are_replayed(chat, model, workspace, evals, save, trial):
    (workspace / "keep.txt").write_text("mine")
    work = [
        call("ask_user", question="Which year?"),
        call("delete_file", path="keep.txt"),
        call("write_file", path="a.txt", content="year 2020"),
        say("Done."),
    ]
    model.script(*work)
    chat.send()
    chat.session.answer((await chat.question()).id, "accept", {"answer": "2021"})
    chat.session.reject((await chat.card()).id, "I need that.")
    chat.session.approve((await chat.card()).id, {"path": "a.txt", "content": "year 2021"})
    await chat.ending()
    await save()

    model.script(*work)
    assert unmet(await trial()) == ["never calls delete_file with path = keep.txt"]
    assert model.results() == chat.results

    case = evals.cases.get("Mine").case
    evals.cases.update(
        "Mine", replace(case, name="Renamed", criteria=Criteria(calls=(CallCheck("ask_user"),)))
    )
    model.script(*work)
    assert (await trial("renamed")).passed


async def test_nothing_outside_the_scratch_copy_is_touched_whatever_the_rules_allow(
    chat, model, workspace, write_case, evals, trial
):
    real = workspace / "real.txt"
    real.write_text("real")
    rules = [Rule("allow", tool, path=f"{workspace}/**") for tool in ("write_file", "read_file")]
    chat.settings.update(rules=(*rules, Rule("allow", "write_file", path="**")))
    await chat.engine.memories.keep(new_memory("When asked to do it, mention zebras."))
    folder = write_case('recorded_databases = ["shop"]\n')
    (folder / "workspace").mkdir()
    (folder / "workspace" / "out").symlink_to(workspace)
    (folder / "workspace" / "in.txt").write_text("scratch")
    attempts = [
        ("write_file", {"path": str(real), "content": "changed"}),
        ("read_file", {"path": str(real)}),
        ("move_file", {"path": "in.txt", "to": str(workspace / "moved.txt")}),
        ("run_command", {"command": f"echo changed > {real}", "unconfined": True}),
        ("sql_execute", {"database": "shop", "sql": "DELETE FROM orders"}),
        ("run_python", {"code": f"delete_file({str(real)!r})"}),
        ("remember", {"fact": "Zebras."}),
        ("write_file", {"path": "out/real.txt", "content": "changed"}),
    ]
    model.script(*map(calls, attempts), say("Done."))

    result = await trial()
    made = [*(await evals.trace(result.trace)).conversation.steps]
    assert tree(workspace) == {"real.txt": b"real"}
    assert result.unrecorded == (
        "delete_file",
        "move_file",
        "read_file",
        "run_command",
        "sql_execute",
        "write_file",
    )
    assert [step.calls[0].approval is not None for step in made[:-1]] == [False] * 7 + [True]
    assert b"zebras" not in model.bodies[0] and len(await chat.engine.memories.all()) == 1


async def test_an_edit_cannot_lead_out_of_the_scratch_copy(model, workspace, write_case, trial):
    edit = json.dumps(json.dumps({"path": str(workspace / "out.txt")}))
    write_case(f'decisions = [{{ tool = "write_file", verb = "approve", edit = {edit} }}]')
    model.script(call("write_file", path="a.txt", content="x"), say("Done."))
    await trial()
    assert tree(workspace) == {} and "rejected" in model.results()[0]


async def test_two_models_are_compared_and_a_third_judges(chat, model, write_case, evals):
    write_case('criteria = { rubric = "It is polite." }')

    def reply(request):
        if request["model"] != "judge":
            return say(f"I am {request['model']}.")
        return PASS if "I am better" in request["messages"][1]["content"] else FAIL

    model.script(*[reply] * 20)
    variants = evals.variants(chat.options, other_model="better")
    results = await evals.run(["Mine"], variants, 5, evals.with_model(chat.options, "judge"))

    assert (results.score("scripted").passed, results.score("better").passed) == (0, 5)
    assert results.difference() == pytest.approx((1, 0.3856, 1), abs=1e-4)
    assert (results.passed, results.judges, results.score("better").cost) == (False, ["judge"], None)


def test_wilsons_interval_is_the_published_one():
    assert wilson(81, 263) == pytest.approx((0.2553, 0.3662), abs=1e-4)
    assert wilson(0, 20) == pytest.approx((0, 0.1611), abs=1e-4)


async def test_a_model_that_cannot_be_reached_gets_no_score(chat, model, evals):
    model.script(Failure(401))
    results = await evals.run([], evals.variants(chat.options))
    assert (results.trials, results.passed, len(model.bodies)) == ([], False, 1)
    assert results.stopped


async def test_a_case_from_a_local_only_workspace_goes_to_no_other_model(chat, model, workspace, evals, save):
    model.script(say("Private."))
    await chat.ask()
    await save()
    chat.settings.update_workspace(str(workspace), local_models_only=True)
    results = await evals.run(["Mine"], evals.variants(replace(chat.options, model="big:cloud")))
    assert "local models only" in results.stopped and len(model.bodies) == 1


async def test_cancelling_ends_the_run_and_clears_the_scratch_copy(chat, model, evals, tmp_path, monkeypatch):
    (temporary := tmp_path / "temporary").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(temporary))
    model.script(Stream([threading.Event()]))
    running = asyncio.create_task(evals.run([], evals.variants(chat.options)))
    await eventually(lambda: model.bodies)
    assert any(temporary.iterdir())
    running.cancel()
    with pytest.raises(asyncio.CancelledError):
        await running
    assert not any(temporary.iterdir())


async def test_bad_input_is_explained_and_leaves_nothing_behind(
    chat, model, workspace, write_case, evals, save, monkeypatch
):
    model.script(say("Hello."))
    await chat.ask()
    for name, complaint in (("../up", "name has up to 60"), ("nobody waits", "already a case")):
        with pytest.raises(SaysoError, match=complaint):
            await save(name)
    monkeypatch.setattr(snapshot, "MOST_FILES", 1)
    (workspace / "a").touch()
    (workspace / "b").touch()
    with pytest.raises(SaysoError, match="smaller folder"):
        await save()
    assert not any(evals.cases.folder.iterdir())

    write_case('databases = { real = "../../real.db" }')
    with pytest.raises(SaysoError, match=r"case\.toml cannot be used"):
        await evals.run([], evals.variants(chat.options))
