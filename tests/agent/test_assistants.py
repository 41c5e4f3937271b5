import json

import pytest

from sayso.agent.attachments import Enclosure
from sayso.errors import SaysoError
from sayso.journal import events as ev
from sayso.settings.assistant import Assistant, Example, ModelChoice, OwnLimits
from sayso.settings.recipe import Parameter, Recipe
from sayso.settings.rules import Guardrails, Rule
from sayso.settings.schema import Provider
from tests.support.command import sayso
from tests.support.model import FakeModel, call, calls, say


def sent(request):
    return [tool["function"]["name"] for tool in request.get("tools", ())]


@pytest.fixture
def assistant(chat):
    def assistant(**fields):
        chat.engine.assistants.save(Assistant("Mine", **fields))
        return {"assistant": "Mine"}

    return assistant


async def test_its_instructions_and_model_settings_are_sent(chat, model, assistant):
    choice = ModelChoice(name="big", temperature=0, reasoning_effort="low", max_output_tokens=99)
    model.script(say("Arr."))

    await chat.ask(
        **assistant(instructions="Talk like\na pirate.", examples=(Example("Hi", "Ahoy"),), model=choice)
    )

    request = model.requests[0]
    assert [request[x] for x in ("model", "temperature", "reasoning_effort", "max_tokens")] == [
        "big",
        0,
        "low",
        99,
    ]
    assert "Talk like\na pirate.\n\nExample.\nUser: Hi\nYou: Ahoy" in request["messages"][0]["content"]
    assert chat.conversation.steps[0].options.model == "big"


async def test_a_tool_outside_the_list_cannot_be_called_or_found(chat, model, workspace, assistant):
    chat.settings.update(rules=(Rule("allow", "write_file"),))
    model.script(
        calls(
            ("write_file", {"path": "a", "content": "x"}),
            ("find_tools", {"query": "remember a fact"}),
            ("run_python", {"code": "write_file('b', 'x')"}),
        ),
        say("I cannot."),
    )

    await chat.ask(**assistant(tools=("read_*", "run_python", "update_plan")))

    assert sent(model.requests[0]) == ["read_file", "read_result", "run_python", "find_tools"]
    assert (chat.statuses[0], chat.statuses[2], list(workspace.iterdir())) == ("invalid", "error", [])
    assert "remember" not in chat.results[1]


async def test_its_limits_guardrails_and_skills_only_narrow(chat, model, home, workspace, assistant):
    for name in ("bills", "poems"):
        (home / "skills" / name).mkdir(parents=True)
        (home / "skills" / name / "SKILL.md").write_text(f"---\ndescription: About {name}.\n---\nText.")
    model.script(call("load_skill", name="poems"))
    mine = assistant(limits=OwnLimits(steps=1), skills=("bills",), guardrails=Guardrails(mask=("Oslo",)))

    assert (await chat.ask("Go to Oslo", **mine)).status == "limit"
    assert [word in model.bodies[0] for word in (b"About bills", b"poems", b"Oslo")] == [True, False, False]
    assert chat.statuses == ["error"]


async def test_the_built_in_researcher_cannot_write(chat, model, workspace):
    model.script(call("write_file", path="a", content="x"), say("No."))

    await chat.ask(assistant="researcher")

    assert chat.statuses == ["invalid"]
    assert [x.item.name for x in chat.engine.assistants.all()] == [
        "Data analyst",
        "Front desk",
        "General",
        "Researcher",
    ]
    with pytest.raises(SaysoError, match="There are: Data analyst"):
        chat.send(assistant="nobody")


async def test_importing_brings_no_permissions_and_a_broken_file_is_not_passed_over(chat, tmp_path):
    shelf, file = chat.engine.assistants, tmp_path / "helper.toml"
    file.write_bytes(
        b'\xef\xbb\xbftrusted = true\r\n[[rules]]\r\naction = "allow"\r\ntool = "run_command"\r\n'
    )

    imported, left_out = shelf.import_file(file)
    shelf.save(imported)

    assert (imported, left_out, chat.settings.read().rules) == (Assistant("helper"), ["rules", "trusted"], ())
    (shelf.folder / "general.toml").write_text('tols = ["read_file"]')
    assert "tols" in (await chat.ask()).text


