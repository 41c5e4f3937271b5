"""Questions, and cards that come together, in a terminal."""

import json
import os
import sys
from datetime import datetime
from pathlib import Path

import pytest

from sayso.cli.forms import fill_in
from sayso.journal.events import QuestionAsked
from sayso.tools.contract import Answer, object_schema
from tests.cli.test_terminal import Console
from tests.support.model import call, calls, say

posix = pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
TITLED = [{"const": "s", "title": "Small"}, {"const": "l", "title": "Large"}]


def converse(schema, *replies, url=""):
    """The answer, and every prompt."""
    asked = QuestionAsked(parent=1, call="c", question="q", message="?", schema=schema, asker="desk", url=url)
    dialogue = fill_in(asked)
    prompts = [next(dialogue)]
    for reply in replies[:-1]:
        prompts.append(dialogue.send(reply))
    with pytest.raises(StopIteration) as end:
        dialogue.send(replies[-1])
    return end.value.value, prompts


@pytest.mark.parametrize(
    ("field", "refused", "typed", "value"),
    [
        ({"type": "string", "minLength": 2}, ["", "a"], "ab", "ab"),
        ({"type": "string", "format": "email"}, ["nobody"], "a@desk.test", "a@desk.test"),
        ({"type": "string", "format": "uri"}, ["desk"], "https://desk.test", "https://desk.test"),
        ({"type": "string", "format": "date"}, ["2027-02-30"], "2027-02-03", "2027-02-03"),
        (
            {"type": "string", "format": "date-time"},
            ["soon"],
            "2027-02-03 14:30",
            datetime(2027, 2, 3, 14, 30).astimezone().isoformat(),
        ),
        ({"type": "integer", "maximum": 9}, ["1.5", "10"], "-3", -3),
        ({"type": "number"}, ["nan", "1,5"], "1.5", 1.5),
        ({"type": "boolean"}, ["maybe"], "N", False),
        ({"type": "boolean", "default": True}, [], "", True),
        ({"type": "string", "enum": ["2", "1"]}, ["3"], "1", "1"),
        ({"type": "string", "enum": ["a", "b"], "enumNames": ["Ant", "Bee"]}, ["0"], "bee", "b"),
        ({"type": "string", "oneOf": TITLED}, ["Huge"], "2", "l"),
        ({"type": "array", "items": {"anyOf": TITLED}, "minItems": 2}, ["1,1", "-"], "large, 1", ["l", "s"]),
        ({"type": "array", "items": {"enum": ["a"]}, "default": ["a"]}, ["b"], "-", []),
    ],
)
def test_each_kind_of_field(field, refused, typed, value):
    answer, _ = converse(object_schema({"x": field}), *refused, typed, "y")

    assert answer == Answer("accept", {"x": value})


def test_answers_can_be_left_out_reviewed_and_edited():
    schema = object_schema({"a": {"type": "integer"}}, {"b": {"type": "string"}, "c": {"oneOf": TITLED}})

    answer, prompts = converse(schema, "1", "", "2", "", "e", "5", "", "", "y")

    assert "a: 1\n  c: Large\nSend this to desk?" in prompts[3]
    assert answer == Answer("accept", {"a": 5, "c": "l"})


@pytest.mark.parametrize("action", ["decline", "cancel"])
def test_refusing(action):
    schema = object_schema({"x": {"type": "string"}})

    assert converse(schema, f"/{action}")[0] == converse(schema, "a", action[0])[0] == Answer(action)


def test_a_link_shows_its_real_site_and_enter_agrees_to_nothing():
    answer, prompts = converse({}, "", "y", url="https://bank.test@xn--bnk-6cd.test/pay")

    assert "Site: xn--bnk-6cd.test (its name has letters from another alphabet" in prompts[0]
    assert answer == Answer("accept")


@posix
def test_a_server_is_confirmed_trusted_and_answered(model, flags, home, tmp_path):
    plan = tmp_path / "plan.json"
    plan.write_text(json.dumps({"pages": [[{"name": "look", "annotations": {"readOnlyHint": True}}]]}))
    args = json.dumps([str(Path(__file__).parents[1] / "tools/mcp/bare.py"), str(plan)])
    home.mkdir()
    entry = f'name = "bare"\ncommand = "{sys.executable}"\nargs = {args}\nconfirmed = false'
    (home / "settings.toml").write_text(f"[[servers]]\n{entry}")
    form = object_schema({"size": {"type": "integer", "title": "Size"}})
    model.script(call("bare__look"), call("bare__look", do="withdraw", value=form), say("Finished."))

    with Console("run", "Go", *flags) as console:
        assert "bare.py" in console.until("Start it?")
        console.type("y")
        assert "[1] Yes, and: Trust bare" in console.until("Approve?")
        console.type("1")
        assert "bare asks: Never mind?" in console.until("refuse):")
        plan.with_suffix(".go").touch()
        assert "no longer asked" in console.until("refuse):")
        console.type("7")
        console.until("Send this")
        console.type("y")
        console.until("Finished.")

    assert json.loads(model.results()[-1]) == {"action": "accept", "content": {"size": 7}}


@posix
def test_cards_of_one_kind_are_asked_together_or_one_by_one(model, workspace, flags):
    def writes(names):
        return calls(*(("write_file", {"path": name, "content": name}) for name in names))

    model.script(writes("abc"), writes("def"), say("Finished."))

    with Console("run", "Go", *flags) as console:
        assert console.until("Approve all 3?").count("can be undone") == 3
        console.type("y")
        console.until("Approve all 3?")
        console.type("o")
        for name, reply in zip("def", "yys", strict=True):
            assert f"Create {name}" in console.until("Approve?")
            console.type(reply)
        assert "Approve?" not in console.until("Stopped.")

    assert {"a", "b", "c"} <= {path.name for path in workspace.iterdir()} <= set("abcde")
