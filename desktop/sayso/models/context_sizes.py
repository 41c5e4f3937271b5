"""The places where servers state how many tokens a model can take."""

import re
from typing import Any

from sayso.journal.loose_json import as_count

_FIELDS = (
    ("meta", "n_ctx"),  # llama.cpp
    ("loaded_context_length",),  # LM Studio
    ("max_model_len",),  # vLLM
    ("context_length",),  # OpenRouter, Ollama
    ("context_window",),  # Groq
    ("max_context_length",),  # Mistral
    ("max_input_tokens",),  # Anthropic
)
_IN_ERRORS = re.compile(
    r"(?:n_ctx\W+|(?:context|model) (?:length|window|size)(?: is| of(?: only)?)? \(?"
    r"|tokens > |tokens allowed \(|too large for model with |\(TPM\): Limit )"
    r"(\d{4,8})\b"
)


def in_listing(listing: Any, model: str) -> int | None:
    entries = listing if isinstance(listing, list) else listing.get("data") or listing.get("models") or []
    named = [entry for entry in entries if model in (entry.get("id"), entry.get("name"), entry.get("model"))]
    # A server with one model takes any name for it.
    for entry in named or entries[: len(entries) == 1]:
        return next(filter(None, (as_count(entry, *field) for field in _FIELDS)), None)
    return None


def in_error(text: str) -> int | None:
    match = _IN_ERRORS.search(re.sub(r"(?<=\d),(?=\d{3})", "", text))
    return int(match[1]) if match else None
