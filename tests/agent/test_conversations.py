import os
import threading

import pytest

from sayso.errors import SaysoError
from tests.support.chat import Chat, eventually
from tests.support.model import Stream, call, say


async def test_rename_and_search(chat, model):
    model.script(say("Die STRASSE ist 100% gesperrt."))
    await chat.ask("Where is the café?")
    conversations = chat.engine.conversations

    assert [info.title for info in conversations.list()] == ["Where is the café?"]
    conversations.rename(chat.conversation.id, "Traffic")
    for words in ("CAFÉ straße", "traffic", "100%"):
        assert [info.title for info in await conversations.search(words)] == ["Traffic"]
    assert await conversations.search("1_0") == []


async def test_deleting_leaves_none_of_its_text(chat, model, workspace, home):
    (workspace / "a.txt").write_text("zebra-before")
    model.script(call("write_file", path="a.txt", content="zebra-after " * 2000), say("zebra-answer"))
    chat.send("zebra-question")
    chat.session.approve((await chat.card()).id)
    await chat.ending()

    await chat.engine.conversations.delete(chat.conversation.id)

    assert chat.engine.conversations.list() == []
    assert [path for path in home.rglob("*") if path.is_file() and b"zebra" in path.read_bytes()] == []


async def test_conversations_run_at_once(chat, model):
    hold = threading.Event()
    model.script(Stream([hold, *say("Slow.").parts]), say("Quick."))
    chat.send()
    await eventually(lambda: model.bodies)
    other = chat.engine.conversations.create()

    other.send("Hurry", chat.options)
    await other.settled()

    assert (other.conversation.last_run.finished.text, chat.session.running) == ("Quick.", True)
    hold.set()
    assert (await chat.ending()).text == "Slow."


async def test_one_process_drives_a_conversation(chat, model, workspace):
    model.script(call("write_file", path="a.txt", content="x"), say("Done."))
    chat.send()
    card = await chat.card()
    second = Chat(model, workspace)
    session = second.engine.conversations.open(chat.conversation.id)
    assert second.engine.conversations.list()[0].waiting == 1

    with pytest.raises(SaysoError, match="Another Sayso process"):
        session.approve(card.id)
    chat.session.approve(card.id)
    await chat.ending()

    with pytest.raises(SaysoError, match="not waiting"):
        session.approve(card.id)
    assert session.conversation.last_run.finished.status == "answered"
    await second.engine.close()


@pytest.mark.skipif(os.name != "posix", reason="POSIX modes")
async def test_the_data_folder_is_for_its_owner_alone(chat, home):
    assert home.stat().st_mode & 0o777 == 0o700
    assert (home / "sayso.db").stat().st_mode & 0o777 == 0o600
