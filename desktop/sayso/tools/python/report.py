"""What the model is told about a script: why it failed, and how each of its writes ended."""

from collections import defaultdict
from collections.abc import Sequence

from sayso.text import count, shorten
from sayso.tools.contract import Outcome
from sayso.tools.python.calls import BY_NAME, ToolCall, signature

MODULES = (
    "base64 bisect collections copy csv dataclasses datetime decimal fnmatch functools hashlib itertools "
    "json math os.path pathlib random re statistics time tomllib typing unicodedata"
)

_TOOLS_ADVICE = f'Tools are plain functions that need no import; {BY_NAME}("name", …) calls any.'
_ADVICE = {
    "ModuleNotFoundError": f"Only these modules exist here: {MODULES}. {_TOOLS_ADVICE}",
    "NameError": f"Each script starts afresh, with no variables from earlier ones. {_TOOLS_ADVICE}",
    "cannot suspend": "Call tools in a loop or a comprehension, not through map(), filter() or key=.",
    "NotImplementedError": "This interpreter has only part of Python. Write it another way.",
    "AttributeError: module": "This interpreter has only part of each module. Write it another way.",
}
_WORDS = {"ok": "done", "error": "failed", "invalid": "failed", "unknown": "outcome unknown"}
_FEW = 20

Made = Sequence[tuple[ToolCall, Outcome]]


def advice_for(error: str) -> str:
    return next((advice for sign, advice in _ADVICE.items() if sign in error), "")


def tally(made: Made) -> str:
    return ", ".join(f"{len(group):,} {word}" for word, group in _grouped(made).items())


def surprises(made: Made) -> str:
    """The tally, and each call that did not go as the script asked."""
    if not made:
        return ""
    lines = [f"[{count(len(made), 'call')} to change or send something: {tally(made)}.]"]
    for word, group in _grouped(made).items():
        by_reason: defaultdict[str, list[str]] = defaultdict(list)
        for call, outcome in group if word != "done" else ():
            ran = f", which ran as {signature(call.tool.name, outcome.edited)}" if outcome.edited else ""
            by_reason["" if outcome.status == "ok" else shorten(outcome.text, 400)].append(f"- {call}{ran}")
        for reason, entries in by_reason.items():
            lines += [f"{word.capitalize()}: {reason}".strip(), *entries]
    return "\n".join(lines)


def done(made: Made) -> str:
    group = _grouped(made).get("done", [])
    few = len(group) <= _FEW
    entries = [f"- {call}" + (f": {shorten(outcome.text, 160)}" if few else "") for call, outcome in group]
    return "\n".join(["Done, and not to be repeated:", *entries]) if group else ""


def _grouped(made: Made) -> dict[str, list[tuple[ToolCall, Outcome]]]:
    groups = defaultdict(list)
    for call, outcome in made:
        edited = outcome.status == "ok" and outcome.edited is not None
        word = "done with the user's edit" if edited else _WORDS.get(outcome.status, outcome.status)
        groups[word].append((call, outcome))
    return groups
