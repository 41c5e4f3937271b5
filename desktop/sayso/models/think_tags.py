"""Reasoning that a server leaves in the text, between <think> and </think>."""

from collections.abc import Callable
from typing import Literal

_OPEN, _CLOSE = "<think>", "</think>"


class ThinkTags:
    """Splits streamed text, whichever pieces the tags arrive in."""

    def __init__(
        self,
        on_text: Callable[[str], None],
        on_thought: Callable[[str], None],
        on_text_was_thought: Callable[[], None],
    ) -> None:
        self._on_text = on_text
        self._on_thought = on_thought
        self._on_text_was_thought = on_text_was_thought
        # "unsure": some chat templates put the opening tag in the prompt, so only the closing one comes.
        self._state: Literal["start", "thought", "unsure", "gap", "answer"] = "start"
        self._held = ""
        self._recent = ""

    def feed(self, piece: str) -> None:
        text, self._held = self._held + piece, ""
        if self._state == "start":
            stripped = text.lstrip()
            if _OPEN.startswith(stripped) and stripped != _OPEN and len(text) < 100:
                self._held = text
                return
            if stripped.startswith(_OPEN):
                self._state, text = "thought", stripped.removeprefix(_OPEN)
            else:
                self._state = "unsure"
        if self._state in ("thought", "unsure"):
            text = self._until_closing_tag(text)
        if self._state == "gap" and (text := text.lstrip("\r\n")):
            self._state = "answer"
        if self._state == "answer":
            self._on_text(text)

    def expect_none(self) -> None:
        """The server sends reasoning in a field of its own, so any tag in the text is just text."""
        if self._state == "start" and not self._held:
            self._state = "answer"

    def finish(self) -> None:
        (self._on_thought if self._state == "thought" else self._on_text)(self._held)

    def _until_closing_tag(self, text: str) -> str:
        before, tag, after = text.partition(_CLOSE)
        if not tag and (start := text.rfind("<")) >= 0 and _CLOSE.startswith(text[start:]):
            before, self._held = text[:start], text[start:]
        if self._state == "thought":
            self._on_thought(before)
        else:
            seen = self._recent + before
            if _OPEN in seen or (tag and seen.endswith(("`", '"', "'", " "))):
                self._state, self._held = "answer", ""  # an answer about such tags
                return text
            self._recent = seen[-len(_OPEN) :]
            self._on_text(before)
            if tag:
                self._on_text_was_thought()
        if tag:
            self._state = "gap"
        return after
