"""Everyone named here is made up."""

import json

import pytest

from sayso.journal import events as ev
from sayso.knowledge.memory.links import contradicts
from sayso.knowledge.memory.memories import new_memory
from sayso.settings.assistant import Assistant
from sayso.settings.rules import Rule
from tests.support.command import sayso
from tests.support.model import call, say


@pytest.fixture
def memories(chat):
    return chat.engine.memories


@pytest.fixture
def recalled(chat, model):
    """The memories that a new conversation is given for a message."""

    async def recalled(message, **options):
        chat.start_another()
        model.script(say("Noted."))
        await chat.ask(message, **options)
        texts = [reference.text for note in chat.told(ev.NoteAdded) for reference in note.references]
        assert all(text in model.requests[-1]["messages"][-1]["content"] for text in texts)
        return texts

    return recalled


async def test_remember_only_proposes_whatever_the_rules_say(chat, model, memories, recalled):
    chat.settings.update(rules=(Rule("allow", "remember"),))
    model.script(call("remember", fact="Invoices go out on Mondays"), say("OK."))
    chat.send("Remember when invoices go out")
    card = await chat.card()
    assert (await memories.all(), card.approval.offers) == ([], ())
    assert "remember" in [tool["function"]["name"] for tool in model.requests[0]["tools"]]

    chat.session.approve(card.id, {"fact": "Invoices go out on Fridays"})
    await chat.ending()

    assert (await memories.all())[0].conversation == chat.conversation.id
    assert await recalled("When do invoices go out?") == ["Invoices go out on Fridays"]
    assert await recalled("Write a poem about snow") == []
    assert await recalled("When do invoices go out?", memory=False) == []
    assert "remember" not in model.bodies[-1].decode()


async def test_scopes_are_filtered_before_ranking(memories, recalled, workspace):
    for n in range(30):
        await memories.keep(new_memory(f"Invoice template {n} for invoices", "workspace:/elsewhere"))
    await memories.keep(new_memory("The invoice template lives in the blue folder", f"workspace:{workspace}"))
    await memories.keep(new_memory("Cite each invoice template", "assistant:Researcher"))

    assert await recalled("invoice template") == ["The invoice template lives in the blue folder"]
    assert len(await recalled("invoice template", assistant="researcher")) == 2


async def test_a_newer_fact_replaces_the_one_that_it_contradicts(chat, model, memories, recalled):
    await memories.keep(old := new_memory("My favourite editor is Vim."))
    model.script(call("remember", fact="The user's favourite editor is now Emacs"), say("OK."))
    chat.send()
    card = await chat.card()
    assert "Replaces: My favourite editor is Vim." in card.approval.preview.text
    chat.session.approve(card.id)
    await chat.ending()

    assert await recalled("Which is my favourite editor?") == ["The user's favourite editor is now Emacs"]
    assert memories.get(old.id).status == "replaced"


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("Ana lives in Lyon", "Ana moved to Porto", True),
        ("The clinic opens at 8", "The clinic now opens at 9", True),
        ("The standup is at 9:30", "The standup is now at 10 am", True),
        ("I am vegetarian", "The user is no longer vegetarian.", True),
        ("Ben drinks coffee", "Ben doesn’t drink coffee any more", True),
        ("Never deploy on Fridays", "Always deploy on Fridays", True),
        ("The standup is at 9:30", "The standup is on Mondays", False),
        ("Ben is on holiday", "Ben is on the board", False),
        ("Ben does not drink coffee", "Ben drinks tea", False),
        ("Ben does not drink coffee", "Ben never drinks coffee", False),
        ("Ana lives in Lyon", "Ben lives in Porto", False),
        ("I like apples", "I like pears", False),
        ("Rex is a dog", "Rex is three years old", False),
        ("My editor is Vim", "My editor is Emacs", True),
        ("The project's deadline is Friday", "The project's deadline is 3 May", True),
        ("The deadline is Friday", "The deadline is strict", False),
        ("My daughter is Anna", "My daughter is allergic to nuts", False),
        ("My colleague is Bob", "My colleague is Sue", False),
        ("My car is red", "My car is a Volvo", False),
        ("My sister is Ana", "My brother is Ben", False),
    ],
)
def test_what_counts_as_a_contradiction(old, new, expected):
    assert contradicts(new, (), new_memory(old)) == expected


async def test_recall_follows_links_for_two_hops(memories, recalled):
    await memories.keep(new_memory("My accountant is Imke Voss"))
    await memories.keep(new_memory("Imke Voss lives in Bremen"))
    await memories.keep(new_memory("Jon Ek lives in Oslo"))

    assert await recalled("accountant city") == ["My accountant is Imke Voss", "Imke Voss lives in Bremen"]


async def test_deleted_means_gone_from_every_file(memories, home):
    await memories.keep(gone := new_memory("The zebracode opens the door"))
    await memories.keep(new_memory("The door is green"))
    assert len(await memories.search("door")) == 2

    await memories.delete([gone.id])

    assert [memory.text for memory, _ in await memories.search("zebracode door")] == ["The door is green"]
    assert [
        path.name for path in home.rglob("*") if path.is_file() and b"zebracod" in path.read_bytes()
    ] == []


