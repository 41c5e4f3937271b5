"""What went wrong with a model's server, in words that name the fix."""

import re
from typing import Any

from sayso.errors import SaysoError
from sayso.journal.loose_json import as_object
from sayso.journal.values import FailureKind
from sayso.models.context_sizes import in_error
from sayso.text import shorten, well_formed

_OVERFLOW = re.compile(
    "exceeds the context window|maximum context length|prompt is too long|input token count"
    "|reduce the length|greater than the context length|exceed_context_size|context_length_exceeded"
    "|prompt too long|maximum model length",
    re.IGNORECASE,
)
# More than the account may send in a whole minute, so waiting is no use.
_OVER_ALLOWANCE = re.compile(r"Request too large for .{0,200}\(TPM\)")
_WAIT = re.compile(r"retry in (\d{1,6}(?:\.\d+)?)s")  # Gemini sends no Retry-After
_NO_TOOLS = re.compile(
    "not support tools|support tool use|tool calling.{0,5} not supported|--jinja|--enable-auto-tool-choice"
)
_OTHER_API = re.compile(r"(use|only supported in|not support the) '?/?v1/(responses|chat/completions)")
_NO_SUCH_MODEL = re.compile(
    r"model_not_found|DeploymentNotFound|(unknown|invalid|not a valid) model"
    r"|model\b.{0,120}\b(not found|not exist)",
    re.IGNORECASE,
)
_ABOUT_KEYS = re.compile("key|token|auth|credential", re.IGNORECASE)
_BAD_KEY = re.compile(r"api.?key.{0,20}(invalid|not valid)|(invalid|incorrect|valid).api.?key", re.IGNORECASE)


class ModelError(SaysoError):
    def __init__(
        self, kind: FailureKind, message: str, *, retry: bool = False, wait: float | None = None
    ) -> None:
        super().__init__(message)
        self.kind = kind
        self.retry = retry  # whether the same request may succeed soon
        self.wait = wait  # seconds that the server asked for
        self.context_tokens: int | None = None  # the size of the window, if an overflow names it
        self.complaint = ""  # the server's own words about a request that it found malformed


def broke_off() -> ModelError:
    return ModelError("connection", "The model's reply broke off before its end.", retry=True)


def from_error_body(body: Any, status: int | None = None, wait: float | None = None) -> ModelError:
    """For an HTTP error, or with no `status` for an error inside a stream."""
    whole = str(body)[:10_000]
    said = f" The server said: {words}" if (words := _words_in(body)) else ""
    if status == 401 or (status == 403 and _ABOUT_KEYS.search(whole)) or _BAD_KEY.search(whole):
        advice = "Check the key in Settings, or SAYSO_API_KEY on the command line."
        return ModelError("key", f"The server did not accept the API key. {advice}{said}")
    if status == 402 or "insufficient_quota" in whole:
        return ModelError("rate_limit", f"The account has no credit left with this provider.{said}")
    over_allowance = _OVER_ALLOWANCE.search(whole)
    if (status == 429 or "rate_limit_exceeded" in whole) and not over_allowance:
        if wait is None and (stated := _WAIT.search(whole)):
            wait = float(stated[1])
        advice = f"Try again in {wait:,.0f} s." if wait else "Try again shortly."
        return ModelError("rate_limit", f"The rate limit was reached. {advice}{said}", retry=True, wait=wait)
    if status == 413 or over_allowance or _OVERFLOW.search(whole):
        advice = "Start a new conversation, or choose a model with a larger context."
        overflow = ModelError("overflow", f"The conversation no longer fits the model. {advice}{said}")
        overflow.context_tokens = in_error(whole)
        return overflow
    if _OTHER_API.search(whole):
        return ModelError(
            "model", f"This model needs the other API. Change it in Settings, or pass --api.{said}"
        )
    if _NO_TOOLS.search(whole):
        advice = "Choose another model, or start its server with tool calling on."
        return ModelError(
            "model", f"The server takes no tools for this model, and Sayso needs them. {advice}{said}"
        )
    if _NO_SUCH_MODEL.search(whole):
        return ModelError("model", f"The server does not know this model. Choose another.{said}")
    if status is not None and (status in (404, 405) or 300 <= status < 400):
        advice = "Check the model's name, the address (it often ends in /v1) and the API."
        return ModelError("model", f"The server has nothing at this address (HTTP {status}). {advice}{said}")
    if status is None or status >= 500 or status in (408, 409) or "tool_use_failed" in whole:
        code = f" (HTTP {status})" if status else ""
        return ModelError("server", f"The model's server failed{code}.{said}", retry=True, wait=wait)
    error = ModelError("server", f"The server refused the request (HTTP {status}).{said}")
    error.complaint = whole
    return error


def _words_in(body: Any) -> str:
    for _ in range(4):  # Gemini wraps its error in a list, and others in one object or two
        if isinstance(body, list) and body:
            body = body[0]
        elif isinstance(body, dict):
            # OpenRouter's own message says only that the provider behind it failed.
            relayed = as_object(body.get("metadata")).get("raw")
            body = relayed or body.get("error") or body.get("message") or body.get("detail") or str(body)
    text = str(body or "")
    return "" if text.lstrip().startswith("<") else shorten(well_formed(text), 400)
