"""The user's patterns, and Sayso's own for secrets, applied to what comes in and goes out."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from msgspec import structs

from sayso.consent.destinations import leaves
from sayso.consent.masks import MASK, PATTERN_SECONDS, Masker
from sayso.journal.state import Conversation
from sayso.journal.values import Json, Reference
from sayso.settings import rules
from sayso.settings.file import SettingsFile
from sayso.settings.keys import Keys
from sayso.tools.contract import Result, Target, ToolError

_QUICK = 20_000  # characters that are screened without a thread
_LARGEST_RESTORED = 64 << 20


class Guardrails:
    def __init__(
        self, settings: SettingsFile, keys: Keys, conversation: Conversation, own: rules.Guardrails
    ) -> None:
        """`own` are the assistant's, which add to those in the settings."""
        self._own = own
        self._settings = settings
        self._keys = keys
        # No server ever sees the exact time at which the conversation began.
        self._masker = Masker(keys, lambda: repr(conversation.runs[0].started.at))

    @property
    def configured(self) -> rules.Guardrails:
        return self._settings.read().guardrails.joined(self._own)

    def blocks(self, text: str) -> bool:
        for pattern in self.configured.block:
            import regex

            try:
                if regex.search(pattern, text, timeout=PATTERN_SECONDS):
                    return True
            except TimeoutError:
                return True
        return False

    def blocks_call(self, arguments: Json) -> bool:
        if not self.configured.block:
            return False
        return self.blocks("\n".join(str(value) for _, value in leaves(arguments)))

    def mask(self, text: str, typed: bool = False) -> str:
        """In what the user `typed`, only their own patterns and Sayso's own keys are masked."""
        try:
            return self._masker.mask(text, self.configured.mask, known_forms=not typed)
        except TimeoutError:
            return "[Withheld: one of the user's mask patterns took too long on this text.]"

    def mask_references(self, references: Sequence[Reference]) -> tuple[Reference, ...]:
        """Their text is stored in the journal too."""
        return tuple(structs.replace(each, text=self.mask(each.text)) for each in references)

    def hide_own_keys(self, text: str) -> str:
        """For text that is stored and shown to the user, who may see their own secrets."""
        return self._keys.mask(text)

    async def screen(self, result: Result) -> Result:
        """A result as the model or a script may have it."""
        guardrails = self.configured
        if len(result.text) <= _QUICK and result.data is None and not (guardrails.mask or guardrails.block):
            return self._screen(result, ())
        return await asyncio.to_thread(self._screen, result, guardrails.mask)

    def _screen(self, result: Result, patterns: Sequence[str]) -> Result:
        try:
            if not self.blocks(result.text if result.data is None else f"{result.text}\n{result.data}"):
                text = self._masker.mask(result.text, patterns)
                if result.references:
                    result = replace(result, references=self.mask_references(result.references))
                data = self._masker.mask_values(result.data, patterns)
                return (
                    result if text is result.text and data is None else replace(result, text=text, data=data)
                )
        except TimeoutError:
            pass
        return Result("The result is withheld by one of the user's guardrails.", result.title, "withheld")

    async def unmask(self, arguments: Json, targets: Sequence[Target]) -> Json:
        """Arguments of a write, with each mask replaced by what the target file has there now.

        Raises ToolError for any other mask: written out, it would take a real value's place.
        """
        if not any(isinstance(value, str) and MASK.search(value) for _, value in leaves(arguments)):
            return arguments
        patterns = self.configured.mask

        def restore() -> Json:
            original = _text_of(Path(targets[0].value)) if [x.kind for x in targets] == ["path"] else ""
            restored = {
                name: self._masker.restore(value, original, patterns) if isinstance(value, str) else value
                for name, value in arguments.items()
            }
            nested = (
                x for value in arguments.values() if not isinstance(value, str) for _, x in leaves(value)
            )
            self._masker.restore(" ".join(map(str, nested)), "", ())
            return restored

        try:
            return await asyncio.to_thread(restore)
        except TimeoutError:
            raise ToolError("One of the user's mask patterns took too long on this file.") from None


def _text_of(path: Path) -> str:
    if not path.is_file() or path.stat().st_size > _LARGEST_RESTORED:
        return ""
    return path.read_text(encoding="utf-8", errors="surrogateescape")
