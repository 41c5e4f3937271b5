"""A made-up help desk, served by the official SDK, which speaks both protocol eras.

    python desk.py [http PORT | sse PORT]

What it really did goes to the file that DESK_DIARY names.
"""

import asyncio
import os
import socket
import sys
from typing import Annotated

import mcp_types as types
from mcp import UrlElicitationRequiredError
from mcp.server.mcpserver import Context, Elicit, Image, MCPServer, Resolve
from mcp.server.mcpserver.exceptions import ToolError
from pydantic import BaseModel

desk = MCPServer("desk", log_level="ERROR")
READ_ONLY = types.ToolAnnotations(read_only_hint=True)


def did(what):
    with open(os.environ["DESK_DIARY"], "a") as diary:
        diary.write(f"{what}\n")


class Reason(BaseModel):
    reason: str
    notify: bool = True


class Ticket(BaseModel):
    number: int
    tags: list[str]


@desk.tool(annotations=READ_ONLY)
def ticket(number: int) -> Ticket:
    """Look a ticket up."""
    return Ticket(number=number, tags=["printer"])


@desk.tool(annotations=READ_ONLY)
def chart():
    return Image(data=b"\x89PNG made up", format="png")


@desk.tool(annotations=READ_ONLY, structured_output=False)
def archive(megabytes: int) -> str:
    return "old ticket\n" * (megabytes * 100_000)


@desk.tool()
def close(number: int) -> str:
    """Close a ticket."""
    if number < 0:
        raise ToolError("There is no such ticket.")
    did(f"closed {number}")
    return f"Closed {number}."


@desk.tool()
async def close_asking_midway(ctx: Context) -> str:
    did("began")
    answer = await ctx.elicit("Why?", Reason)
    return f"{answer.action} {getattr(answer, 'data', '')}"


def ask_why():
    return Elicit("Why?", Reason)


@desk.tool()
def close_asking_first(why: Annotated[Reason, Resolve(ask_why)]) -> str:
    did("began")
    return f"accept {why}"


@desk.tool()
def close_asking_by_hand(ctx: Context) -> str | types.InputRequiredResult:
    if not ctx.input_responses:
        form = types.ElicitRequestFormParams(message="Why?", requested_schema=Reason.model_json_schema())
        return types.InputRequiredResult(input_requests={"why": types.ElicitRequest(params=form)})
    did("began")
    return f"accept {Reason(**ctx.input_responses['why'].content)}"


@desk.tool()
async def pay(ctx: Context, url: str) -> str:
    return (await ctx.elicit_url("Pay here.", url, "payment")).action


@desk.tool()
def export() -> str:
    if not VISITED:
        VISITED.append(True)
        page = types.ElicitRequestURLParams(message="Allow it.", url="https://desk.test/", elicitation_id="1")
        raise UrlElicitationRequiredError([page])
    did("exported")
    return "Exported."


@desk.tool()
async def slow(ctx: Context, beats: int, pause: float) -> str:
    did("began")
    try:
        for beat in range(beats):
            await asyncio.sleep(pause)
            await ctx.report_progress(beat + 1, beats, f"Beat {beat + 1}")
    except asyncio.CancelledError:
        did("cancelled")
        raise
    return "Finished."


@desk.tool()
def crash() -> str:
    did("began")
    os._exit(3)


@desk.tool()
async def grow(ctx: Context) -> str:
    desk.add_tool(lambda: "New.", name="fresh")
    if ctx.protocol_version >= "2026":
        await ctx.notify_tools_changed()
    else:
        await ctx.session.send_tool_list_changed()
    return "Grown."


@desk.resource("desk://guide.md")
def guide() -> str:
    return "Be kind."


@desk.resource("desk://logo.png", mime_type="image/png")
def logo() -> bytes:
    return b"\x89PNG logo"


@desk.prompt()
def triage(queue: str, tone: str = "calm") -> str:
    """Sort a queue."""
    return f"Sort {queue} in a {tone} tone."


VISITED = []

if __name__ == "__main__":
    if sys.argv[1:]:
        import uvicorn

        listener = socket.create_server(("127.0.0.1", int(sys.argv[2])))
        print(listener.getsockname()[1], flush=True)
        app = desk.sse_app() if sys.argv[1] == "sse" else desk.streamable_http_app()
        uvicorn.Server(uvicorn.Config(app, log_level="critical")).run([listener])
    else:
        desk.run()
