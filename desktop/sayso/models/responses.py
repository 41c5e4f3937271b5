"""The Responses protocol, which OpenAI's and Azure's reasoning models need for tools."""

from collections.abc import Sequence
from typing import Literal

from sayso.journal.loose_json import as_count, as_storable, as_text
from sayso.journal.state import Call, Step
from sayso.journal.values import Json, Reply, Usage
from sayso.models.dialect import (
    Completion,
    Definition,
    Dialect,
    Emit,
    StreamReader,
    encode,
    replayable_arguments,
)
from sayso.models.failures import broke_off, from_error_body
from sayso.models.schemas import portable_schema
from sayso.text import well_formed


class ResponsesDialect(Dialect):
    path = "/responses"
    optional_fields = frozenset({"reasoning", "summary", "include", "prompt_cache_key"})

    def head(self, instructions: str, tools: Sequence[Definition]) -> bytes:
        reasoning = {} if "summary" in self.refused else {"summary": "auto"}
        if self.choice.reasoning_effort:
            reasoning["effort"] = self.choice.reasoning_effort
        body: Json = {
            "model": self.options.model,
            "stream": True,
            "store": False,  # otherwise the provider keeps the conversation for 30 days or more
            "temperature": self.choice.temperature,
            "max_output_tokens": self.choice.max_output_tokens,
            "reasoning": reasoning or None,
            "include": ["reasoning.encrypted_content"],
            "prompt_cache_key": self.conversation,
        }
        if tools:
            body["tools"] = [self._define(tool) for tool in tools]
        return self._open(body | {"input": [_message("system", instructions)]})

    def reply(self, step: Step, brief: bool) -> list[bytes]:
        assert step.finished is not None
        reply = step.finished.reply
        items = reply.replay if self._made_here(step) and not brief else None
        if not items:
            items = [_message("assistant", reply.text)] if reply.text else []
            items += [{"type": "function_call"}] * len(step.calls)
        calls = iter(step.calls)
        return [
            encode(x | self._call(next(calls), brief) if x.get("type") == "function_call" else x)
            for x in items
        ]

    def result(self, call: Call, text: str) -> bytes:
        return encode({"type": "function_call_output", "call_id": self._wire_id(call), "output": text})

    def message(self, role: str, text: str) -> bytes:
        return encode(_message(role, text))

    def pictured(self, text: str, images: Sequence[str]) -> bytes:
        parts = [{"type": "input_image", "image_url": image, "detail": "auto"} for image in images]
        return encode(_message("user", [{"type": "input_text", "text": text}, *parts]))

    def reader(self, emit: Emit) -> StreamReader:
        return ResponsesReader(emit)

    def _define(self, tool: Definition) -> Json:
        return {
            "type": "function",
            "name": tool.name,
            "description": tool.description,
            "parameters": portable_schema(tool.schema, self.refused),
            "strict": False,
        }

    def _call(self, call: Call, brief: bool) -> Json:
        arguments = replayable_arguments(call, brief)
        return {"call_id": self._wire_id(call), "name": call.tool, "arguments": arguments}


def _message(role: str, content: str | list[Json]) -> Json:
    """OpenAI infers the type, but Azure's project endpoints do not."""
    return {"type": "message", "role": role, "content": content}


class ResponsesReader(StreamReader):
    def __init__(self, emit: Emit) -> None:
        super().__init__(emit)
        self._items: list[Json] = []
        self._streaming_calls: dict[object, int] = {}
        self._response: Json | None = None

    def feed(self, event: Json) -> None:
        match event.get("type"):
            case "response.output_text.delta" | "response.refusal.delta":
                self._add_text(as_text(event["delta"]))
            case "response.reasoning_summary_text.delta" | "response.reasoning_text.delta":
                self._add_thought(as_text(event["delta"]))
            case "response.reasoning_summary_part.added" if self._thought:
                self._add_thought("\n\n")
            case "response.output_item.added" if event["item"].get("type") == "function_call":
                index = self._streaming_calls[event.get("output_index")] = self._open_call()
                self._calls[index].name = as_text(event["item"].get("name"))
                self._add_arguments(index, "")
            case "response.output_item.added" if event["item"].get("type") == "message" and self._text:
                self._add_text("\n\n")
            case "response.function_call_arguments.delta":
                if (streaming := self._streaming_calls.get(event.get("output_index"))) is not None:
                    self._add_arguments(streaming, as_text(event["delta"]))
            case "response.output_item.done":
                self._items.append(event["item"])
            case "response.completed" | "response.incomplete":
                self._response = event["response"]
            case "response.failed":
                raise from_error_body(event["response"].get("error"))
            case "error":
                raise from_error_body(event)

    def finish(self) -> Completion:
        response = self._response
        if response is None:
            raise broke_off()
        items = as_storable(self._items or response.get("output") or [])
        last = items[-1] if items and _ending(response) != "stop" else {}
        if last.get("type") == "function_call" and not as_text(last.get("arguments")).strip():
            items.pop()  # cut before its arguments, it would pass for a call that has none
        if not self._text:
            parts = (part for item in items if item.get("type") == "message" for part in item["content"])
            self._add_text("".join(as_text(part.get("text") or part.get("refusal")) for part in parts))
        # Only whole items count as calls; what streamed before was for show.
        self._calls = []
        for item in items:
            if item.get("type") == "function_call":
                call = self._calls[self._open_call()]
                call.id, call.name = as_text(item.get("call_id")), as_text(item.get("name"))
                call.pieces = [as_text(item.pop("arguments", ""))]
        # The provider refuses reasoning that nothing follows, or that it cannot restore unstored.
        items = [
            x for x in items if x.get("type") != "reasoning" or x.get("encrypted_content") or x.get("content")
        ]
        while items and items[-1].get("type") == "reasoning":
            items.pop()
        usage = response.get("usage")
        reply = Reply(
            text=well_formed("".join(self._text)),
            thought=well_formed("".join(self._thought)),
            finish=_ending(response),
            usage=Usage(
                input=as_count(usage, "input_tokens"),
                output=as_count(usage, "output_tokens"),
                cached=as_count(usage, "input_tokens_details", "cached_tokens"),
                cache_written=as_count(usage, "input_tokens_details", "cache_write_tokens"),
                reasoning=as_count(usage, "output_tokens_details", "reasoning_tokens"),
            ),
            replay=items if not self._text or any(x.get("type") == "message" for x in items) else None,
        )
        return Completion(reply, self._calls)


def _ending(response: Json) -> Literal["stop", "length", "filtered"]:
    reason = (response.get("incomplete_details") or {}).get("reason")
    return "filtered" if reason == "content_filter" else "length" if reason else "stop"
