"""Masking secrets in what leaves the journal: exports, telemetry and saved evals."""

import os
import re
import secrets
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec

from sayso.consent.masks import MASK, Masker
from sayso.consent.paths import looks_secret
from sayso.errors import SaysoError
from sayso.journal.arguments import check_depth
from sayso.journal.state import Conversation
from sayso.settings.assistant import Assistant
from sayso.settings.file import SettingsFile
from sayso.settings.keys import Keys
from sayso.settings.shelf import Shelf

_SHORTEST = 8  # a shorter secret is masked where it is recognised, but not sought elsewhere
# Fields under which even names and numbers are not Sayso's own.
_OUTSIDE_DATA = ("arguments", "answer", "content", "response", "gen_ai.tool.call.arguments")
_SECRET_NAME = re.compile("secret|token|key|passw|auth", re.IGNORECASE)
# A line of a secret file, perhaps numbered or in a diff: what follows its name, or one long word.
_VALUE = re.compile(r"""(?m)^[^=:\n]{1,120}[=:][ \t]*["']?([^\n]+?)["',\r ]*$|(?<!\S)([^\s=]{20,}=*)\r?$""")


class Redactor:
    def __init__(self, settings: SettingsFile, keys: Keys, assistants: Shelf[Assistant]) -> None:
        self._settings = settings
        self._keys = keys
        self._assistants = assistants

    def prepare(self, conversation: Conversation) -> Redaction:
        """On the event loop, which owns `conversation`. What it returns is for a worker thread."""
        guardrails = [self._settings.read().guardrails, *(x.item.guardrails for x in self._assistants.all())]
        patterns = tuple(dict.fromkeys(pattern for each in guardrails for pattern in each.mask))
        addresses = {step.options.base_url for step in conversation.steps}
        return Redaction(self._keys, addresses, patterns, [*_from_secret_files(conversation)])


class Redaction:
    """A secret that is recognised in one place is masked in all, so a bare copy of it does not slip out."""

    def __init__(self, keys: Keys, addresses: set[str], patterns: Sequence[str], private: list[str]) -> None:
        salt = secrets.token_hex()
        self._keys = keys
        self._addresses = addresses
        self._masker = Masker(keys, lambda: salt)
        self._patterns = patterns
        self._private = private

    def apply(self, value: Any) -> Any:
        """A masked copy of plain data. It blocks."""
        for address in self._addresses:
            self._keys.get(address)  # only keys in memory are masked
        found: dict[str, str] = {}
        try:
            texts = {text: self._masker.mask(text, self._patterns, found) for text in set(_texts(value))}
        except TimeoutError:
            raise SaysoError("One of your mask patterns took too long, so nothing was written.") from None
        for text in self._private:
            for match in _VALUE.finditer(MASK.sub("", text)):
                found[f"[secret:{secrets.token_hex(4)}]"] = match[1] or match[2]
        masks = {
            spelling: mask
            for mask, secret in reversed(found.items())
            if len(secret) >= _SHORTEST
            for spelling in _spellings(secret)
        }
        if masks:
            known = re.compile("|".join(map(re.escape, sorted(masks, key=len, reverse=True))))
            texts = {text: known.sub(lambda x: masks[x[0]], masked) for text, masked in texts.items()}
        return _rewritten(value, {text: masked for text, masked in texts.items() if masked != text})


def _texts(value: Any, outside: bool = False) -> Iterator[str]:
    """Each string, and also what it says once decoded or labelled, where more can be recognised."""
    if isinstance(value, str):
        yield value
        if (inner := _decoded(value)) is not None:
            yield from _texts(inner, outside=True)
    elif isinstance(value, dict):
        for name, item in value.items():
            yield name
            if isinstance(item, str) and _SECRET_NAME.search(name):
                yield f"{name}={item}"
            yield from _texts(item, outside or name in _OUTSIDE_DATA)
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _texts(item, outside)
    elif outside and isinstance(value, int):
        yield str(value)


def _rewritten(value: Any, changed: dict[str, str], outside: bool = False) -> Any:
    if isinstance(value, str):
        # JSON inside a string may spell a secret with escapes, so it is also masked as what it says.
        text = changed.get(value, value)
        inner = _decoded(text) or _decoded(value)  # a mask in place of a number leaves it no JSON
        if inner is not None and (masked := _rewritten(inner, changed, outside=True)) != inner:
            return msgspec.json.encode(masked).decode()
        return text
    if isinstance(value, dict):
        return {
            changed.get(name, name) if outside else name: _rewritten(
                item, changed, outside or name in _OUTSIDE_DATA
            )
            for name, item in value.items()
        }
    if isinstance(value, list | tuple):
        return [_rewritten(item, changed, outside) for item in value]
    return changed.get(str(value), value) if outside and isinstance(value, int) else value


def _decoded(text: str) -> Any:
    if not text.startswith(("{", "[")):
        return None
    try:
        value = msgspec.json.decode(text)
        check_depth(value)
    except ValueError, msgspec.DecodeError, RecursionError:
        return None
    return value


def _spellings(secret: str) -> tuple[str, ...]:
    return secret, msgspec.json.encode(secret).decode()[1:-1]


def _from_secret_files(conversation: Conversation) -> Iterator[str]:
    """What calls read from or wrote to files such as .env, whose values need have no known form."""
    for call in conversation.calls.values():
        arguments = call.arguments
        if isinstance(path := arguments.get("path"), str) and looks_secret(os.path.normpath(path)):
            yield from (x for name, x in arguments.items() if name != "path" and isinstance(x, str))
            if call.approval:
                yield call.approval.preview.text
            if call.finished and call.finished.status == "ok" and not call.started:
                yield call.finished.result
