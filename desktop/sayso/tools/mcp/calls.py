"""Sending one call, and telling from a failure whether the tool may have run."""

import httpx2
import mcp_types as types
from mcp import ConnectionClosedError, MCPError, SessionNotFoundError, UrlElicitationRequiredError
from mcp.client.oauth import OAuthError

from sayso.journal.values import Json
from sayso.settings.servers import Era
from sayso.tools.contract import OutcomeUnknown, ToolError
from sayso.tools.mcp.connection import Connection, cause_of, is_stand_in, plain
from sayso.tools.mcp.questions import NO_FIELDS, Exchange, Questions

_NO_VERDICT = (types.CONNECTION_CLOSED, types.REQUEST_TIMEOUT, types.PARSE_ERROR)
_UNREADABLE = ("Unexpected content type", "server answered a request with 202", "Handler returned an invalid")


class NotSent(ToolError):
    """The server was gone, or had forgotten the session, so the call can go to a new connection."""


class WrongEra(OutcomeUnknown):
    """The tool began, then found that it can ask its question only in the era `needed`."""

    def __init__(self, needed: Era) -> None:
        super().__init__(
            f"the tool stopped midway, as it seems to need the {needed} version of MCP to ask the user. "
            "Sayso will use that from now on."
        )
        self.needed = needed


async def send_call(
    connection: Connection, questions: Questions, exchange: Exchange, name: str, arguments: Json
) -> Json:
    async def on_progress(progress: float, total: float | None, message: str | None) -> None:
        exchange.restart_timer()
        fraction = min(max(progress / total, 0), 1) if total else None
        exchange.context.report_progress(message or "", fraction)

    async def send() -> Json:
        result = await connection.client.call_tool(name, arguments, progress_callback=on_progress)
        blocks = [plain(block) for block in result.content]
        return {"content": blocks, "data": result.structured_content, "failed": result.is_error}

    try:
        try:
            return await send()
        except MCPError as error:
            if error.code != types.URL_ELICITATION_REQUIRED:
                raise
            await _visit_first(questions, error)
        return await send()
    except ToolError:
        raise
    except Exception as error:
        raise _verdict(connection, error, exchange.asked) from None


async def _visit_first(questions: Questions, refusal: MCPError) -> None:
    """A legacy server has refused the call until the user has been to some pages."""
    for page in UrlElicitationRequiredError.from_error(refusal.error).elicitations:
        if (await questions.ask_to_visit(page.message, page.url)).action != "accept":
            raise ToolError("The server first needs the user to visit a page, and they did not.")
    again = await questions.ask_form(
        "Have you finished on that page? The call is then sent again.", NO_FIELDS
    )
    if again.action != "accept":
        raise ToolError("The server first needs the user to finish on a web page, and they did not.")


def _verdict(connection: Connection, error: Exception, continued: bool) -> Exception:
    """`continued`: an earlier round of this call has reached the server."""
    cause, words = cause_of(error), connection.explain(error)
    if isinstance(error, ConnectionClosedError | SessionNotFoundError):
        # Over HTTP other calls may be doing well, so only a server that is gone ends them too.
        gone = isinstance(cause, SessionNotFoundError | httpx2.ConnectError | httpx2.ConnectTimeout)
        if gone:
            connection.lose()
        if gone and not continued and not _was_resuming(error):
            return NotSent(words)
        return OutcomeUnknown("the connection to the server was lost before it answered.")
    if isinstance(cause, OAuthError):
        return ToolError(words)
    if isinstance(cause, MCPError):
        if connection.era == "modern" and "no back-channel" in cause.message:
            return WrongEra("legacy")
        if connection.era == "legacy" and cause.message == "Handler returned an invalid result":
            return WrongEra("modern")
        if not (cause.code in _NO_VERDICT or is_stand_in(cause) or cause.message.startswith(_UNREADABLE)):
            return ToolError(f"The server refused the call: {words}")
    return OutcomeUnknown(f"the server gave no usable answer. {words}")


def _was_resuming(error: Exception) -> bool:
    """A failed attempt to pick up a broken answer has the same cause as a failure to send."""
    return isinstance(error, ConnectionClosedError) and not error.message.startswith("HTTP request failed")
