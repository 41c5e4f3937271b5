import pytest
from msgspec.structs import replace

from sayso.journal import events as ev
from sayso.knowledge.documents.reach import files_quoted
from sayso.knowledge.documents.values import Progress
from sayso.settings.assistant import Assistant
from sayso.settings.rules import Rule
from tests.knowledge.documents.support import index
from tests.support.chat import eventually
from tests.support.model import call, say

QUESTION = "For how many days may a ladder be borrowed?"


def passages(chat):
    return [note for note in chat.told(ev.NoteAdded) if note.source == "passages"]


def offered(model):
    return [tool["function"]["name"] for tool in model.requests[-1]["tools"]]


async def recalled(chat, message=QUESTION, room=4_000, assistant=("*",), **options):
    role = Assistant("Any", documents=assistant)
    arguments = (message, replace(chat.options, **options), role, chat.conversation, room, lambda path: True)
    return await chat.engine.documents.recall(*arguments)


async def test_the_tool_comes_with_the_first_source(chat, model, documents, shelf):
    model.script(say("Hello."), call("search_documents", query="workshop"), say("On Saturdays."))
    await chat.ask("Hello")
    assert "search_documents" not in offered(model)

    await index(documents, shelf)
    await chat.ask("When?")

    assert "search_documents" in offered(model)
    assert f"[hours.txt] from {shelf / 'hours.txt'}\nThe workshop opens" in chat.results[0]
    assert [x.label for x in chat.calls[0].finished.references] == ["hours.txt"]


async def test_relevant_passages_come_first_and_only_once(chat, model, documents, shelf):
    await index(documents, shelf)
    model.script(*map(say, "abcd"))

    await chat.ask("Write a poem about the sea on a Saturday night.")
    await chat.ask("workshop")
    assert passages(chat) == []
    await chat.ask(QUESTION)
    await chat.ask(QUESTION)

    [note] = passages(chat)
    assert (note.label, note.references[0].label) == ("1 passage", "loans.md, Loans")
    assert "nine days" in str(model.requests[2]["messages"][-1])
    assert files_quoted(chat.conversation) == {str(shelf / "loans.md")}


async def test_an_edited_passage_is_given_again(chat, model, documents, shelf):
    await index(documents, shelf)
    model.script(say("Nine."), say("Two."))
    await chat.ask(QUESTION)

    (shelf / "loans.md").write_text("A ladder may be borrowed for two days.")
    await documents.finish()
    await chat.ask(QUESTION)

    assert "two days" in passages(chat)[1].text


async def test_passages_keep_within_their_room(chat, documents, shelf):
    (shelf / "loans.md").write_text("A ladder may be borrowed for many days. " * 60)
    await index(documents, shelf)

    for room in (700, 1_200, 3_000):
        found = await recalled(chat, room=room)
        assert room / 2 < len(found.text) <= room
        assert all(reference.text in found.text for reference in found.references)
    assert await recalled(chat, room=100) is None


@pytest.mark.parametrize(
    ("patterns", "given"), [(("shelf",), True), (("*/sh*",), True), (("x",), False), ((), False)]
)
async def test_an_assistant_has_only_its_own_sources(chat, documents, shelf, patterns, given):
    await index(documents, shelf)

    assert bool(await recalled(chat, assistant=patterns)) == given


@pytest.mark.parametrize("marked", ["private", ".", ".."])
async def test_a_remote_model_gets_nothing_from_a_local_only_folder(chat, documents, shelf, marked):
    (shelf / "private").mkdir()
    (shelf / "loans.md").rename(shelf / "private/loans.md")
    await index(documents, shelf)
    remote = {"base_url": "https://models.example/v1"}  # `recall` itself sends nothing
    assert await recalled(chat, **remote)

    chat.settings.update_workspace(str(shelf / marked), local_models_only=True)

    assert await recalled(chat, **remote) is None
    assert await recalled(chat, model="big-cloud") is None
    assert await recalled(chat)


async def test_a_conversation_with_local_only_passages_cannot_move_to_a_remote_model(
    chat, model, documents, shelf
):
    await index(documents, shelf)
    chat.settings.update_workspace(str(shelf), local_models_only=True)
    model.script(say("Nine."), say("Sent."))
    await chat.ask(QUESTION)

    ending = await chat.ask("Thanks", model="big-cloud")

    assert (ending.status, len(model.requests)) == ("failed", 1)


@pytest.mark.parametrize("tool", ["read_file", "search_documents"])
async def test_a_guarded_file_is_left_out_before_the_best_are_chosen(chat, model, documents, shelf, tool):
    (shelf / "staff").mkdir()
    for number in range(80):
        (shelf / f"staff/{number}.txt").write_text("Ladder borrowed: days and days, by Zed.")
    await index(documents, shelf)
    chat.settings.update(rules=(Rule("deny", tool, path=str(shelf / "staff")),))
    model.script(call("search_documents", query=QUESTION), say("Nine."))

    await chat.ask(QUESTION)

    assert "nine days" in chat.results[0]
    assert "Zed" not in str(model.requests)


async def test_a_rule_against_the_tool_also_stops_passages(chat, documents, shelf):
    await index(documents, shelf)

    chat.settings.update(rules=(Rule("deny", "*", site="example.com"),))
    assert await recalled(chat)
    chat.settings.update(rules=(Rule("ask", "search_*"),))
    assert await recalled(chat) is None


async def test_vectors_wait_while_cancelled_and_survive_an_edit(embeddings, documents, shelf):
    paragraphs = [f"Paragraph {number}. " + "It is about tools. " * 38 for number in range(40)]
    (shelf / "long.txt").write_text("\n\n".join(paragraphs))
    heard = []
    documents.subscribe(heard.append)
    await documents.add(str(shelf))
    await eventually(lambda: documents.progress.state == "embedding", seconds=60)
    await documents.cancel()
    assert await documents.search("ladder")
    assert documents.progress.state == "cancelled"
    await documents.rescan()
    await documents.finish()
    heard.clear()

    (shelf / "long.txt").write_text("\n\n".join(["A preface. " * 70, *paragraphs]))
    await documents.finish()

    assert [x.done for x in heard if x.state == "embedding"] in ([], [43])
    assert documents.progress == Progress()


async def test_meaning_finds_a_passage_and_tells_when_none_fits(embeddings, chat, documents, shelf):
    await index(documents, shelf)

    assert (await documents.search("Can I come at the weekend?"))[0].reference.label == "hours.txt"
    assert "nine days" in (await recalled(chat, "How long can I keep a ladder that I borrow?")).text
    assert await recalled(chat, "Who painted the Mona Lisa?") is None


async def test_a_bare_heading_is_not_given_unasked(chat, documents, shelf):
    (shelf / "oven.md").write_text(
        "# Steam oven\n\n## Faults\n\nThe steam oven shows E14 when its seal fails.\n"
    )
    await index(documents, shelf)

    assert [x.label for x in (await recalled(chat, "steam oven")).references] == ["oven.md, Faults"]
