import socket

import pytest

from sayso.errors import SaysoError
from sayso.journal import events as ev
from sayso.journal.values import Usage
from sayso.models.presets import is_local, normalise_address, preset_for
from sayso.models.prices import price
from sayso.settings.schema import Provider
from tests.support.model import Failure, FakeModel, Stream, chunk, say


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr("sayso.agent.steps.RETRY_DELAYS", (0, 0))


def error(message, **fields):
    return {"error": {"message": message, **fields}}


@pytest.mark.parametrize(
    ("reply", "attempts", "kind", "words"),
    [
        (Failure(401), 1, "key", "did not accept the API key"),
        (Failure(400, [error("API key not valid.")]), 1, "key", "API key not valid."),
        (Failure(404, error("The model `x` does not exist")), 1, "model", "does not know this model"),
        (Failure(404), 1, "model", "/v1"),
        (Failure(429), 3, "rate_limit", "rate limit"),
        (Failure(429, headers={"Retry-After": "200"}), 1, "rate_limit", "200 s"),
        (Failure(429, error("No", code="insufficient_quota")), 1, "rate_limit", "no credit"),
        (Failure(400, error("prompt is too long")), 1, "overflow", "no longer fits"),
        (Failure(503), 3, "server", "HTTP 503"),
        (Stream([chunk(content="Hm"), error("Overloaded")]), 3, "server", "Overloaded"),
        (Stream([b"data: {not json\n\n"]), 1, "server", "not in the expected form"),
        (Stream([{"choices": [7]}]), 1, "server", "not in the expected form"),
    ],
)
async def test_a_failure_is_plain_and_retry_loses_nothing(chat, model, reply, attempts, kind, words):
    model.script(*[reply] * attempts, say("Back."))

    failed = await chat.ask("Keep this")

    assert (failed.status, failed.failure, len(model.bodies)) == ("failed", kind, attempts)
    assert words in failed.text
    assert len(chat.told(ev.StepRetried)) == attempts - 1
    chat.session.resume()
    assert (await chat.ending()).text == "Back."
    assert (len(set(model.bodies)), len(chat.conversation.steps)) == (1, 1)


async def test_a_dead_server_is_named(chat):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        host = f"127.0.0.1:{unused.getsockname()[1]}"
        failed = await chat.ask(base_url=f"http://{host}/v1")

    assert failed.failure == "connection"
    assert f"Cannot reach {host}" in failed.text


async def test_a_key_goes_only_to_its_own_address_and_never_to_disk(chat, model, home, monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "OPENAI_ADMIN_KEY"):
        monkeypatch.setenv(name, "ambient-secret")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Team: ambient-secret")
    chat.settings.update(providers=(Provider("Test", model.url, preset="openai"),))
    assert chat.engine.keys.store(model.url, "sk-own-secret") is False  # there is no keyring here
    model.script(Failure(401, error("Incorrect API key: sk-own-secret")))

    await chat.ask()
    with FakeModel() as other:
        other.script(say("Hi."))
        await chat.ask(base_url=other.url)

    assert model.headers[0]["Authorization"] == "Bearer sk-own-secret"
    assert "ambient" not in str(model.headers[0])
    assert "secret" not in str(other.headers[0])
    assert "Authorization" not in other.headers[0]
    assert not any(b"own-secret" in path.read_bytes() for path in home.rglob("*") if path.is_file())


async def test_neither_a_redirect_nor_a_proxy_gets_a_local_conversation(chat, model, monkeypatch):
    with FakeModel() as other:
        monkeypatch.setenv("HTTP_PROXY", other.url.removesuffix("/v1"))
        model.script(Failure(307, headers={"Location": f"{other.url}/chat/completions"}))

        assert (await chat.ask()).status == "failed"

    assert (len(model.bodies), other.bodies) == (1, [])


async def test_the_model_list_and_the_connection_test(chat, model):
    provider = Provider("Test", model.url, "scripted")
    model.models = ["b", "models/a"]
    model.script(say("OK"), Failure(401))

    assert await chat.engine.models.list_models(provider, "unsaved") == ["a", "b"]
    assert await chat.engine.models.check(provider) == "OK"
    with pytest.raises(SaysoError, match="API key"):
        await chat.engine.models.check(provider)


def test_addresses():
    assert normalise_address(" HTTP://LocalHost:80/v1/chat/completions/ ") == "http://localhost:80/v1"
    for bad in (
        "localhost:11434",
        "http://user:pw@host/v1",
        "http://host/v1?key=1",
        "http://host:x",
        "ftp://a",
    ):
        with pytest.raises(SaysoError):
            normalise_address(bad)
    assert preset_for("https://shop.openai.azure.com/openai/v1").name == "azure"
    assert preset_for("http://127.0.0.1:11434/v1").name == "ollama"
    for lookalike in (
        "https://api.openai.com.example/v1",
        "http://api.openai.com/v1",
        "https://apixopenai.com",
    ):
        assert preset_for(lookalike).key_variable == ""
    assert [is_local(f"http://{host}/v1") for host in ("[::1]:1", "localhost.example")] == [True, False]


def test_a_price_is_known_or_unknown_but_never_guessed():
    usage = Usage(input=1_000_000, cached=500_000, output=100_000)

    assert price("https://api.openai.com/v1", "gpt-5", usage) == pytest.approx(0.625 + 0.0625 + 1.0)
    assert price("https://api.openai.com/v1", "made-up", usage) is None
    assert price("https://models.example/v1", "gpt-5", usage) is None
