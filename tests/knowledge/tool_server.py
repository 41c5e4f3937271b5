"""An MCP server on standard input and output that lists the tools in a JSON file."""

import asyncio
import json
import sys
from pathlib import Path


def configure(folder, servers):
    """An `mcpServers` file for these lists of tool definitions, by server name."""
    entries = {}
    for name, definitions in servers.items():
        (listed := folder / f"{name}.json").write_text(json.dumps(definitions), encoding="utf-8")
        entries[name] = {"command": sys.executable, "args": ["-P", __file__, str(listed)]}
    (path := folder / "servers.json").write_text(json.dumps({"mcpServers": entries}), encoding="utf-8")
    return path


def definitions(descriptions):
    return [
        {"name": x, "description": text, "inputSchema": {"type": "object"}}
        for x, text in descriptions.items()
    ]


async def serve(path):
    from mcp import types
    from mcp.server.lowlevel import Server
    from mcp.server.stdio import stdio_server

    tools = [types.Tool.model_validate(tool) for tool in json.loads(Path(path).read_text(encoding="utf-8"))]

    async def list_tools(context, parameters):
        return types.ListToolsResult(tools=tools)

    server = Server("tools", on_list_tools=list_tools)
    async with stdio_server() as streams:
        await server.run(*streams, server.create_initialization_options())


if __name__ == "__main__":
    asyncio.run(serve(sys.argv[1]))
