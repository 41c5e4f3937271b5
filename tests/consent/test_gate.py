import pytest

from sayso.errors import SaysoError
from sayso.journal import events as ev
from sayso.settings.rules import Rule
from tests.support.chat import eventually
from tests.support.model import call, calls, say


def write(path, content="new"):
    return ("write_file", {"path": path, "content": content})


async def test_a_write_waits_then_runs_and_is_undone(chat, model, workspace):
    model.script(calls(write("notes/a.txt", "hello\n")), say("Done."), say("I see."))
    chat.send()
    card = await chat.card()
    assert "+hello" in card.approval.preview.text
    assert card.approval.preview.undoable
    assert list(workspace.iterdir()) == []

    chat.session.approve(card.id)
    await chat.ending()
    assert (workspace / "notes/a.txt").read_text() == "hello\n"
    assert card.decided.by == "user"

    await chat.session.undo()
    assert list(workspace.iterdir()) == []
    await chat.ask("And now?")
    assert "undid" in model.requests[-1]["messages"][-2]["content"]


async def test_a_rejection_reaches_the_model_with_its_note(chat, model, workspace):
    model.script(calls(write("a.txt")), say("Understood."))
    chat.send()

    chat.session.reject((await chat.card()).id, "Not that file")

    assert (await chat.ending()).status == "answered"
    assert chat.statuses == ["rejected"]
    assert "Not that file" in model.results()[0]
    assert list(workspace.iterdir()) == []


@pytest.mark.parametrize(
    ("tool", "arguments", "hint"),
    [
        ("format_disk", {}, "read_file"),
        ("read_file", {}, "'path' is a required property"),
        ("read_file", {"path": 7}, "path: 7 is not of type 'string'"),
        ("read_file", {"path": "a", "approved": True}, "approved"),
        ("write_file", '{"path": "a.txt", "content": "cut of', "not valid JSON"),
        ("write_file", '{"path": "a.txt", "content": "\\ud800"}', "not valid JSON"),
        ("read_file", '["a.txt"]', "JSON object"),
        ("read_file", '{"path":' + "[" * 100 + "]" * 100 + "}", "nested"),
        ("read_file", "[" * 200_000, "nested"),
        ("读 file", {}, "no tool"),
    ],
    ids=lambda value: str(value)[:20],
)
async def test_a_bad_call_is_an_error_that_the_model_can_correct(
    chat, model, workspace, tool, arguments, hint
):
    model.script(calls((tool, arguments)), say("Sorry."))

    assert (await chat.ask()).status == "answered"
    assert chat.statuses == ["invalid"]
    assert hint in model.results()[0]
    assert chat.calls[0].decided is None
    assert list(workspace.iterdir()) == []


async def test_an_edit_runs_and_the_model_is_told(chat, model, workspace):
    model.script(calls(write("a.txt", "theirs")), say("Done."))
    chat.send()

    chat.session.approve((await chat.card()).id, {"path": "b.txt", "content": "mine"})
    await chat.ending()

    assert {path.name: path.read_text() for path in workspace.iterdir()} == {"b.txt": "mine"}
    assert '{"path":"b.txt","content":"mine"}' in model.results()[0]


async def test_a_revision_shows_its_diff_and_approves_nothing(chat, model, workspace):
    model.script(calls(write("a.txt", "theirs")), say("Done."))
    chat.send()

    chat.session.revise((await chat.card()).id, {"path": "a.txt", "content": "mine"})
    card = await chat.card()

    assert "+mine" in card.approval.preview.text
    assert list(workspace.iterdir()) == []
    await chat.restart()
    chat.session.approve(card.id)
    await chat.ending()
    assert (workspace / "a.txt").read_text() == "mine"


async def test_a_bad_edit_brings_the_card_back(chat, model, workspace, home):
    model.script(calls(write("a.txt", "theirs")), say("Done."))
    chat.send()

    for edit in ({"path": "a.txt"}, {"path": str(home / "settings.toml"), "content": ""}):
        chat.session.approve((await chat.card()).id, edit)
        card = await chat.card()
        assert "not used" in card.approval.notice
        assert card.arguments == {"path": "a.txt", "content": "theirs"}

    assert not (home / "settings.toml").exists()
    assert list(workspace.iterdir()) == []


