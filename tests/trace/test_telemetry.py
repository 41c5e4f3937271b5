import json
import subprocess
import sys
from functools import partial

import pytest

from sayso.settings.telemetry import Telemetry
from sayso.trace.redaction import Redactor
from sayso.trace.telemetry import TelemetryExporter, header_key
from tests.support.chat import eventually
from tests.support.collector import Collector
from tests.support.model import call, say

TOKEN = "ghp_" + "a1B2" * 9


@pytest.fixture
def collector():
    with Collector() as server:
        yield server
        server.open.set()


@pytest.fixture
def exporter(chat):
    keys = chat.engine.keys
    exporter = TelemetryExporter(chat.settings, keys, Redactor(chat.settings, keys, chat.engine.assistants))
    chat.session.subscribe(partial(exporter.notice, chat.conversation))
    return exporter


def attributes(span):
    return {x.key: getattr(x.value, x.value.WhichOneof("value")) for x in span.attributes}


async def test_a_run_arrives_as_genai_spans_without_its_content(
    chat, model, collector, exporter, monkeypatch
):
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_HEADERS", "x-team=vets")
    chat.settings.update(telemetry=Telemetry(collector.url, headers=("Authorization",)))
    chat.engine.keys.hold(header_key(collector.url, "Authorization"), "Bearer letmein")
    model.script(call("delegate", task="private task"), call("read_file", path="private.txt"))
    model.script(say("private finding"), say("private answer"))
    await chat.ask("private question")
    await eventually(lambda: collector.spans)

    path, headers, body = collector.requests[0]
    assert (path, headers["Authorization"], headers["x-team"]) == ("/v1/traces", "Bearer letmein", "vets")
    assert b"private" not in body
    names = {span.span_id: span.name for span in collector.spans}
    assert [(names.get(span.parent_span_id), span.name) for span in collector.spans][:7] == [
        (None, "invoke_agent General"),
        ("invoke_agent General", "chat scripted"),
        ("invoke_agent General", "execute_tool delegate"),
        ("execute_tool delegate", "invoke_agent General"),
        ("invoke_agent General", "chat scripted"),
        ("invoke_agent General", "execute_tool read_file"),
        ("invoke_agent General", "chat scripted"),
    ]
    step, read = attributes(collector.spans[1]), attributes(collector.spans[5])
    assert (step["gen_ai.usage.input_tokens"], step["gen_ai.conversation.id"]) == (100, chat.conversation.id)
    assert "sayso.cost_usd" not in step
    assert (read["error.type"], read["sayso.decided_by"]) == ("error", "default")


async def test_content_goes_by_choice_and_a_resumed_run_stays_one_trace(chat, model, collector, exporter):
    chat.settings.update(telemetry=Telemetry(collector.url, content=True))
    model.script(call("write_file", path="a.txt", content=TOKEN), say("Saved."))
    chat.send(f"Save {TOKEN}")
    card = await chat.card()
    await chat.session.close()
    chat.session.approve(card.id)
    await chat.ending()
    spans = await eventually(lambda: len(found := {x.span_id: x for x in collector.spans}) == 5 and found)

    assert len({span.trace_id for span in spans.values()}) == 1
    assert all(TOKEN.encode() not in body for _, _, body in collector.requests)
    write = attributes(next(span for span in spans.values() if span.name == "execute_tool write_file"))
    assert json.loads(write["gen_ai.tool.call.arguments"])["path"] == "a.txt"


async def test_a_collector_that_hangs_and_then_refuses_does_not_touch_the_run(
    chat, model, collector, exporter
):
    chat.settings.update(telemetry=Telemetry(collector.url))
    collector.open.clear()
    collector.status = 401
    model.script(say("One."), say("Two."))
    assert [(await chat.ask()).text, (await chat.ask()).text] == ["One.", "Two."]
    collector.open.set()
    assert "did not take" in await eventually(lambda: exporter.problem)


async def test_it_is_off_by_default_and_then_imports_nothing(chat, model, collector, exporter, monkeypatch):
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", collector.url)
    model.script(say("Hello."))
    await chat.ask()
    await exporter.close()
    assert not collector.requests
    code = "import sys, sayso.trace.telemetry; sys.exit('opentelemetry' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


async def test_settings_that_break_during_a_run_are_reported_once(chat, model, exporter, caplog):
    def break_them(request):
        chat.settings.path.write_text("not [toml")
        return call("current_time")

    model.script(break_them)

    assert (await chat.ask()).status == "failed"
    assert caplog.text == ""
