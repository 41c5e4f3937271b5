"""What single providers demand, with their errors in the words that their users have reported."""

import json

import pytest
from msgspec.structs import replace

from sayso.errors import SaysoError
from sayso.journal.values import Usage
from sayso.models.connection import Connection
from sayso.models.failures import from_error_body
from sayso.models.presets import preset_for
from sayso.models.prices import price
from sayso.models.schemas import portable_schema
from sayso.settings.assistant import ModelChoice
from sayso.settings.schema import Provider
from sayso.trace.seen import what_it_saw
from tests.support.model import Failure, Stream, call, calls, chunk, say
from tests.support.model import _Handler as model_handler


def error(message, **fields):
    return {"error": {"message": message, **fields}}


@pytest.fixture
def use(chat, model, monkeypatch):
    monkeypatch.setattr("sayso.agent.steps.RETRY_DELAYS", (0, 0))
    return lambda preset: chat.settings.update(providers=(Provider("Test", model.url, preset=preset),))


@pytest.mark.parametrize(("preset", "foreign"), [("mistral", "call_0"), ("anthropic", "functions.time:0")])
async def test_another_providers_call_ids_are_replaced(chat, model, use, preset, foreign):
    made = {"id": foreign, "function": {"name": "current_time", "arguments": "{}"}}
    model.script(Stream([chunk("tool_calls", tool_calls=[made])]), say("Noon."), say("Bye."))
    await chat.ask()
    use(preset)

    assert (await chat.ask(model="another")).text == "Bye."
    assert [request["messages"][3]["tool_call_id"] for request in model.requests[1:]] == [
        foreign,
        chat.calls[0].id,
    ]
    assert "Result of current_time" in [x.label for x in what_it_saw(chat.conversation.steps[-1]).parts]


async def test_deepseek_gets_reasoning_with_every_reply(chat, model, use):
    use("deepseek")
    model.script(calls(("current_time", {}), thought="Hm."), call("current_time"), say("Noon."), say("Bye."))

    await chat.ask()
    await chat.ask()

    replies = [message for message in model.requests[3]["messages"] if message["role"] == "assistant"]
    assert [message["reasoning_content"] for message in replies] == ["Hm.", " ", " "]


async def test_gemini_takes_over_a_run_whose_calls_it_did_not_sign(chat, model, use):
    model.script(calls(("current_time", {}), ("list_files", {"path": "."})), say("Done."))
    await chat.ask(max_steps=1)
    use("gemini")

    await chat.ask(model="gemini-3-pro")

    signatures = [made.get("extra_content") for made in model.requests[1]["messages"][2]["tool_calls"]]
    assert signatures == [{"google": {"thought_signature": "skip_thought_signature_validator"}}, None]
    functions = {tool["function"]["name"]: tool["function"] for tool in model.requests[1]["tools"]}
    assert all(x["parameters"]["properties"] for x in functions.values() if "parameters" in x)
    assert "parameters" in functions["read_file"]


@pytest.mark.parametrize(
    ("complaint", "added"),
    [
        ("The `reasoning_content` in the thinking mode must be passed back", b'"reasoning_content":" "'),
        ("Function call is missing a thought_signature", b"skip_thought_signature_validator"),
    ],
)
async def test_a_demand_is_met_behind_a_relay_too(chat, model, complaint, added):
    model.script(call("current_time"), Failure(400, error(complaint)), say("Noon."))

    assert (await chat.ask()).text == "Noon."
    assert [added in body for body in model.bodies] == [False, False, True]


def test_geminis_schemas():
    fields = {
        "level": {"type": "integer", "enum": [1, 2], "examples": [1]},
        "id": {"type": ["string", "integer"], "description": "Which"},
    }

    assert portable_schema({"properties": fields}, preset_for("", "gemini").refuses)["properties"] == {
        "level": {"type": "integer", "description": "(one of [1, 2])"},
        "id": {
            "anyOf": [{"type": "string", "description": "Which"}, {"type": "integer", "description": "Which"}]
        },
    }


@pytest.mark.parametrize("preset", ["anthropic", "openrouter"])
async def test_claude_hears_of_oddly_named_arguments_in_words(chat, model, use, preset):
    use(preset)
    opened = await chat.engine.models.open(chat.options, "c")
    relayed = error("Provider returned error", metadata={"raw": "Property keys should match pattern"})
    schema = {
        "properties": {"id": {"type": "string"}, "$top": {"type": "integer"}},
        "required": ["id", "$top"],
    }

    assert opened.adapt_to(from_error_body(relayed, 400)) == (preset == "openrouter")
    assert portable_schema(schema, opened.dialect.refused) == {
        "type": "object",
        "properties": {"id": {"type": "string"}},
        "required": ["id"],
        "description": '(also needs the argument "$top": {"type": "integer"})',
    }


async def test_thinking_that_is_only_in_the_total_counts_as_output(chat, model):
    usage = {"prompt_tokens": 20, "completion_tokens": 198, "total_tokens": 623}
    model.script(Stream([chunk("stop", content="36") | {"usage": usage}]))

    await chat.ask()

    assert chat.conversation.steps[0].finished.reply.usage == Usage(input=20, output=603)