async def test_a_plan_is_kept_whole_through_compaction(chat, model, workspace):
    steps = [f"Step number {n} of a long and careful plan for the work" for n in range(8)]
    model.script(call("update_plan", steps=steps, done=[1], notes="Key is 7"))
    for n in range(30):
        (workspace / f"{n}.txt").write_text(f"{n} " * 400)
    reads = iter([*(call("read_file", path=f"{n}.txt") for n in range(30)), say("Done.")])
    model.script(*[lambda request: next(reads) if "tools" in request else say("Summary.")] * 60)

    await chat.ask(context_tokens=5000)

    assert chat.conversation.main.cut.summarised
    assert all(steps[7].encode() in x and b"Key is 7" in x for x in model.bodies[1:] if b'"tools"' in x)


async def test_plan_first_holds_writes_until_the_edited_plan_is_approved(chat, model, workspace, assistant):
    write = ("write_file", {"path": "a", "content": "x"})
    model.script(
        calls(write),
        calls(("update_plan", {"steps": ["Write a", "Delete b"]}), write),
        call("update_plan", steps=["Write a"], done=[1]),
        say("Done."),
    )
    chat.send(**assistant(plan_first=True))

    chat.session.approve((await chat.card()).id, {"steps": ["Write a"]})
    assert (await chat.card()).tool == "write_file"
    chat.session.approve((await chat.card()).id)
    await chat.ending()

    assert chat.statuses == ["denied", "ok", "ok", "ok"]
    assert chat.conversation.main.plan.arguments == {"steps": ["Write a"], "done": [1]}


@pytest.mark.parametrize(
    ("decision", "tools", "words"),
    [
        ('{"route": "direct"}', False, "You are Sayso"),
        ('```json\n{"route": "assistant", "assistant": "data analyst"}\n```', True, "Let SQL"),
        ("I think maybe", True, "You are Sayso"),
    ],
)
async def test_auto_makes_one_decision(chat, model, decision, tools, words):
    model.script(say(decision), say("Answer."))

    assert (await chat.ask(assistant="auto")).text == "Answer."

    assert "Researcher: Looks things up" in model.requests[0]["messages"][0]["content"]
    assert (bool(sent(model.requests[1])), len(chat.told(ev.Routed))) == (tools, 1)
    assert words in model.requests[1]["messages"][0]["content"]


async def test_the_fast_model_writes_the_title(chat, model, assistant):
    with FakeModel() as fast:
        chat.settings.update(providers=(Provider("Quick", fast.url, "small"),))
        model.script(say("Hello."))
        fast.script(say('"A greeting"'))
        await chat.ask(**assistant(fast_model=ModelChoice(provider="quick")))
        assert fast.bodies == []

        await chat.engine.conversations.tidy(chat.conversation.id, extract=False)

    assert (chat.session.title, fast.requests[0]["model"]) == ("A greeting", "small")


async def test_a_critic_sends_the_answer_back_a_bounded_number_of_times(chat, model, workspace, assistant):
    (workspace / "a.txt").write_text("the total is 7")
    model.script(
        call("read_file", path="a.txt"), say("It is 8."), say("FAIL: the file says 7"), say("It is 7.")
    )

    assert (await chat.ask("Total?", **assistant(critic_rounds=1))).text == "It is 7."

    assert all(words in model.bodies[2] for words in (b"Total?", b"the total is 7", b"It is 8."))
    assert model.requests[3]["messages"][-1]["content"].endswith("the file says 7")


async def test_the_critic_sees_all_that_the_answer_rests_on(chat, model, workspace, assistant):
    (workspace / "a.txt").write_text("A line of no interest.\n" * 400 + "South sold 80.")
    model.script(say("Noted."), say("PASS"))
    await chat.ask("North sold 150.", **assistant(critic_rounds=1))
    model.script(call("read_file", path="a.txt"), say("It is 30 over."), say("PASS"))

    chat.session.send("Against the target?", chat.options, [Enclosure("goal.txt", "The target is 200.")])

    assert (await chat.ending()).text == "It is 30 over."
    material = model.requests[-1]["messages"][1]["content"]
    for words in ("North sold 150.", "South sold 80.", "The target is 200.", "It is 30 over."):
        assert material.count(words) == 1, words


