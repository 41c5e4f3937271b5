"""The overhead of a step whose call goes through an MCP server over stdio.

Run as a script, this file is that server. It uses no SDK, so that the figure is the client's.
"""

import json
import sys
from pathlib import Path

STEPS = 200
ROUNDS = 5


def measure():
    from unittest.mock import patch

    from tests.bench import engine, timing_server
    from tests.bench.figure import Figure

    def ask_the_server(number, read_call=timing_server._read_call):
        return json.loads(json.dumps(read_call(number)).replace('"read_file"', '"notes__read"'))

    def through_mcp(address, steps):
        return [*engine.sayso(address, steps), "--mcp-config", str(config)]

    ours, built_in, floors = [], [], []
    for _ in range(ROUNDS):
        with engine.scratch(STEPS) as (home, workspace):
            entry = {
                "command": sys.executable,
                "args": ["-I", __file__],
                "cwd": str(workspace),
                "trusted": True,
            }
            config = workspace.with_name("mcp.json")
            config.write_text(json.dumps({"mcpServers": {"notes": entry}}))
            with patch.object(timing_server, "_read_call", ask_the_server):
                ours.append(engine.time_run(through_mcp, STEPS, home, workspace))
            built_in.append(engine.time_run(engine.sayso, STEPS, home, workspace))
            floors.append(engine.time_run(engine.floor, STEPS, home, workspace))

    def figure(name, timings, field, **target):
        value, floor = engine.middle(timings, field), engine.middle(floors, field)
        return Figure(f"{STEPS} steps: {name}", value, "ms", floor=floor, **target)

    return [
        figure("median overhead through stdio MCP", ours, "step_ms", at_most=3),
        figure("the same with read_file", built_in, "step_ms"),
        figure("mean CPU through stdio MCP", ours, "step_cpu_ms"),
        figure("the same with read_file", built_in, "step_cpu_ms"),
    ]


def serve():
    schema = {"type": "object", "properties": {"path": {"type": "string"}}, "required": ["path"]}
    info = {"name": "notes", "version": "1"}
    fixed = {
        "initialize": {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": info},
        "tools/list": {
            "tools": [{"name": "read", "inputSchema": schema, "annotations": {"readOnlyHint": True}}]
        },
    }
    for request in map(json.loads, sys.stdin):
        if "id" in request:
            result = fixed.get(request["method"]) or {
                "content": [
                    {"type": "text", "text": Path(request["params"]["arguments"]["path"]).read_text()}
                ]
            }
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)


if __name__ == "__main__":
    serve()
