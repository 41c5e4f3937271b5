"""What the model saw in one step: its exact request, taken apart by source."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import msgspec

from sayso.journal import events as ev
from sayso.journal.requests import Request, rebuild_request
from sayso.journal.state import Call, Step
from sayso.journal.values import Json
from sayso.text import count
from sayso.trace.spans import tokens_by_source

SOURCES = ("instructions", "tools", "skills", "memories", "passages", "summary", "results", "conversation")
_IMAGE_WEIGHT = 4_000


@dataclass(slots=True)
class Part:
    source: str
    label: str  # "User", "Result of read_file", or a tool's name
    text: str
    images: int = 0
    tokens: int = 0  # its share of what the server counted for the whole request
    new: bool = False  # the step before did not have it


@dataclass(frozen=True)
class Seen:
    parts: list[Part]  # in the request's order
    previous: Step | None  # the request before it in the same context
    dropped: list[Part]  # what that one had, and this one has not
    extends: bool  # it starts with all of that request, so a prompt cache can serve it

    @property
    def by_source(self) -> dict[str, list[Part]]:
        groups = {source: [x for x in self.parts if x.source == source] for source in SOURCES}
        return {source: parts for source, parts in groups.items() if parts}

    @property
    def change(self) -> str:
        """What changed, in a line. Empty for a first step."""
        if self.previous is None:
            return ""
        added = [part for part in self.parts if part.new]
        told = [
            f"{count(len(parts), 'part')} {verb} ({count(sum(x.tokens for x in parts), 'token')})"
            for verb, parts in (("added", added), ("dropped", self.dropped))
            if parts
        ]
        return f"Since step {self.previous.number}: {', '.join(told) or 'the same text'}"


def what_it_saw(step: Step) -> Seen:
    """It has no parts if a saved script stood in for the model."""
    if step.started.recipe:
        return Seen([], None, [], False)
    steps = [each for each in step.run.thread.steps if each.number <= step.number]
    previous = next((each for each in reversed(steps[:-1]) if not each.started.recipe), None)
    if previous is None:
        return Seen(_parts(step, rebuild_request(steps)), None, [], False)
    changes, before = step.started.request, previous.started.request
    if changes.head is None and changes.keep == before.keep + len(before.add):
        return Seen(_parts(step, rebuild_request(steps), new_from=changes.keep), previous, [], True)
    parts = _parts(step, rebuild_request(steps))
    earlier = _parts(previous, rebuild_request(steps[: steps.index(previous) + 1]))
    for part in _missing_from(earlier, parts):
        part.new = True
    return Seen(parts, previous, _missing_from(parts, earlier), False)


def _missing_from(known: list[Part], parts: list[Part]) -> list[Part]:
    left = Counter((part.label, part.text) for part in known)
    missing = []
    for part in parts:
        left[part.label, part.text] -= 1
        if left[part.label, part.text] < 0:
            missing.append(part)
    return missing


def _parts(step: Step, request: Request, new_from: float = float("inf")) -> list[Part]:
    body = msgspec.json.decode(request.body())
    instructions, *items = body.get("messages") or body["input"]
    parts = [Part("instructions", "Instructions", instructions["content"])]
    for tool in body.get("tools", ()):
        definition = tool.get("function", tool)
        parts.append(Part("tools", definition["name"], msgspec.json.encode(definition).decode()))
    reader = _Reader(step)
    for index, item in enumerate(items):
        for part in reader.read(item, is_recap=index == 0 and "summary" in step.started.sizes):
            part.new = index >= new_from
            parts.append(part)
    tokens = tokens_by_source(step)
    weights: Counter[str] = Counter()
    for part in parts:
        weights[part.source] += _weight(part)
    for part in parts:
        part.tokens = round(tokens.get(part.source, 0) * _weight(part) / weights[part.source])
    return parts


def _weight(part: Part) -> int:
    return len(part.text) + part.images * _IMAGE_WEIGHT + 1


class _Reader:
    """Names the items of either protocol, in order, with the help of the journal."""

    def __init__(self, step: Step) -> None:
        thread = step.run.thread
        calls = [call for each in thread.steps for call in each.calls]
        self._calls = {sent: call for call in calls for sent in (call.id, call.requested.wire_id)}
        # Sayso's additions join the user's message, and may be masked, so they are known by how they open.
        self._notes = {
            _opening(note.text): note
            for run in thread.runs
            for note in run.entries
            if isinstance(note, ev.NoteAdded) and note.author == "sayso" and note.seq < step.seq
        }
        self._answered: Call | None = None

    def read(self, item: Json, is_recap: bool) -> Iterator[Part]:
        answered, self._answered = self._answered, None
        if item.get("role") == "tool" or item.get("type") == "function_call_output":
            self._answered = call = self._calls[item.get("tool_call_id") or item["call_id"]]
            source = "skills" if call.tool == "load_skill" else "results"
            yield Part(source, f"Result of {call.tool}", item.get("content") or item.get("output", ""))
        elif item.get("role") != "user":
            yield from _said_by_model(item)
        else:
            text, images = _content(item["content"])
            if is_recap:
                yield Part("summary", "Summary of earlier steps", text)
            elif answered and any(x.finished and x.finished.images for x in answered.step.calls) and images:
                yield Part("results", "Images that tools returned", text, images)
            else:
                yield from self._split(text, images)

    def _split(self, text: str, images: int) -> Iterator[Part]:
        source, label = "conversation", "User"
        held: list[str] = []
        for paragraph in text.split("\n\n"):
            if paragraph and (note := self._notes.get(_opening(paragraph))):
                if held:
                    yield Part(source, label, "\n\n".join(held))
                source = note.source if note.source in SOURCES else "conversation"
                source = "skills" if note.label and not note.source else source
                label, held = note.label or note.source.capitalize() or "Sayso", []
            held.append(paragraph)
        yield Part(source, label, "\n\n".join(held), images)


def _said_by_model(item: Json) -> Iterator[Part]:
    if item.get("type") == "reasoning":
        yield Part("conversation", "Thought", msgspec.json.encode(item).decode())
        return
    if thought := item.get("reasoning_content") or item.get("reasoning"):
        yield Part("conversation", "Thought", str(thought))
    if text := _content(item.get("content") or "")[0]:
        yield Part("conversation", "Model", text)
    calls = [item] if "arguments" in item else [call["function"] for call in item.get("tool_calls", ())]
    for call in calls:
        yield Part("conversation", f"Call of {call['name']}", call["arguments"])


def _content(content: str | list[Json]) -> tuple[str, int]:
    if isinstance(content, str):
        return content, 0
    texts = [piece.get("text") or piece.get("refusal", "") for piece in content if "image_url" not in piece]
    return "".join(texts), len(content) - len(texts)


def _opening(text: str) -> str:
    return text[:60].partition("\n")[0]
