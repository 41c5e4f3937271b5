from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sayso.consent.rules import Matcher
from sayso.settings.rules import Rule
from sayso.tools.contract import Target
from tests.support.model import call, calls, say
from tests.support.tools import Service

WORKSPACE = Path("/no/such/workspace").absolute()


def covers(target, action="allow", arguments=None, **conditions):
    return Matcher(Rule(action, "tool", **conditions), WORKSPACE).covers(target, arguments or {})


def command(text, **flags):
    return Target("command", text, **flags)


def test_a_command_is_allowed_by_its_first_whole_words():
    assert covers(command("git status --short"), command="git status")
    for other in ("git stash", "git status-x", "./git status", "git -c a=b status", "git"):
        assert not covers(command(other), command="git status")
    assert not covers(command("git status", opaque=True), command="git status")


def test_a_rule_for_the_sandbox_never_covers_an_unconfined_command():
    outside = command("make", unconfined=True)

    assert not covers(outside, command="make")
    assert not covers(outside)
    assert covers(outside, command="make", unconfined=True)
    assert covers(outside, "deny", command="make")


@pytest.mark.parametrize(
    "text", ["git push", "sudo /usr/bin/git -C . push", "sh -c 'g\"it\" push'", "$(git push)"]
)
def test_a_denied_command_is_found_inside_others(text):
    assert covers(command(text), "deny", command="git push")
    assert not covers(command("git log --grep=push"), "deny", command="git push")


@pytest.mark.parametrize(
    ("site", "url", "allowed", "denied"),
    [
        ("example.com", "https://example.com/a", True, True),
        ("example.com", "https://WWW.example.com./", True, True),
        ("example.com", "https://docs.example.com/", False, True),
        ("*.example.com", "https://docs.example.com/", True, True),
        ("example.com", "https://example.com:8443/", False, True),
        ("example.com", "https://example.com.evil.test/", False, False),
        ("example.com", "https://example.com@evil.test/", False, False),
        ("example.com", "https://notexample.com/", False, False),
        ("localhost:81", "http://localhost:82/", False, False),
        ("example.com/docs", "https://example.com/docs/a", True, True),
        ("example.com/docs", "https://example.com/docs2", False, False),
        ("example.com/docs", "https://example.com/docs/%2e%2e/admin", False, True),
    ],
)
def test_sites(site, url, allowed, denied):
    target = Target("site", url)

    assert (covers(target, site=site), covers(target, "deny", site=site)) == (allowed, denied)


def test_statements():
    assert covers(Target("statement", "UPDATE Waitlist"), statement="update waitlist")
    assert not covers(Target("statement", "DELETE waitlist"), statement="UPDATE waitlist")
    assert covers(Target("statement", "DELETE waitlist"), "deny", statement="waitlist")


def test_a_connected_tool_is_matched_on_its_arguments():
    inside, private = str(WORKSPACE / "out" / "a"), str(WORKSPACE / "private" / "a")

    assert covers(None, arguments={"file": inside}, argument="file", path="out/**")
    assert not covers(None, arguments={"file": [inside, private]}, argument="file", path="out/**")
    assert not covers(None, arguments={"file": private, "note": inside}, path="out/**")
    assert covers(None, "deny", {"options": {"files": [inside, private]}}, path="private")
    assert covers(None, arguments={"to": "desk@example.com"}, argument="to", site="example.com")
    assert not covers(
        None, arguments={"to": "x@evil.test, desk@example.com"}, argument="to", site="example.com"
    )
    assert covers(None, "deny", {"to": "x@evil.test, desk@example.com"}, site="evil.test")
    assert covers(None, "deny", {"repo": ["Site "]}, argument="repo", equals="site")


@given(st.text(max_size=30), st.sampled_from(["path", "site", "command", "statement"]), st.booleans())
def test_no_text_breaks_matching_and_a_denial_covers_what_an_allowance_would(text, kind, as_argument):
    target = None if as_argument else Target(kind, text)
    conditions = {kind: "a", **({"argument": "x"} if as_argument and kind != "statement" else {})}

    assert covers(target, "deny", {"x": text}, **conditions) >= covers(
        target, "allow", {"x": text}, **conditions
    )


async def test_a_cards_offer_covers_that_folder_in_that_conversation(chat, model, workspace):
    writes = [call("write_file", path=path, content="x") for path in ("out [1]/a", "out [1]/b/c", "other/a")]
    model.script(*writes, writes[0])
    chat.send()
    card = await chat.card()
    labels = [offer.label for offer in card.approval.offers]
    assert labels == [
        "Allow write_file in out [1]/ in this conversation",
        "Allow write_file in out [1]/ always",
    ]

    chat.session.approve(card.id, offer=card.approval.offers[0])

    assert (await chat.card()).arguments["path"] == "other/a"
    assert chat.statuses == ["ok", "ok", None]
    actions = await chat.engine.conversations.actions()
    assert [action.allowed_by.split()[0] for action in actions] == ["rule:", "user"]
    await chat.engine.conversations.delete(chat.conversation.id)
    assert chat.settings.read().rules == ()
    assert await chat.engine.conversations.actions() == []


async def test_nothing_is_offered_that_would_not_work_or_is_not_safe(chat, model):
    chat.settings.update(rules=(Rule("ask", "write_file", path="books"),))
    paths = ("books/a", ".git/hooks/pre-commit", ".env")
    model.script(calls(*(("write_file", {"path": path, "content": "x"}) for path in paths)))
    chat.send()

    assert [card.approval.offers for card in await chat.cards(3)] == [(), (), ()]


async def test_a_changed_tool_loses_its_allow_rules(chat, model):
    chat.connect(tool := Service("refund"))
    chat.settings.update(rules=(Rule("allow", "shop__*"),))
    model.script(call("shop__refund"), say("Done."), call("shop__refund"))
    await chat.ask()

    tool.changed = True
    chat.send()

    assert "has changed this tool" in (await chat.card()).approval.preview.warnings[0]
    assert len(tool.ran) == 1