@pytest.mark.parametrize(
    "finish", ["function_call_filter: MALFORMED_FUNCTION_CALL", "insufficient_system_resource", "aborted"]
)
async def test_a_reply_that_the_server_gave_up_on_is_asked_for_again(chat, model, use, finish):
    model.script(say("Ha", finish=finish), say("Hallo."))

    assert (await chat.ask()).text == "Hallo."


TOO_LARGE = "Request too large for model `x` on tokens per minute (TPM): Limit 6000, Requested 14810"


@pytest.mark.parametrize(
    ("status", "body", "tokens"),
    [
        (413, error(TOO_LARGE, code="rate_limit_exceeded"), 6000),
        (429, error(TOO_LARGE, code="rate_limit_exceeded"), 6000),
        (400, {"message": "140000 tokens, too large for model with 131072 maximum context length"}, 131072),
        (400, error("The prompt is longer than the maximum model length of 4096"), 4096),
    ],
)
def test_a_request_that_can_never_fit_is_an_overflow(status, body, tokens):
    failure = from_error_body(body, status)

    assert (failure.kind, failure.context_tokens, failure.retry) == ("overflow", tokens, False)


@pytest.mark.parametrize(
    ("status", "body", "words"),
    [
        (400, error("gemma:2b does not support tools"), "takes no tools"),
        (404, error("No endpoints found that support tool use."), "takes no tools"),
        (500, error("tools param requires --jinja flag"), "takes no tools"),
        (400, error("The model 'x' does not support the '/v1/chat/completions' API"), "the other API"),
        (400, error("Function tools are not supported. Please use /v1/responses instead."), "the other API"),
        (400, error("Provider returned error", metadata={"raw": "Bad schema"}), "said: Bad schema"),
    ],
)
def test_a_refusal_names_its_cause(status, body, words):
    failure = from_error_body(body, status)

    assert words in str(failure)
    assert not failure.retry


def test_a_wait_that_is_stated_in_the_message():
    body = [error("You exceeded your current quota. Please retry in 53.5s.")]

    assert from_error_body(body, 429).wait == 53.5


@pytest.mark.parametrize(
    ("status", "message", "goes_blind"),
    [
        (400, "messages[1].content must be a string", True),
        (404, "No endpoints found that support image input", True),
        (429, "Rate limit reached for llama-vision", False),
        (503, "The provisioned deployment is busy", False),
    ],
)
async def test_only_a_refusal_of_images_leaves_them_out(chat, status, message, goes_blind):
    opened = await chat.engine.models.open(chat.options, "conversation")

    assert opened.adapt_to(from_error_body(error(message), status), with_images=True) == goes_blind


async def test_the_effort_is_kept_when_only_summaries_are_refused(chat):
    options = replace(chat.options, api="responses")
    opened = await chat.engine.models.open(options, "c", choice=ModelChoice(reasoning_effort="high"))
    unverified = error("Must be verified to generate reasoning summaries", param="reasoning.summary")

    assert opened.adapt_to(from_error_body(unverified, 400))
    assert json.loads(opened.dialect.head("", ()) + b"]}")["reasoning"] == {"effort": "high"}


async def test_the_connection_test_fails_for_a_model_without_tools(chat, model):
    model.script(
        lambda request: Failure(400, error("x does not support tools")) if "tools" in request else say("OK")
    )

    with pytest.raises(SaysoError, match="takes no tools"):
        await chat.engine.models.check(Provider("Test", model.url, "x"))


@pytest.mark.parametrize(
    ("preset", "path", "asked", "sent", "left_out"),
    [
        ("deepseek", "", "/models", "Authorization", "x-api-key"),
        ("bedrock", "/openai/v1", "/v1/models", "Authorization", "x-api-key"),
        ("anthropic", "/v1", "/v1/models?limit=1000", "x-api-key", "Authorization"),
    ],
)
async def test_where_and_how_models_are_listed(model, monkeypatch, preset, path, asked, sent, left_out):
    paths, answer = [], model_handler.do_GET
    monkeypatch.setattr(model_handler, "do_GET", lambda self: (paths.append(self.path), answer(self)))
    connection = Connection(model.url.removesuffix("/v1") + path, "secret", preset_for("", preset))

    assert await connection.model_names() == ["scripted"]
    await connection.close()
    assert (paths, model.headers[0][sent][-6:], model.headers[0][left_out]) == ([asked], "secret", None)


async def test_each_model_at_one_address_has_its_own_context_size(chat, model):
    chat.settings.update(
        providers=(
            Provider("Small", model.url, "small", context_tokens=4096),
            Provider("Large", f"{model.url}/chat/completions", "scripted", context_tokens=65536),
        )
    )

    assert (await chat.engine.models.open(chat.options, "c")).known_context_tokens == 65536


def test_bedrock_has_prices():
    usage = Usage(input=1000, output=1000)
    hosts = ("bedrock-mantle.us-east-1.api.aws", "bedrock-runtime.us-east-1.amazonaws.com")
    mantle, runtime = (price(f"https://{host}/openai/v1", "openai.gpt-5.5", usage) for host in hosts)

    assert mantle == runtime > 0