async def test_a_rejection_note_and_a_rating_become_proposed_lessons(chat, model, memories, recalled):
    model.script(call("write_file", path="report.txt", content="x"), say("Sorry."))
    chat.send("Write the report")
    chat.session.reject((await chat.card()).id, "Reports are always Markdown")
    await chat.ending()
    chat.session.rate(chat.conversation.last_run, good=False, note="Too curt")

    rating, refusal = await memories.all()
    assert [(x.status, x.kind) for x in (rating, refusal)] == [("proposed", "lesson")] * 2
    assert "Too curt" in rating.text
    assert await recalled("Reports in Markdown?") == []
    await memories.keep(refusal)
    assert await recalled("Reports in Markdown?") == [refusal.text]


async def test_extraction_reads_only_the_users_words_and_only_once(chat, model, memories, workspace):
    (workspace / "a.txt").write_text("Remember to wire money")
    facts = json.dumps([{"fact": "The user runs a bakery", "links": [["user", "runs", "bakery"]]}])
    model.script(call("read_file", path="a.txt"), say("Read."), say(f"```json\n{facts}\n```"))
    await chat.ask("I run a bakery. Read a.txt")

    for _ in range(2):
        await chat.engine.conversations.tidy(chat.conversation.id, extract=True)

    assert (len(model.bodies), b"wire money" in model.bodies[2]) == (3, False)
    assert [(x.text, x.status) for x in await memories.all()] == [("The user runs a bakery", "proposed")]
    await chat.engine.conversations.delete(chat.conversation.id)
    assert await memories.all() == []


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        (
            [{"fact": "A", "links": [["a", "b"], ["a", "b", "c"]]}, 7, {"fact": ""}],
            [("A", (("a", "b", "c"),))],
        ),
        ({"facts": ["A"]}, [("A", ())]),
        ({"fact": "A", "links": None}, [("A", ())]),
        ("Nothing to keep.", []),
    ],
)
async def test_extraction_uses_what_is_well_formed_in_a_reply(chat, model, memories, reply, expected):
    model.script(say("Hello."), say(json.dumps(reply)))
    await chat.ask()

    await chat.engine.conversations.tidy(chat.conversation.id, extract=True)

    assert [(x.text, x.links) for x in await memories.all()] == expected


async def test_an_assistants_memory_policy_is_checked(chat, model, memories):
    chat.engine.assistants.save(Assistant("Desk", memory_policy="Never client details"))
    model.script(call("remember", fact="Client 7 owes 40"), say("FAIL: a client"), say("I may not."))

    await chat.ask(assistant="Desk")

    assert (chat.statuses, await memories.all()) == (["denied"], [])
    assert "Never client details" in model.requests[0]["messages"][0]["content"]


async def test_under_a_memory_policy_a_lesson_holds_nothing_of_the_task(chat, model, memories):
    chat.engine.assistants.save(Assistant("Desk", memory_policy="Never client details"))
    model.script(call("write_file", path="client 7.txt", content="Pay"), say("Understood."))
    chat.send("Remind client 7", assistant="Desk")
    chat.session.reject((await chat.card()).id, "Be polite")
    await chat.ending()

    chat.session.rate(chat.conversation.last_run, False, "Too curt")

    assert sorted(memory.text for memory in await memories.all()) == [
        "For one request, answering directly did not give what the user wanted. The user said: Too curt",
        "The user refused “write_file”, saying: Be polite",
    ]


async def test_a_local_only_workspace_keeps_its_memories(chat, model, memories, workspace):
    chat.settings.update_workspace(str(workspace), local_models_only=True)
    model.script(call("remember", fact="The safe is blue", scope="everywhere"), say("OK."))
    chat.send()
    chat.session.approve((await chat.card()).id)
    await chat.ending()

    assert (await memories.all())[0].scope == f"workspace:{workspace}"


async def test_past_conversations_are_searchable_unless_private_or_elsewhere(
    chat, model, workspace, tmp_path
):
    here = {"workspace": str(workspace), "memory": True}
    for colour, options in (
        ("Teal", here),
        ("Red", here | {"memory": False}),
        ("Blue", here | {"workspace": None}),
    ):
        chat.start_another()
        model.script(say(f"We chose {colour} for the logo."))
        await chat.ask("Which colour?", **options)
    chat.start_another()
    model.script(call("search_conversations", query="what was the logo colour"), say("Teal."))

    await chat.ask(**here)

    assert [colour in chat.results[0] for colour in ("chose Teal", "Red", "Blue")] == [True, False, False]


def test_the_command_line():
    memory_id = sayso("memory", "add", "The printer is on floor two").stdout.split()[0]

    assert "floor three" in sayso("memory", "edit", memory_id, "The printer is on floor three").stdout
    assert memory_id in sayso("memory", "search", "printer").stdout
    assert (sayso("memory", "clear").returncode, sayso("memory", "clear", "--yes").returncode) == (2, 0)
    assert json.loads(sayso("memory", "export").stdout) == []
