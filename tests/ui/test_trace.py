import json
import threading

from PySide6.QtWidgets import QFileDialog

from sayso.settings.schema import Provider
from sayso.trace.spans import Span
from sayso.ui.trace.rows import TimeScale
from tests.support.model import Failure, FakeModel, Stream, call, calls, chunk, say


def rows(sayso):
    waterfall = sayso.find("Steps and calls")
    return [waterfall.describe(row).split(" · ")[0] for row in waterfall.items]


def see_rows(sayso, *expected):
    sayso.until(lambda: rows(sayso) == [*expected])


def choose(sayso, words):
    sayso.click_row(sayso.find("Steps and calls"), words)


def read_a_file(sayso, model, workspace):
    (workspace / "a.txt").write_text("seven")
    model.script(call("read_file", path="a.txt"), say("It is seven."))
    sayso.send("What is in a.txt?")
    sayso.see("It is seven.")
    see_rows(sayso, "You: What is in a.txt?", "Step 1", "read_file", "Step 2")


def test_sub_agents_retries_and_waits_show_and_can_be_searched_and_filtered(sayso, model, workspace):
    (workspace / "a.txt").write_text("A Heron")
    reads = calls(("read_file", {"path": "a.txt"}), ("read_file", {"path": "gone.txt"}))
    model.script(
        Failure(503, headers={"Retry-After": "0"}), call("delegate", task="Look", assistant="Researcher")
    )
    model.script(reads, say("A bird."), call("write_file", path="b.txt", content="x"), say("Done."))
    sayso.send("Go")
    sayso.click("Approve")
    inner = ("Step 2", "read_file", "read_file", "Step 3")
    see_rows(
        sayso,
        "You: Go",
        "Step 1",
        "retry",
        "delegate",
        *inner,
        "Step 4",
        "waited for you",
        "write_file",
        "Step 5",
    )
    assert sayso.traced("Step 3", 1).encode() == model.bodies[3]
    assert "approved at" in sayso.traced("write_file", 0)

    sayso.pick("Show in the trace", "Failures")
    see_rows(sayso, "retry", "read_file")
    sayso.see("2 of 12")
    assert "gone.txt" in sayso.traced("read_file", 2)
    sayso.pick("Show in the trace", "Sub-agents")
    see_rows(sayso, "delegate", *inner)
    sayso.fill("Search the trace", "heron READ")
    see_rows(sayso, "read_file")
    assert sayso.traced("read_file", 1) == '{"path": "a.txt"}'
    sayso.fill("Search the trace", "pelican")
    sayso.see("Nothing matches")


def test_what_it_saw_opens_each_part_and_what_changed(start, model, workspace):
    sayso = start(context_tokens=32_768)
    usage = {"prompt_tokens": 2000, "completion_tokens": 9, "prompt_tokens_details": {"cached_tokens": 1500}}
    (workspace / "a.txt").write_text("<b>seven</b>\u202e")
    answer = Stream([chunk(content="Seven."), chunk("stop"), {"choices": [], "usage": usage}])
    model.script(call("read_file", path="a.txt"), answer)
    sayso.send("What is in a.txt?")
    sayso.see("2,000 of 32,768 tokens · 75% cached · first")
    sayso.see("Cost\nUnknown")
    sayso.see(f"Tools ({len(model.requests[1]['tools'])})")
    sayso.see("Since step 1: 2 parts added")

    sayso.click("Open: Instructions")
    assert sayso.find("Text of the part").toPlainText() == model.requests[1]["messages"][0]["content"]
    sayso.click("Close")
    sayso.click("Show what changed")
    assert [part.label for part in sayso.find("Parts").items] == ["Call of read_file", "Result of read_file"]
    sayso.click_row(sayso.find("Parts"), "Result of read_file, New")
    assert "<b>seven</b><U+202E>" in sayso.find("Text of the part").toPlainText()


def test_a_compaction_and_its_side_request_have_rows(start, model, workspace):
    def reply(request):
        if "tools" not in request:
            summarised.set()
            return say("I read some files.")
        name = f"{len(model.bodies)}.txt"
        (workspace / name).write_text(f"words {name} " * 200)
        return (
            say("Done.") if summarised.is_set() else calls(("read_file", {"path": name}), text="Hm. " * 300)
        )

    summarised, sayso = threading.Event(), start(context_tokens=4000)
    model.script(*[reply] * 40)
    sayso.send("Read on")
    sayso.see("Done.")
    sayso.see("dropped")
    sayso.pick("Show in the trace", "Side requests")
    sayso.until(lambda: len(rows(sayso)) == 1)
    assert sayso.traced("", 2) == "I read some files."
    sayso.pick("Show in the trace", "Compactions")
    assert sayso.traced("compacted", 0).count("tokens") >= 2
    assert not sayso.find("Branch from here").isEnabled()