@pytest.mark.parametrize("path", ["precious.txt", "../outside.txt", ".env"])
async def test_an_edit_that_reaches_past_the_preview_is_shown_first(chat, model, workspace, path):
    (workspace / "precious.txt").write_text("keep")
    model.script(calls(write("a.txt")))
    chat.send()

    chat.session.approve((await chat.card()).id, {"path": path, "content": "x"})

    assert (await chat.card()).arguments["path"] == path
    assert [path.read_text() for path in workspace.iterdir()] == ["keep"]
    assert not (workspace.parent / "outside.txt").exists()


@pytest.mark.parametrize("edit", [None, {"path": "a.txt", "content": "edited"}])
@pytest.mark.parametrize(("before", "meanwhile"), [("one", "two"), (None, "two"), ("one", None)])
async def test_a_changed_target_gets_a_fresh_preview(chat, model, workspace, before, meanwhile, edit):
    file = workspace / "a.txt"
    if before:
        file.write_text(before)
    model.script(calls(write("a.txt")), say("Done."))
    chat.send()
    card = await chat.card()
    file.write_text(meanwhile) if meanwhile else file.unlink()

    chat.session.approve(card.id, edit)

    assert await chat.card() is card
    assert "changed" in card.approval.notice
    assert (file.read_text() if file.exists() else None) == meanwhile
    chat.session.approve(card.id)
    await chat.ending()
    assert file.read_text() == ("edited" if edit else "new")


async def test_writes_are_announced_together_answered_in_any_order_and_run_in_order(chat, model, workspace):
    model.script(calls(write("new/a"), write("new/b"), write("new/c")), say("Done."))
    chat.send()
    a, b, c = await chat.cards(3)

    chat.session.approve(c.id)
    chat.session.reject(b.id)
    await eventually(lambda: b.finished)
    assert list(workspace.iterdir()) == []
    chat.session.approve(a.id)
    await chat.ending()

    assert chat.statuses == ["ok", "rejected", "ok"]
    assert a.finished.seq < c.started.seq
    assert len(chat.told(ev.ApprovalRequested)) == 3


async def test_a_call_that_depends_on_a_write_comes_after_it(chat, model, workspace):
    (workspace / "other.txt").write_text("other")
    edit = ("edit_file", {"path": "a.txt", "old": "one", "new": "two"})
    reads = [("read_file", {"path": "a.txt"}), ("read_file", {"path": "other.txt"})]
    model.script(calls(write("a.txt", "one"), edit, *reads), say("Done."))
    chat.send()

    first = await chat.card()
    await eventually(lambda: chat.statuses == [None, None, None, "ok"])
    chat.session.approve(first.id)
    second = await chat.card()
    assert "-one" in second.approval.preview.text
    chat.session.approve(second.id)
    await chat.ending()

    assert model.results()[2:] == ["two", "other"]


async def test_an_approval_is_given_once(chat, model):
    model.script(calls(write("a.txt")), say("Done."))
    chat.send()
    card = await chat.card()

    chat.session.approve(card.id)
    with pytest.raises(SaysoError, match="not waiting"):
        chat.session.approve(card.id)
    await chat.ending()

    assert len(chat.told(ev.CallStarted)) == 1


async def test_no_call_starts_after_stop(chat, model, workspace):
    model.script(calls(write("a"), write("b")))
    chat.send()
    for card in await chat.cards(2):
        chat.session.approve(card.id)

    chat.session.stop()
    await chat.ending()

    assert chat.statuses == ["cancelled", "cancelled"]
    assert list(workspace.iterdir()) == []


async def test_stop_lets_a_begun_write_finish_and_stay_undoable(chat, model, workspace):
    model.script(calls(write("a"), write("b")))
    chat.session.subscribe(lambda event: isinstance(event, ev.CallStarted) and chat.session.stop())
    chat.send()
    for card in await chat.cards(2):
        chat.session.approve(card.id)
    await chat.ending()

    assert chat.statuses == ["ok", "cancelled"]
    assert [path.name for path in workspace.iterdir()] == ["a"]
    await chat.session.undo()
    assert list(workspace.iterdir()) == []


async def test_a_rule_decides_in_its_own_name(chat, model, workspace):
    chat.settings.update(
        rules=(Rule("allow", "write_file", path="drafts/**"), Rule("deny", "*", path="vault"))
    )
    model.script(calls(write("drafts/a"), write("vault/b")), say("Done."))

    await chat.ask()

    assert chat.statuses == ["ok", "denied"]
    assert [call.decided.by for call in chat.calls] == [
        "rule: allow write_file on drafts/**",
        "rule: deny * on vault",
    ]


