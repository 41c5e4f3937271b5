"""The Chat Completions protocol, as the many servers that speak it really do."""

from collections.abc import Sequence
from typing import Any, Literal

from sayso.journal import events as ev
from sayso.journal.arguments import parse_arguments
from sayso.journal.loose_json import as_count, as_dollars, as_storable, as_text
from sayso.journal.state import Call, Step
from sayso.journal.values import Json, Reply, Usage
from sayso.models.dialect import (
    Completion,
    Definition,
    Dialect,
    Emit,
    StreamReader,
    abridge,
    encode,
    replayable_arguments,
)
from sayso.models.failures import ModelError, broke_off, from_error_body
from sayso.models.presets import RICH_SCHEMAS, THOUGHTLESS_REPLY, UNSIGNED_CALLS
from sayso.models.schemas import portable_schema
from sayso.models.think_tags import ThinkTags
from sayso.text import shorten, well_formed

_THOUGHT_FIELDS = ("reasoning_content", "reasoning")
_ENDINGS: dict[str, Literal["length", "filtered"]] = {
    "length": "length",
    "model_length": "length",
    "content_filter": "filtered",
}
# DeepSeek's two, and Gemini's for a call that it could not parse.
_FAILED_ENDINGS = ("error", "aborted", "insufficient_system_resource", "function_call_filter")
# What Google documents for calls that Gemini did not make.
_NO_SIGNATURE = {"google": {"thought_signature": "skip_thought_signature_validator"}}


class ChatDialect(Dialect):
    path = "/chat/completions"
    optional_fields = frozenset({*_THOUGHT_FIELDS, "reasoning_details", "stream_options", "max_tokens"})

    def head(self, instructions: str, tools: Sequence[Definition]) -> bytes:
        body: Json = {"model": self.options.model, "stream": True, "stream_options": {"include_usage": True}}
        # OpenAI's newer models take the output limit only by its newer name, which few other servers know.
        limit = "max_completion_tokens" if "max_tokens" in self.refused else "max_tokens"
        choice = self.choice
        body |= {"temperature": choice.temperature, "reasoning_effort": choice.reasoning_effort}
        body[limit] = choice.max_output_tokens
        if tools:
            body["tools"] = [{"type": "function", "function": self._define(tool)} for tool in tools]
        return self._open(body | {"messages": [{"role": "system", "content": instructions}]})

    def reply(self, step: Step, brief: bool) -> list[bytes]:
        assert step.finished is not None
        reply, made_here = step.finished.reply, self._made_here(step)
        message = self._from_assistant(reply.text or None)
        if step.calls:
            message["tool_calls"] = [self._call(call, made_here, brief) for call in step.calls]
            if UNSIGNED_CALLS in self.refused:
                message["tool_calls"][0].setdefault("extra_content", _NO_SIGNATURE)
        if made_here and reply.replay:
            # It goes back in the field that it came in; `true` stands for the thought's text.
            thought = abridge(reply.thought) if brief else reply.thought
            for name, value in reply.replay.items():
                if name not in self.refused:
                    message[name] = thought if value is True else value
        return [encode(message)]

    def result(self, call: Call, text: str) -> bytes:
        return encode({"role": "tool", "tool_call_id": self._wire_id(call), "content": text})

    def message(self, role: str, text: str) -> bytes:
        return encode(self._from_assistant(text) if role == "assistant" else {"role": role, "content": text})

    def pictured(self, text: str, images: Sequence[str]) -> bytes:
        parts = [{"type": "image_url", "image_url": {"url": image}} for image in images]
        return encode({"role": "user", "content": [{"type": "text", "text": text}, *parts]})

    def reader(self, emit: Emit) -> StreamReader:
        return ChatReader(emit)

    def _define(self, tool: Definition) -> Json:
        parameters = portable_schema(tool.schema, self.refused)
        function = {"name": tool.name, "description": tool.description}
        left_out = RICH_SCHEMAS in self.refused and not parameters["properties"]
        return function if left_out else function | {"parameters": parameters}

    def _from_assistant(self, text: str | None) -> Json:
        message = {"role": "assistant", "content": text}
        if THOUGHTLESS_REPLY in self.refused:
            message["reasoning_content"] = " "  # an empty one is refused too
        return message

    def _call(self, call: Call, made_here: bool, brief: bool) -> Json:
        function = {"name": call.tool, "arguments": replayable_arguments(call, brief)}
        extra = call.requested.replay if made_here else None
        return {"id": self._wire_id(call), "type": "function", "function": function, **(extra or {})}