def test_the_chosen_row_stays_while_the_run_goes_on(sayso, model, workspace):
    go_on, last = threading.Event(), call("list_files", path=".")
    last.parts.insert(0, go_on)
    model.script(call("current_time"), last, say("Done."))
    sayso.send("Go")
    see_rows(sayso, "You: Go", "Step 1", "current_time", "Step 2")
    choose(sayso, "current_time")
    go_on.set()
    sayso.until(lambda: "Step 3" in rows(sayso))
    assert sayso.find("Steps and calls").current.label == "current_time"


def test_a_night_of_waiting_leaves_room_for_the_work():
    times = [("model", 0, 4), ("wait", 4, 30_000), ("model", 30_000, 30_002)]
    scale = TimeScale([Span(kind, "", 0, began, ended, None) for kind, began, ended in times])
    assert [scale.place(moment) for moment in (0, 4, 30_000, 30_002)] == [0, 0.4, 0.8, 1]


def test_exports_are_written_in_each_format(sayso, model, workspace, tmp_path):
    read_a_file(sayso, model, workspace)
    for entry, name in (("JSON", "t.json"), ("Markdown", "t.md"), ("One HTML", "t.html")):
        sayso.pick("Export the trace", entry)
        dialog = sayso.until(lambda: sayso.widgets(QFileDialog))[0]
        dialog.fileSelected.emit(str(tmp_path / name))
        dialog.reject()
        sayso.see(f"Saved as {name}")
        assert "It is seven." in (tmp_path / name).read_text(encoding="utf-8")
    assert len(json.loads((tmp_path / "t.json").read_bytes())["steps"]) == 2


def test_a_branch_with_another_result_is_compared_live_and_outlives_its_origin(sayso, model, workspace):
    read_a_file(sayso, model, workspace)
    origin = sayso.engine.conversations.list()[0].id
    model.script(call("write_file", path="b.txt", content="8"), say("It is eight."))
    choose(sayso, "read_file")
    sayso.click("Branch from here")
    sayso.fill("The tool's result", "eight")
    sayso.click("Run the branch")
    sayso.click("Compare")
    sayso.see("Branch · waiting for you")
    assert model.results() == ["eight"] and not (workspace / "b.txt").exists()

    sayso.click("Approve")
    sayso.see("Branch · answered")
    totals = sayso.find("Totals since they parted")
    assert [row[:6] for row in totals.rows] == [
        ("Original", "scripted", "1", "0", "120", "cost unknown"),
        ("Branch", "scripted", "2", "1", "240", "cost unknown"),
    ]
    sides = [sayso.find(f"In the {side}").toPlainText() for side in ("original", "branch")]
    assert sides == ["It is seven.", "It is eight."]

    sayso.conversations.deleted.emit(origin)
    sayso.see("The original has been deleted")
    assert [row[0] for row in totals.rows] == ["Branch"]


def test_a_message_is_changed_and_an_empty_one_is_refused(sayso, model, workspace):
    read_a_file(sayso, model, workspace)
    model.script(say("Hello."))
    choose(sayso, "You:")
    sayso.click("Branch from here")
    sayso.fill("Your message", " ")
    sayso.click("Run the branch")
    sayso.see("The message is empty.")
    sayso.fill("Your message", "Say hello")
    sayso.click("Run the branch")
    sayso.see("Hello.")
    assert [message["content"] for message in model.requests[-1]["messages"][1:]] == ["Say hello"]
    assert len(sayso.engine.conversations.list()) == 2


def test_a_step_is_asked_of_another_model(sayso, model, workspace):
    read_a_file(sayso, model, workspace)
    with FakeModel() as other:
        other.script(say("Sept."))
        sayso.settings.update(providers=(Provider("Other", other.url, "small"),))
        sayso.click("Branch from here")
        sayso.see("Branch from step 2")
        sayso.find("Branch: provider").setCurrentText("Other")
        sayso.fill("Branch: model", "large")
        sayso.click("Run the branch")
        sayso.see("Sept.")
        assert (other.requests[0]["model"], other.results(0)) == ("large", model.results(1))
