import threading

import pytest

from sayso.errors import SaysoError
from sayso.journal import events as ev
from sayso.settings.rules import Guardrails
from sayso.tools.contract import SlashCommand
from tests.support.chat import eventually
from tests.support.model import Failure, Stream, say


@pytest.fixture
def expanded(monkeypatch):
    """The arguments that the servers' one prompt, /weather, has been given."""
    seen = []

    async def expand(rest):
        seen.append(rest)
        if not rest:
            raise SaysoError("It needs a city.")
        return f"Report the weather in {rest}."

    async def commands(self, options):
        return [SlashCommand("weather", "A report", "city", expand)]

    monkeypatch.setattr("sayso.tools.mcp.servers.Servers.slash_commands", commands)
    return seen


def said(model):
    messages = [message["content"] for message in model.requests[-1]["messages"] if message["role"] == "user"]
    return [part for message in messages for part in message.split("\n\n", 1)]


async def test_a_skill_is_forced_by_its_name(chat, model, home, expanded):
    (home / "skills/bills").mkdir(parents=True)
    (home / "skills/bills/SKILL.md").write_text("---\ndescription: Bills.\n---\nNumber them from 1001.")
    model.script(say("Done."))

    await chat.ask("/Bills for March")

    assert said(model)[0] == "/Bills for March"
    assert "Number them from 1001." in said(model)[1]
    assert [(note.author, note.label) for note in chat.told(ev.NoteAdded)] == [("sayso", "Loaded /bills")]
    assert [x.name for x in await chat.engine.outfitter.slash_commands(chat.options)] == ["bills", "weather"]


async def test_a_command_is_expanded_once_even_across_a_restart(chat, model, expanded):
    model.script(Failure(400), say("Sunny."), say("Bye."))
    await chat.ask("/weather\nOslo")
    await chat.restart()
    chat.session.resume()
    await chat.ending()
    await chat.ask("Thanks")

    assert expanded == ["Oslo"]
    assert said(model) == ["/weather\nOslo", "Report the weather in Oslo.", "Thanks"]


async def test_a_command_sent_during_a_run_is_expanded(chat, model, expanded):
    held = threading.Event()
    model.script(Stream([held, *say("Hello.").parts]), say("Sunny."))
    chat.send("Hello")
    await eventually(lambda: model.bodies)

    chat.send("/weather Oslo")
    held.set()
    await chat.ending()

    assert said(model) == ["Hello", "/weather Oslo", "Report the weather in Oslo."]


@pytest.mark.parametrize(
    "message", ["/etc/hosts is odd", "/weather/today", "/tmp is full", "/", "See /weather x"]
)
async def test_other_messages_are_left_alone(chat, model, expanded, message):
    model.script(say("I see."))

    await chat.ask(message)

    assert (said(model), expanded) == ([message], [])


async def test_a_command_that_fails_says_why(chat, model, expanded):
    model.script(say("Which city?"))

    assert (await chat.ask("/weather")).status == "answered"

    assert chat.told(ev.NoteAdded)[0].label == "Could not load /weather: It needs a city."
    assert "It needs a city." in said(model)[1]


async def test_a_blocked_message_reaches_no_server(chat, model, expanded):
    chat.settings.update(guardrails=Guardrails(block=("Atlantis",)))
    model.script(say("Hello."))

    await chat.ask("/weather Atlantis")
    chat.session.resume()
    await chat.ending()

    assert expanded == []