class ChatReader(StreamReader):
    def __init__(self, emit: Emit) -> None:
        super().__init__(emit)
        self._tags = ThinkTags(self._add_text, self._add_thought, self._text_was_thought)
        self._call_at_index: dict[object, int] = {}
        self._replay: Json = {}
        self._early_signature: Json | None = None
        self._ending = ""
        self._usage: Json | None = None

    def feed(self, event: Json) -> None:
        if event.get("error"):
            raise from_error_body(event)
        self._usage = event.get("usage") or (event.get("x_groq") or {}).get("usage") or self._usage
        for choice in (event.get("choices") or ())[:1]:
            self._ending = choice.get("finish_reason") or self._ending
            if delta := choice.get("delta") or choice.get("message"):
                self._read_reasoning(delta)
                self._read_content(delta.get("content") or delta.get("refusal"))
                for fragment in delta.get("tool_calls") or ():
                    self._read_call(fragment)
                if signature := delta.get("extra_content"):
                    self._early_signature = {"extra_content": as_storable(signature)}

    def finish(self) -> Completion:
        ending = as_text(self._ending).partition(":")[0]  # Gemini adds its cause
        if ending in _FAILED_ENDINGS:
            message = f"The model's server failed in the middle of its reply ({shorten(self._ending, 80)})."
            raise ModelError("server", well_formed(message), retry=True)
        if not (self._ending or self.ended):
            raise broke_off()
        self._tags.finish()
        if ending in _ENDINGS and self._calls and not "".join(self._calls[-1].pieces).strip():
            self._calls.pop()  # cut before its arguments, it would pass for a call that has none
        if self._calls and not any(call.replay for call in self._calls):
            self._calls[0].replay = self._early_signature
        usage = self._usage
        read = as_count(usage, "prompt_tokens")
        # Gemini bills its thinking as output, but counts it only in the total.
        beyond_input = as_count(usage, "total_tokens") - read if read else 0
        reply = Reply(
            text=well_formed("".join(self._text)),
            thought=well_formed("".join(self._thought)),
            finish=_ENDINGS.get(ending, "stop"),
            usage=Usage(
                input=read,
                output=max(as_count(usage, "completion_tokens"), beyond_input),
                cached=as_count(usage, "prompt_tokens_details", "cached_tokens"),
                cache_written=as_count(usage, "prompt_tokens_details", "cache_write_tokens"),
                reasoning=as_count(usage, "completion_tokens_details", "reasoning_tokens"),
            ),
            replay=as_storable(self._replay) or None,
        )
        return Completion(reply, self._calls, as_dollars(usage.get("cost") if usage else None))

    def _read_reasoning(self, delta: Json) -> None:
        thought = ""
        for name in _THOUGHT_FIELDS:
            if thought := as_text(delta.get(name)):
                self._replay[name] = True
                break
        details = delta.get("reasoning_details") or ()
        for detail in details:
            _merge_detail(self._replay.setdefault("reasoning_details", []), detail)
        thought = thought or "".join(as_text(x.get("text") or x.get("summary")) for x in details)
        if thought:
            self._tags.expect_none()
            self._add_thought(thought)

    def _read_content(self, content: Any) -> None:
        if isinstance(content, str):
            self._tags.feed(content)
            return
        for block in content or ():  # Mistral's form
            if block.get("type") == "thinking":
                parts = block.get("thinking")
                self._add_thought(as_text(parts) or "".join(as_text(x.get("text")) for x in parts or ()))
            else:
                self._tags.feed(as_text(block.get("text")))

    def _read_call(self, fragment: Json) -> None:
        function = fragment.get("function") or {}
        wire_id, name = as_text(fragment.get("id")), as_text(function.get("name"))
        piece = function.get("arguments") or ""
        if not isinstance(piece, str):
            piece = encode(piece).decode()
        index = self._find_call(fragment.get("index"), wire_id, name, piece)
        if index is None:
            if not name and not wire_id and fragment.get("index") in self._call_at_index:
                name = self._calls[self._call_at_index[fragment.get("index")]].name
            index = self._open_call()
        self._call_at_index[fragment.get("index")] = index
        call = self._calls[index]
        call.id = call.id or wire_id
        # Some servers repeat the whole name in every fragment; others send it in parts.
        call.name = name if name.startswith(call.name) else call.name + name
        if signature := fragment.get("extra_content"):
            call.replay = {"extra_content": as_storable(signature)}
        self._add_arguments(index, piece)

    def _find_call(self, wire_index: object, wire_id: str, name: str, piece: str) -> int | None:
        """The call that a fragment continues, or None if it starts one."""
        index = self._call_at_index.get(wire_index)
        if index is None and wire_index is None and self._calls:
            index = len(self._calls) - 1
        if index is None:
            return None
        if wire_id and self._calls[index].id not in ("", wire_id):
            same_id = [i for i, call in enumerate(self._calls) if call.id == wire_id]
            if not same_id:
                return None
            index = same_id[-1]
        call = self._calls[index]
        # Neither index nor id is new, but the call is whole and another begins.
        begins = piece.lstrip().startswith("{") or (name not in ("", call.name) and call.name)
        return None if begins and _is_whole(call.pieces) else index

    def _text_was_thought(self) -> None:
        self._thought += self._text
        self._text = []
        self._emit(ev.TextWasThought())


def _is_whole(pieces: list[str]) -> bool:
    if not next((piece for piece in reversed(pieces) if piece.strip()), "").rstrip().endswith("}"):
        return False
    try:
        parse_arguments("".join(pieces))
    except ValueError:
        return False
    return True


def _merge_detail(details: list[Json], fragment: Json) -> None:
    """OpenRouter streams each reasoning block in fragments, and wants the whole blocks back."""
    last = details[-1] if details else {}
    same_block = all(last.get(name) == fragment.get(name) for name in ("type", "index"))
    if not same_block or "data" in fragment:
        details.append(dict(fragment))
        return
    for name, value in fragment.items():
        if name in ("text", "summary"):
            last[name] = as_text(last.get(name)) + as_text(value)
        elif value:
            last[name] = value
