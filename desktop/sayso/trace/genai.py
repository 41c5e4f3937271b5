"""A stretch of a run as spans that follow OpenTelemetry's GenAI conventions."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from sayso.journal import events as ev
from sayso.journal.state import Call, Run, Step
from sayso.journal.values import Json, RunOptions, Usage
from sayso.models.presets import OTHER, preset_for
from sayso.trace.spans import end_of

_FINISH = {"stop": "stop", "length": "length", "filtered": "content_filter"}


@dataclass(frozen=True)
class Record:
    id: int  # the `seq` of an event, and so unique in its conversation
    parent: int  # 0: none
    operation: str
    subject: str
    start: float
    end: float
    attributes: Json
    content: dict[str, Any]  # attributes that are sent only by choice
    error: str = ""


def latest_stretch(run: Run) -> list[Record]:
    """What has ended since the run's previous pause, under one span for the agent."""
    since = run.endings[-2] if len(run.endings) > 1 else run.started
    ending = run.endings[-1]
    agent = _agent(run, ending.seq, 0, since.at, ending.at, ending.text)
    return [agent, *_within(run, agent.id, since.seq)]


def _agent(run: Run, span: int, parent: int, start: float, end: float, answer: str) -> Record:
    name, finished = run.options.assistant or "General", run.finished
    attributes = _server(run.options) | {
        "gen_ai.agent.name": name,
        "sayso.status": finished and finished.status,
    }
    content = {
        "gen_ai.input.messages": [_message("user", run.started.text)],
        "gen_ai.output.messages": [_message("assistant", answer) | {"finish_reason": "stop"}],
    }
    error = (finished.failure or "_OTHER") if finished and finished.status == "failed" else ""
    return Record(span, parent, "invoke_agent", name, start, end, attributes, content, error)


def _within(run: Run, parent: int, since: int) -> Iterator[Record]:
    for step in run.steps:
        if (step.finished or step.started).seq > since and not step.started.recipe:
            yield _chat(step, parent)
        for call in step.calls:
            yield from _tool(call, parent, since)
    for aside in run.asides:
        if aside.seq > since:
            attributes = _usage(aside.reply.usage, aside.cost)
            attributes |= {"gen_ai.request.model": aside.model, "sayso.purpose": aside.purpose}
            yield Record(
                aside.seq, parent, "chat", aside.model, aside.at - aside.seconds, aside.at, attributes, {}
            )


def _chat(step: Step, parent: int) -> Record:
    model, finished, start = step.options.model, step.finished, step.started.at
    attributes = _server(step.options) | {"sayso.step": step.number, "sayso.retries": len(step.retries)}
    if finished is None:
        return Record(
            step.seq, parent, "chat", model, start, end_of(step) or start, attributes, {}, "unfinished"
        )
    finish = "tool_call" if step.calls else _FINISH[finished.reply.finish]
    attributes |= _usage(finished.reply.usage, finished.cost)
    attributes |= {
        "gen_ai.response.finish_reasons": [finish],
        "gen_ai.response.time_to_first_chunk": finished.first_token,
    }
    reply: Json = _message("assistant", finished.reply.text) | {"finish_reason": finish}
    reply["parts"] += [
        {"type": "tool_call", "id": x.id, "name": x.tool, "arguments": x.arguments} for x in step.calls
    ]
    content = {"gen_ai.input.messages": [*_news_for(step)], "gen_ai.output.messages": [reply]}
    return Record(finished.seq, parent, "chat", model, start, finished.at, attributes, content)


def _news_for(step: Step) -> Iterator[Json]:
    """What came since the step before. The whole history in each span would grow with its square."""
    entries = step.run.entries[: step.run.entries.index(step)]
    last = max((n for n, entry in enumerate(entries) if isinstance(entry, Step)), default=-1)
    if last < 0:
        yield _message("user", step.run.started.text)
    for entry in entries[max(last, 0) :]:
        if isinstance(entry, ev.NoteAdded):
            yield _message("user", entry.text)
            continue
        for call in entry.calls:
            response = call.finished and call.finished.result
            yield {
                "role": "tool",
                "parts": [{"type": "tool_call_response", "id": call.id, "response": response}],
            }


def _tool(call: Call, parent: int, since: int) -> Iterator[Record]:
    finished, run = call.finished, call.subrun
    if finished and finished.seq <= since:
        return
    if finished:  # else it waits for the user, and what has ended under it goes under the agent
        attributes = {
            "gen_ai.tool.name": call.tool,
            "gen_ai.tool.call.id": call.id,
            "sayso.status": finished.status,
        }
        if decided := call.decided:
            by = (
                decided.by.partition(":")[0]
                if decided.by.startswith(("user", "rule", "default"))
                else "guard"
            )
            attributes |= {"sayso.decision": decided.decision, "sayso.decided_by": by}
        content = {"gen_ai.tool.call.arguments": call.arguments, "gen_ai.tool.call.result": finished.result}
        error, start = "" if finished.status == "ok" else finished.status, finished.at - finished.seconds
        yield Record(
            call.seq, parent, "execute_tool", call.tool, start, finished.at, attributes, content, error
        )
        parent = call.seq
        if run:
            yield _agent(run, run.seq, parent, run.started.at, finished.at, finished.result)
            parent = run.seq
    for child in call.children:
        yield from _tool(child, parent, since)
    if run:
        yield from _within(run, parent, since)


def _server(options: RunOptions) -> Json:
    preset = preset_for(options.base_url)
    return {
        "gen_ai.provider.name": "openai_compatible" if preset is OTHER else preset.name.lower(),
        "gen_ai.request.model": options.model,
        "server.address": urlsplit(options.base_url).hostname,
    }


def _usage(usage: Usage, cost: float | None) -> Json:
    return {
        "gen_ai.usage.input_tokens": usage.input,
        "gen_ai.usage.output_tokens": usage.output,
        "gen_ai.usage.cache_read.input_tokens": usage.cached,
        "gen_ai.usage.cache_creation.input_tokens": usage.cache_written,
        "gen_ai.usage.reasoning.output_tokens": usage.reasoning,
        "sayso.usage.estimated": usage.estimated,
        "sayso.cost_usd": cost,
    }


def _message(role: str, text: str) -> Json:
    return {"role": role, "parts": [{"type": "text", "content": text}] if text else []}