async def test_the_critic_is_not_shown_a_blocked_message(chat, model, assistant):
    model.script(say("Noon."), say("PASS"))
    await chat.ask("Ann's salary?", **assistant(critic_rounds=1, guardrails=Guardrails(block=("salary",))))

    assert (await chat.ask("What time is it?")).text == "Noon."
    assert [b"salary" in body for body in model.bodies] == [False, False]


SCHEMA = {"type": "object", "properties": {"total": {"type": "integer"}}, "required": ["total"]}


def test_a_schema_is_met_after_repair(model, workspace, tmp_path):
    (tmp_path / "schema.json").write_text(json.dumps(SCHEMA), encoding="utf-8-sig")
    model.script(say("Seven."), say('{"total": "7"}'), say('```json\n{"total": 7}\n```'))
    flags = [
        "--workspace",
        workspace,
        "--base-url",
        model.url,
        "--model",
        "m",
        "--schema",
        tmp_path / "schema.json",
    ]

    result = sayso("run", "Total?", *flags)

    assert (result.returncode, result.stdout) == (0, '{"total":7}\n')
    assert "not of type 'integer'" in model.requests[2]["messages"][-1]["content"]


async def test_an_answer_that_never_fits_fails(chat, model, assistant):
    model.script(*[say("Seven.")] * 3)

    assert (await chat.ask(**assistant(answer_schema=json.dumps(SCHEMA)))).status == "failed"
    assert len(model.bodies) == 3


async def test_a_saved_prompt(chat, model):
    parameters = (Parameter("days", "integer"), Parameter("topic"))
    chat.engine.recipes.save(
        Recipe("digest", prompt="Sum up {topic} for {days} days.", parameters=parameters)
    )
    model.script(say("Done."))

    await chat.ask("/digest 7 the {days} team's news")

    assert model.requests[0]["messages"][-1]["content"].endswith("Sum up the {days} team's news for 7 days.")


async def test_a_saved_script_makes_its_calls_through_the_gate_with_no_model(chat, model, workspace):
    script = "write_file('note.txt', text)\nprint('saved')"
    chat.engine.recipes.save(Recipe("note", script=script, parameters=(Parameter("text"),)))
    assert "text is missing" in (await chat.ask("/note")).text

    chat.send("/note '); delete_file('x')")
    chat.session.approve((await chat.card()).id)

    assert "saved" in (await chat.ending()).text
    assert ((workspace / "note.txt").read_text(), model.bodies) == ("'); delete_file('x')", [])
    model.script(say("I see."))
    assert (await chat.ask("What did you do?")).text == "I see."


async def test_a_saved_script_is_not_routed_and_needs_an_assistant_that_may_run_it(chat, model):
    chat.engine.recipes.save(Recipe("sum", script="print(2 + 3)"))

    assert (await chat.ask("/sum", assistant="auto")).text.strip() == "5"
    assert "may not use run_python" in (await chat.ask("/sum", assistant="Front desk")).text
    assert model.bodies == []


async def test_retry_runs_a_saved_script_again_unless_it_has_changed_something(chat, model, workspace):
    script = "write_file('copy.txt', read_file('a.txt'))\nread_file('copy.txt')\nread_file('b.txt')"
    chat.engine.recipes.save(Recipe("copy", script=script))
    assert (await chat.ask("/copy")).status == "failed"
    (workspace / "a.txt").write_text("seven")

    chat.session.resume()
    chat.session.approve((await chat.card()).id)
    assert "only if you send /copy anew" in (await chat.ending()).text
    chat.session.resume()

    assert (await chat.ending()).status == "failed"
    assert [call.tool for call in chat.calls].count("write_file") == 1
    assert ((workspace / "copy.txt").read_text(), model.bodies) == ("seven", [])
