"""An exported trace as nested sections, which Markdown and HTML both lay out."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import msgspec

from sayso.journal.values import Json
from sayso.text import count, shorten
from sayso.trace.figures import dollars, duration, total_cost


@dataclass(frozen=True)
class Block:
    label: str
    text: str
    folded: bool = False  # long, and seldom wanted


@dataclass(frozen=True)
class Section:
    kind: str  # run, step, call, aside or note
    title: str
    facts: list[str]
    blocks: list[Block]
    start: float
    seconds: float | None = None
    children: list[Section] = field(default_factory=list)
    after: list[Block] = field(default_factory=list)
    failed: bool = False


def summary_of(trace: Json) -> str:
    runs = trace["runs"]
    facts = [count(len(runs), "run"), count(len(trace["steps"]), "step")]
    facts += [
        count(sum(run["tokens"] for run in runs), "token"),
        dollars(total_cost(x["cost"] for x in runs)),
    ]
    return " · ".join([f"Conversation {trace['conversation']}", *facts, "secrets masked"])


def outline(trace: Json) -> list[Section]:
    return [_run(run, f"Run {number}", trace["steps"]) for number, run in enumerate(trace["runs"], 1)]


def _run(run: Json, title: str, steps: list[Json]) -> Section:
    children = [*(_step(steps[number - 1], steps) for number in run["steps"]), *_beside_steps(run)]
    blocks = [Block("Message", run["message"]), Block("Attached", "\n".join(run["attachments"]))]
    ending = Block("Answer" if run["status"] == "answered" else "Ending", run["text"])
    return Section(
        "run",
        title,
        [run["status"], count(run["tokens"], "token"), dollars(run["cost"])],
        _filled(blocks),
        run["started_at"],
        run["ended_at"] and run["ended_at"] - run["started_at"],
        sorted(children, key=lambda section: section.start),
        _filled([Block("Notices", "\n".join(run["notices"])), ending]),
        failed=run["status"] == "failed",
    )


def _beside_steps(run: Json) -> Iterator[Section]:
    for note in run["notes"]:
        title = "You added" if note["author"] == "user" else "Sayso added"
        yield Section(
            "note", title, [*filter(None, [note["about"]])], [Block("Text", note["text"])], note["at"]
        )
    for cut in run["compactions"]:
        facts = [f"{cut['before']:,} → {cut['after']:,} tokens"]
        yield Section("note", "Compacted", facts, _filled([Block("Summary", cut["summary"])]), cut["at"])
    for aside in run["asides"]:
        blocks = [Block("Request", _indented(aside["request"]), folded=True), Block("Reply", aside["reply"])]
        facts = [aside["model"], *_usage(aside)]
        yield Section(
            "aside", aside["purpose"].capitalize(), facts, blocks, aside["started_at"], aside["seconds"]
        )


def _step(step: Json, steps: list[Json]) -> Section:
    request, facts = step["request"], [step["model"] if step["by"] == "model" else step["by"], *_usage(step)]
    if step["first_token"] is not None:
        facts.append(f"first token {duration(step['first_token'])}")
    shares = ", ".join(f"{source} {tokens:,}" for source, tokens in step["tokens_by_source"].items())
    kept = f" after the {request['keep']:,} of the step before" if request["keep"] else ""
    blocks = [
        Block("Tokens by source", shares),
        Block("Instructions, tools and settings sent", _indented(request["head"]), folded=True),
        Block(f"Messages sent{kept}", _indented(request["add"]), folded=True),
        Block("Retried", "\n".join(step["retries"])),
        Block("Thought", step["thought"]),
        Block("Reply", step["text"]),
    ]
    calls = [_call(call, steps) for call in step["calls"]]
    return Section(
        "step", f"Step {step['step']}", facts, _filled(blocks), step["started_at"], step["seconds"], calls
    )


def _call(call: Json, steps: list[Json]) -> Section:
    blocks = [Block("Arguments", _indented(call["arguments"]) or call["requested"])]
    if "edited" in call["decision"]:
        blocks.append(Block("As the model asked", call["requested"]))
    if preview := call["preview"]:
        lines = [preview["summary"], *preview["warnings"], preview["text"]]
        blocks.append(Block("Preview", "\n".join(filter(None, lines))))
    blocks += (Block("Your note", decision["note"]) for decision in call["decisions"])
    for question in call["questions"]:
        answer = _indented(question["answer"]) or question["action"] or "unanswered"
        blocks += [Block("Question", question["message"]), Block("Your answer", answer)]
    children = [_call(child, steps) for child in call["calls"]]
    if run := call["sub_agent"]:
        children.append(_run(run, run["options"]["assistant"], steps))
    subject = next((x for x in call["arguments"].values() if isinstance(x, str)), "")
    facts = [shorten(subject, 60), call["decision"], "undone" if call["undone"] else call["status"]]
    seconds = call["seconds"]
    return Section(
        "call",
        call["tool"],
        [*filter(None, facts)],
        _filled([*blocks, Block("Result", call["result"] or "")]),
        call["requested_at"] if seconds is None else call["finished_at"] - seconds,
        seconds,
        children,
        failed=call["status"] not in ("ok", "pending"),
    )


def _usage(request: Json) -> list[str]:
    if not (usage := request["usage"]):
        return []
    cached = f" ({usage['cached']:,} cached)" if usage["cached"] else ""
    about = "about " * usage["estimated"]
    return [f"{about}{usage['input']:,} in{cached}, {usage['output']:,} out", dollars(request["cost"])]


def _filled(blocks: list[Block]) -> list[Block]:
    return [block for block in blocks if block.text]


def _indented(value: object) -> str:
    return msgspec.json.format(msgspec.json.encode(value), indent=2).decode() if value else ""
