"""A question's form, or its link, as a terminal dialogue."""

import math
from collections.abc import Generator
from datetime import datetime
from typing import Any
from urllib.parse import urlsplit

from sayso.consent.validation import Validator
from sayso.journal.events import QuestionAsked
from sayso.journal.values import Json
from sayso.text import shorten, visible_line, well_formed
from sayso.tools.contract import Answer

_REFUSALS = {"/decline": Answer("decline"), "/cancel": Answer("cancel")}
_YES_OR_NO = {"y": True, "yes": True, "true": True, "n": False, "no": False, "false": False}
_FORMATS = {
    "email": "an email address",
    "uri": "an address like https://example.com",
    "date": "a date like 2027-01-31",
    "date-time": "a time like 2027-01-31 14:30",
}

Choices = list[tuple[Any, str]]  # each value with its title


def fill_in(asked: QuestionAsked) -> Generator[str, str, Answer]:
    if asked.url:
        return (yield from _conclude(f"{describe_link(asked.url)}\nWill you open it in your browser? [y]es"))
    fields: dict[str, Json] = asked.schema.get("properties", {})
    content = {name: x["default"] for name, x in fields.items() if x.get("default") is not None}
    while True:
        for number, (name, field) in enumerate(fields.items()):
            required = name in asked.schema.get("required", ())
            way_out = "" if number else " (/decline or /cancel to refuse)"
            if refusal := (yield from _ask_field(name, field, required, way_out, content)):
                return refusal
        if not asked.asker:
            return Answer("accept", content)
        if not fields:
            return (yield from _conclude("Agree? [y]es"))
        review = "".join(
            f"  {_title(x, fields[x])}: {_spell(content[x], fields[x])}\n" for x in fields if x in content
        )
        answer = yield from _conclude(
            f"{review}Send this to {visible_line(asked.asker)}? [y]es, [e]dit", content
        )
        if answer.action != "accept" or answer.content is not None:
            return answer


def describe_link(url: str) -> str:
    """All of it, and apart from that the site, which a long link can disguise."""
    host = urlsplit(url).hostname or ""
    foreign = not host.isascii() or "xn--" in host
    warning = " (its name has letters from another alphabet, and may imitate a known site)" * foreign
    return f"  Link: {visible_line(url)}\n  Site: {visible_line(host)}{warning}"


def _conclude(prompt: str, content: Json | None = None) -> Generator[str, str, Answer]:
    """With `content`, an acceptance that lacks it means that the user wants to edit."""
    prompt += ", [d]ecline, [c]ancel: "
    while True:
        match (yield prompt).strip().lower().removeprefix("/"):
            case "y" | "yes":
                return Answer("accept", content)
            case "e" | "edit" if content is not None:
                return Answer("accept")
            case "d" | "decline" | "n" | "no":
                return Answer("decline")
            case "c" | "cancel":
                return Answer("cancel")
        prompt = prompt.rpartition("\n")[2]


def _ask_field(
    name: str, field: Json, required: bool, way_out: str, content: Json
) -> Generator[str, str, Answer | None]:
    """Puts the value into `content`, or returns the user's refusal."""
    choices = _choices(field)
    lead = [shorten(field["description"], 500)] if field.get("description") else []
    lead += [f"{number}. {shorten(title, 200)}" for number, (_, title) in enumerate(choices, 1)]
    hints = "; ".join([*_hints(field), *["optional"] * (not required and name not in content)])
    current = f" [{_spell(content[name], field)}]" if name in content else ""
    line = f"{_title(name, field)}{hints and f' ({hints})'}{current}{way_out}: "
    prompt = "".join(f"  {text}\n" for text in lead) + line
    while (reply := (yield prompt).strip()) not in _REFUSALS:
        try:
            if not reply and name not in content:
                if not required:
                    return None
                raise ValueError("This needs an answer.")
            value = _read(well_formed(reply), field, choices) if reply else content[name]
            if problems := Validator(field, check_formats=True).problems(value):
                form: str = field.get("format", "")
                problem = problems[0].replace(f"a '{form}'", _FORMATS.get(form, form))
                raise ValueError(f"That does not fit: {problem}.")
            content[name] = value
            return None
        except ValueError as error:
            prompt = f"  {error}\n{line}"
    return _REFUSALS[reply]


