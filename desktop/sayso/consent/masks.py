"""Keeping keys and tokens from the model, and its masks from the user's files."""

import hashlib
import re
from collections.abc import Callable, Iterable
from typing import Any

from sayso.consent.secret_forms import hide_secrets
from sayso.settings.keys import Keys
from sayso.tools.contract import ToolError

MASK = re.compile(r"\[secret:[0-9a-f]{8}\]")
PATTERN_SECONDS = 2.0


class Masker:
    """A mask names its secret by a salted hash, so it is stable and gives nothing away."""

    def __init__(self, keys: Keys, salt: Callable[[], str]) -> None:
        self._keys = keys
        self._salt = salt

    def mask(
        self,
        text: str,
        patterns: Iterable[str],
        found: dict[str, str] | None = None,
        known_forms: bool = True,
    ) -> str:
        """`found` collects what each mask stands for. Raises TimeoutError for a runaway pattern."""

        def hide(secret: str) -> str:
            if MASK.search(secret):
                return secret
            digest = hashlib.sha256(f"{self._salt()}{secret}".encode(errors="replace")).hexdigest()
            mask = f"[secret:{digest[:8]}]"
            if found is not None:
                found[mask] = secret
            return mask

        text = self._keys.mask(text, hide)
        if known_forms:
            text = hide_secrets(text, hide)
        return _mask_patterns(text, patterns, hide)

    def mask_values(self, value: Any, patterns: Iterable[str]) -> Any:
        if isinstance(value, str):
            return self.mask(value, patterns)
        if isinstance(value, dict):
            return {name: self._mask_field(name, item, patterns) for name, item in value.items()}
        if isinstance(value, list | tuple):
            return type(value)(self.mask_values(item, patterns) for item in value)
        return value

    def _mask_field(self, name: object, value: Any, patterns: Iterable[str]) -> Any:
        if not isinstance(value, str):
            return self.mask_values(value, patterns)
        # With its name, as in the text that the model sees: {"api_key": …} marks a secret.
        label = f"{name}=" if isinstance(name, str) and name.isidentifier() else ""
        named = self.mask(label + value, ()).removeprefix(label)
        return self.mask(named, patterns, known_forms=False) if patterns else named

    def restore(self, text: str, original: str, patterns: Iterable[str]) -> str:
        """Put back the secrets that `original` holds. A mask for any other is refused."""
        secrets: dict[str, str] = {}
        self.mask(original, patterns, secrets)
        for mask in MASK.findall(text):
            if mask not in secrets and mask not in original:
                raise ToolError(
                    f"{mask} stands for a hidden secret, and would be written in place of it. Nothing ran. "
                    "A mask can stay only in the file that it came from; leave that value to the user."
                )
        return MASK.sub(lambda match: secrets.get(match[0], match[0]), text)


def _mask_patterns(text: str, patterns: Iterable[str], hide: Callable[[str], str]) -> str:
    for pattern in patterns:
        import regex  # the user's patterns get a time limit, which `re` lacks

        parts = re.split(f"({MASK.pattern})", text)  # so that a pattern of digits leaves masks whole
        parts[::2] = [
            regex.sub(pattern, lambda x: hide(x[0]), part, timeout=PATTERN_SECONDS) for part in parts[::2]
        ]
        text = "".join(parts)
    return text