async def test_read_only_mode_holds_even_for_a_card_already_shown(chat, model, workspace):
    model.script(calls(write("a")), say("Done."))
    chat.send()
    card = await chat.card()

    chat.settings.update(read_only=True)
    chat.session.approve(card.id)
    await chat.ending()

    assert (chat.statuses, card.decided.by) == (["denied"], "read-only mode")
    assert list(workspace.iterdir()) == []


@pytest.mark.parametrize("path", ["../outside.txt", "link.txt", ".env", "alias", ".env.local"])
async def test_reading_a_secret_or_outside_asks(chat, model, workspace, path):
    for name in ("../outside.txt", ".env", "plain"):
        (workspace / name).write_text("hunter2")
    (workspace / "link.txt").symlink_to("../outside.txt")
    (workspace / "alias").symlink_to(".env")
    (workspace / ".env.local").symlink_to("plain")
    model.script(call("read_file", path=path), say("Done."))
    chat.send()

    card = await chat.card()
    assert card.approval.preview.warnings
    chat.session.approve(card.id)
    await chat.ending()

    assert model.results() == ["hunter2"]


async def test_a_search_skips_secrets_guarded_files_and_links_out(chat, model, workspace):
    (workspace / "private").mkdir()
    for name in ("../outside.txt", ".env", "private/diary.txt", "open.txt"):
        (workspace / name).write_text(f"token={name[-6:]}!")
    (workspace / "link.txt").symlink_to("../outside.txt")
    chat.settings.update(rules=(Rule("deny", "read_file", path="private/*"),))
    model.script(call("search_files", pattern="token="), say("Done."))

    await chat.ask()

    assert "token=en.txt!" in model.results()[0]
    assert model.results()[0].count("!") == 1


async def test_a_failing_edit_tells_the_model_nothing_about_a_secret(chat, model, workspace):
    (workspace / ".env").write_text("PIN=1234")
    model.script(call("edit_file", path=".env", old="PIN=9", new=""), say("Done."))
    chat.send()

    chat.session.reject((await chat.card()).id)
    await chat.ending()

    assert chat.statuses == ["rejected"]


async def test_saysos_own_data_is_denied_even_inside_the_workspace(chat, model, home):
    chat.settings.update(rules=(Rule("allow", "write_file", path=str(home / "settings.toml")),))
    model.script(
        calls(
            write("sayso-home/settings.toml"),
            ("read_file", {"path": "sayso-home/settings.toml"}),
            ("delete_file", {"path": "sayso-home"}),
            ("search_files", {"pattern": "allow"}),
        ),
        say("Done."),
    )

    await chat.ask(workspace=str(home.parent))

    assert chat.statuses == ["denied", "denied", "denied", "ok"]
    assert "action" not in model.results()[3]


async def test_a_long_result_is_kept_whole_behind_a_handle(chat, model):
    answer = "".join(f"line {n}\n" for n in range(20_000))
    handle = lambda request: request["messages"][-1]["content"].split('"')[-2]  # noqa: E731
    model.script(
        call("ask_user", question="Paste it"),
        lambda request: call("read_result", handle=handle(request), pattern="line 19999"),
        say("Done."),
    )
    chat.send()
    chat.session.answer((await chat.question()).id, "accept", {"answer": answer})
    await chat.ending()

    start, found = model.results()
    assert len(start) < 5000
    assert "line 19999" in found
    assert chat.full_result(chat.calls[0]).read_text().endswith(answer)


async def test_broken_settings_stop_the_run_and_keep_the_card(chat, model, workspace):
    model.script(calls(write("a")), say("Done."))
    chat.send()
    card = await chat.card()
    chat.settings.path.write_text("[[rules]\n")

    chat.session.approve(card.id)

    assert "settings.toml" in (await chat.ending()).text
    assert list(workspace.iterdir()) == []
    chat.settings.path.unlink()
    chat.session.resume()
    await chat.ending()
    assert chat.statuses == ["ok"]


async def test_cards_come_in_the_order_of_the_calls_though_a_later_preview_is_quicker(chat, model, workspace):
    (workspace / "long").write_text("".join(f"line {number}\n" for number in range(100_000)))
    slow = ("edit_file", {"path": "long", "old": "line 5\n", "new": "five\n"})
    model.script(calls(slow, *(("write_file", {"path": name, "content": "x"}) for name in "abc")))
    chat.send()

    waiting = await chat.cards(4)

    assert [card.call for card in chat.told(ev.ApprovalRequested)] == [call.id for call in waiting]