def _title(name: str, field: Json) -> str:
    return shorten(field.get("title") or name, 100)


def _kind(field: Json) -> str:
    """An optional field may be written as its type or null."""
    kinds = [x.get("type") for x in (field, *field.get("anyOf", ())) if isinstance(x, dict)]
    names = [name for kind in kinds for name in (kind if isinstance(kind, list) else [kind])]
    return next((str(name) for name in names if name not in (None, "null")), "string")


def _items(field: Json) -> Json:
    return field["items"] if isinstance(field.get("items"), dict) else {}


def _choices(field: Json) -> Choices:
    if _kind(field) == "array":
        field = _items(field)
    options = [
        x for x in field.get("oneOf") or field.get("anyOf") or () if isinstance(x, dict) and "const" in x
    ]
    if options:
        return [(option["const"], str(option.get("title", option["const"]))) for option in options]
    values = field.get("enum") or field.get("examples") or []
    titles = field.get("enumNames")
    named = isinstance(titles, list) and len(titles) == len(values)
    return list(zip(values, map(str, titles if named and titles else values), strict=True))


def _hints(field: Json) -> list[str]:
    kinds = {"boolean": "y or n", "integer": "a whole number", "number": "a number"}
    kinds["array"] = "several, with commas between; - for none"
    hints = [hint] if (hint := _FORMATS.get(field.get("format", "")) or kinds.get(_kind(field))) else []
    for suffix, unit in (("imum", ""), ("Length", " characters"), ("Items", "")):
        low, high = field.get(f"min{suffix}"), field.get(f"max{suffix}")
        if low is not None and high is not None:
            hints.append(f"{low} to {high}{unit}")
        elif low is not None or high is not None:
            hints.append(f"at most {high}{unit}" if low is None else f"at least {low}{unit}")
    return hints


def _spell(value: Any, field: Json) -> str:
    if isinstance(value, list):
        return ", ".join(_spell(item, _items(field)) for item in value) or "none"
    if isinstance(value, bool):
        return "yes" if value else "no"
    return visible_line(next((title for choice, title in _choices(field) if choice == value), str(value)))


def _read(reply: str, field: Json, choices: Choices) -> Any:
    """Raises ValueError with advice."""
    kind = _kind(field)
    if kind == "array":
        parts = [part.strip() for part in reply.split(",") if part.strip()] if reply != "-" else []
        values = [_read(part, _items(field), choices) for part in parts]
        return [value for index, value in enumerate(values) if not choices or value not in values[:index]]
    if choices:
        # A reply that spells a choice wins over one that counts to it.
        named = [x for x, title in choices if reply == title] or [x for x, _ in choices if reply == str(x)]
        named = named or [x for x, title in choices if reply.casefold() == title.casefold()]
        if named or (reply.isdecimal() and 1 <= int(reply[:9]) <= len(choices)):
            return named[0] if named else choices[int(reply) - 1][0]
        if "examples" not in field:
            raise ValueError(f"Choose by name, or by a number from 1 to {len(choices)}.")
    try:
        return _convert(reply, kind, field.get("format", ""))
    except ValueError, KeyError, OverflowError:
        raise ValueError(f"This takes {_hints(field)[0]}.") from None


def _convert(reply: str, kind: str, form: str) -> Any:
    if kind == "boolean":
        return _YES_OR_NO[reply.lower()]
    if kind == "integer" or (kind == "number" and reply.lstrip("+-").isdecimal()):
        return int(reply)
    if kind == "number":
        if not math.isfinite(number := float(reply)):
            raise ValueError
        return number
    if form == "date-time":
        moment = datetime.fromisoformat(reply)
        return (moment if moment.tzinfo else moment.astimezone()).isoformat()
    return reply
