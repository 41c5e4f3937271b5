"""Routing, plans, delegation, the critic, schemas, recipes and telemetry, from the message box on."""

import json

from sayso.settings.assistant import Assistant, ModelChoice
from sayso.trace.spans import run_spans
from tests.support.collector import Collector
from tests.support.model import call, calls, say


def test_auto_asks_the_fast_model_and_hands_over(sayso, model):
    sayso.engine.assistants.save(Assistant("General", fast_model=ModelChoice(name="small")))
    model.script(say('{"route": "assistant", "assistant": "Data analyst"}'), say("Three orders."))
    sayso.pick("Assistant", "Auto")
    sayso.send("How many orders are there?")
    sayso.see("Auto chose to hand this to Data analyst")
    sayso.see("Three orders.")
    assert [request["model"] for request in model.requests] == ["small", "scripted"]
    assert "Let SQL or a script do all arithmetic" in model.requests[1]["messages"][0]["content"]


def test_a_write_waits_for_the_plan_and_then_still_asks(sayso, model, workspace):
    sayso.engine.assistants.save(Assistant("Careful", plan_first=True))
    write = call("write_file", path="a.txt", content="x")
    model.script(write, call("update_plan", steps=["Write a.txt"]), write, say("Written."))
    sayso.pick("Assistant", "Careful")
    sayso.send("Write it")
    sayso.see("Follow this plan?")
    assert "get a plan approved with update_plan, then call this again" in model.results()[0]
    sayso.click("Approve")
    sayso.see("Create a.txt?")
    assert not (workspace / "a.txt").exists()
    sayso.click("Approve")
    sayso.see("Written.")
    assert (workspace / "a.txt").read_text() == "x"


def test_two_sub_agents_wait_through_a_restart_and_only_their_answers_return(start, model, workspace):
    replies = {
        "Sum": [
            call("read_file", path="gone.csv"),
            call("write_file", path="sum.txt", content="230"),
            say("230"),
        ],
        "Find": [call("ask_user", question="Before tax?"), say("200")],
    }
    tasks = {"Sum": "Data analyst", "Find": "Researcher"}
    model.script(calls(*(("delegate", {"task": task, "assistant": name}) for task, name in tasks.items())))
    model.script(*[lambda request: replies[request["messages"][1]["content"]].pop(0)] * 5, say("30 over."))
    sayso = start()
    sayso.send("Compare sales with the target")
    sayso.see("Researcher asks")
    sayso.see("Create sum.txt?")
    sayso.close()

    sayso = start()
    sayso.open("Compare sales")
    sayso.see("Researcher asks")
    sayso.click("Decline")
    sayso.click("Approve")
    sayso.see("30 over.")
    assert (model.results(), (workspace / "sum.txt").read_text()) == (["230", "200"], "230")
    assert b"gone.csv" not in model.bodies[-1]
    run = sayso.engine.conversations.open(sayso.engine.conversations.list()[0].id).conversation.last_run
    delegations = [span for span in run_spans(run) if span.label == "delegate"]
    assert [x.start <= x.call.subrun.steps[0].started.at for x in delegations] == [True, True]


def test_an_answer_is_repaired_to_its_schema_and_corrected_by_the_critic(sayso, model):
    schema = {"type": "object", "properties": {"total": {"type": "integer"}}, "required": ["total"]}
    sayso.engine.assistants.save(Assistant("Strict", critic_rounds=1, answer_schema=json.dumps(schema)))
    model.script(say("Eight."), say('{"total": 8}'), say("FAIL: 3 and 4 make 7"), say('{"total": 7}'))
    sayso.pick("Assistant", "Strict")
    sayso.send("What do 3 and 4 make?")
    sayso.find("Regenerate")
    sayso.see("The answer did not fit the schema")
    sayso.see('"total": 7')
    sayso.click("The critic sent the answer back")
    sayso.see("3 and 4 make 7")
    assert sayso.traced("critic", 2) == "FAIL: 3 and 4 make 7"


def test_a_collector_from_the_settings_gets_the_next_run_without_its_text(sayso, model):
    model.script(call("current_time"), say("Noon."))
    with Collector() as collector:
        sayso.settings_tab("OpenTelemetry")
        sayso.fill("Collector's address", collector.url)
        sayso.click("Save the collector")
        sayso.see("Each run's trace goes there")
        sayso.click("Back to the conversation")
        sayso.send("What time is it?")
        sayso.until(lambda: len(collector.spans) == 4)
    kinds = sorted(span.name.split()[0] for span in collector.spans)
    assert kinds == ["chat", "chat", "execute_tool", "invoke_agent"]
    assert all(b"What time" not in body for _, _, body in collector.requests)


def test_a_script_that_worked_is_saved_and_run_with_no_model(sayso, model, workspace):
    model.script(call("run_python", code="print(6 * 7)"), say("It is 42."))
    sayso.send("Work it out")
    sayso.see("It is 42.")
    sayso.click(next(x.accessibleName() for x in sayso.widgets() if "Ran a script" in x.accessibleName()))
    sayso.click("Save script as recipe")
    sayso.fill("Name", "times")
    sayso.fill("Script", "write_file('product.txt', str(6 * factor))")
    sayso.click("Add a parameter")
    sayso.fill("Parameter name", "factor")
    sayso.choose("Parameter type", "Integer")
    sayso.click("Save recipe")
    sayso.until(sayso.engine.recipes.all)

    sayso.send("/times 9")
    sayso.click("Approve")
    sayso.see("You approved")
    sayso.find("Send")
    assert ((workspace / "product.txt").read_text(), len(model.bodies)) == ("54", 2)
