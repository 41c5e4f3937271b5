"""An MCP server over stdio that reads notes. It uses no SDK, so that a step's time is the client's.

Given a path, it makes that file once a client has listed its tools.
"""

import json
import sys
from pathlib import Path

_SCHEMA = {"type": "object", "properties": {"path": {"type": "string"}}, "required": ["path"]}
_TOOL = {"name": "read", "inputSchema": _SCHEMA, "annotations": {"readOnlyHint": True}}
_INFO = {"name": "notes", "version": "1"}


def answer(request):
    match request["method"]:
        case "initialize":
            result = {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": _INFO}
        case "tools/list":
            for sign in sys.argv[1:]:
                Path(sign).touch()
            result = {"tools": [_TOOL]}
        case "tools/call":
            note = Path(request["params"]["arguments"]["path"]).read_text(encoding="utf-8")
            result = {"content": [{"type": "text", "text": note}]}
        case _:
            return {"error": {"code": -32601, "message": "Method not found"}}
    return {"result": result}


if __name__ == "__main__":
    for request in map(json.loads, sys.stdin):
        if "id" in request:
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer(request)}), flush=True)
