"""A call in a few words."""

from sayso.consent.destinations import leaves
from sayso.journal.state import Call
from sayso.text import shorten
from sayso.trace.spans import decision_of

SCRIPT_TOOL = "run_python"

_OUTCOMES = {  # each status's icon, and its word
    "ok": ("done", ""),
    "error": ("failed", "Failed"),
    "invalid": ("failed", "Invalid"),
    "denied": ("skipped", ""),
    "rejected": ("skipped", ""),
    "cancelled": ("skipped", "Cancelled"),
    "unknown": ("attention", "Outcome unknown"),
}


def title_of(call: Call) -> str:
    if call.finished and call.finished.title:
        return shorten(call.finished.title, 300)
    if call.subrun:
        return f"Asking {call.subrun.options.assistant}: {shorten(call.subrun.started.text, 200)}"
    if call.approval:
        return shorten(call.approval.preview.summary, 300)
    if call.tool == SCRIPT_TOOL:
        return "Script"
    return f"{shorten(call.tool, 80)} {_values(call)}".strip()


def line_of(call: Call) -> str:
    """What tells it from the others of its kind in a list."""
    preview = call.approval.preview if call.approval else None
    if preview and preview.shape == "arguments":
        return " · ".join(f"{name}: {shorten(str(x), 80)}" for name, x in [*leaves(call.arguments)][:12])
    if preview and preview.table and call.tool == "sql_execute":  # a loop's statements all look alike
        return shorten(" · ".join(preview.text.split("\n", 12)[:12]), 300)
    if preview and preview.lead:
        return f"{title_of(call)} · {shorten(preview.lead, 200)}"
    return title_of(call)


def _values(call: Call) -> str:
    texts = [value for value in call.arguments.values() if isinstance(value, str)]
    return " → ".join(shorten(text, 120) for text in texts[: 2 if "to" in call.arguments else 1])


def outcome_of(call: Call) -> tuple[str, str]:
    """Its icon, and the word for what became of it when that is not plain success."""
    if call.finished:
        return ("undone", "Undone") if call.undone else _OUTCOMES[call.finished.status]
    return ("attention", "Collision") if collides(call) else ("working", "")


def tone_of(icon: str) -> str:
    return {"failed": "bad", "attention": "warn"}.get(icon, "plain")


def decision_pill(call: Call) -> tuple[str, str]:
    """Who decided, and the pill's look. A read that ran by default has nothing to say."""
    decided = call.decided
    if decided is None or (decided.decision == "allow" and call.started is None):
        return "", "plain"
    words = shorten(decision_of(call), 44)
    return words[:1].upper() + words[1:], {"approve": "good", "allow": "plain"}.get(decided.decision, "bad")


def collides(call: Call) -> bool:
    """It has no preview yet, because an earlier call changes the same path."""
    message = call.progress.message if call.progress and call.approval is None else ""
    return message.startswith("Waits for an earlier") and ", which also changes " in message


def is_asking(call: Call) -> bool:
    """Its card is up, or will be again as soon as an edit has been previewed."""
    undecided = call.decided is None or call.decided.decision == "revise"
    return call.approval is not None and undecided and call.finished is None


def owner_of(call: Call) -> str:
    """The sub-agent that made it, if one did."""
    run = call.step.run
    return shorten(run.options.assistant, 30) if run.caller else ""
