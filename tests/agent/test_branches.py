import pytest
from msgspec.structs import replace

from sayso.agent.branches import BranchPoint
from sayso.errors import SaysoError
from tests.support.model import call, say


@pytest.fixture
async def origin(chat, model, workspace):
    (workspace / "count").write_text("I")
    model.script(
        call("edit_file", path="count", old="I", new="II"), call("read_file", path="count"), say("Two.")
    )
    chat.send("Count up")
    chat.session.approve((await chat.card()).id)
    await chat.ending()
    return chat.conversation


def branch(chat, point, options=None):
    chat.use(chat.engine.conversations.branch(chat.conversation.id, point, options))


async def test_a_changed_result_runs_on_without_repeating_a_write(chat, model, workspace, origin):
    model.script(say("Nine."))

    branch(chat, BranchPoint(chat.calls[1].seq, "IX"))

    assert ((await chat.ending()).text, model.results()[1]) == ("Nine.", "IX")
    assert ((workspace / "count").read_text(), origin.last_run.finished.text) == ("II", "Two.")
    with pytest.raises(SaysoError, match="nothing to undo"):
        await chat.session.undo()
    await chat.restart()
    assert chat.conversation.branched.origin == origin.id
    assert len(await chat.engine.conversations.actions()) == 1


async def test_a_step_is_asked_of_another_model(chat, model, origin):
    model.script(say("Deux."))

    branch(chat, BranchPoint(origin.steps[2].seq), replace(chat.options, model="another"))
    await chat.ending()

    assert model.requests[3] == model.requests[2] | {"model": "another"}


async def test_an_edited_message_asks_for_its_writes_anew(chat, model, origin):
    model.script(call("edit_file", path="count", old="II", new="III"))

    branch(chat, BranchPoint(origin.runs[0].seq, "Count up again"))
    await chat.card()

    assert model.requests[3]["messages"][1:] == [{"role": "user", "content": "Count up again"}]
    await chat.engine.conversations.delete(origin.id)
    assert [info.title for info in chat.engine.conversations.list()] == ["Branch: Count up"]


async def test_a_refused_branch_leaves_no_copy(chat, origin):
    with pytest.raises(SaysoError, match="no assistant"):
        branch(chat, BranchPoint(origin.runs[0].seq), replace(chat.options, assistant="gone"))

    assert len(chat.engine.conversations.list()) == 1
