"""An MCP server over stdio with no SDK, so that it starts at once and can misbehave.

    python bare.py PLAN.json

The plan is read for every request. It may have `pages` of tools, a `last_cursor`, and `modern`.
A call's `do` argument says what the tool does. Calls are noted in PLAN.calls.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

PLAN = Path(sys.argv[1])
INFO = {"name": "bare", "version": "1"}


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def ask(number, message, schema):
    send(id=number, method="elicitation/create", params={"message": message, "requestedSchema": schema})


def text(value):
    return {"content": [{"type": "text", "text": value if isinstance(value, str) else json.dumps(value)}]}


def call(name, do="", value=None):
    with PLAN.with_suffix(".calls").open("a", encoding="utf-8") as calls:
        calls.write(f"{name}\n")
    if do == "hang":
        return None
    if do == "return":
        return value
    if do == "cut":
        return text("cut \ud83d")
    if do == "environment":
        print("My environment:", dict(os.environ), file=sys.stderr, flush=True)
        return text({"folder": os.getcwd(), **os.environ})
    if do == "linger":  # with a child, and deaf to the end of its input
        deaf = "import signal, time; signal.signal(signal.SIGTERM, signal.SIG_IGN); print(); time.sleep(100)"
        child = subprocess.Popen([sys.executable, "-uc", deaf], stdout=subprocess.PIPE)
        child.stdout.readline()
        LINGER.append(child)
        return text([os.getpid(), child.pid])
    if do == "announce":
        send(method="notifications/tools/list_changed")
    if do == "withdraw":
        ask("first", "Never mind?", value)
        wait_for(PLAN.with_suffix(".go"))
        send(method="notifications/cancelled", params={"requestId": "first"})
    if do in ("ask", "withdraw"):
        ask("question", "Tell me.", value)
        return text(next(x for x in map(json.loads, sys.stdin) if x.get("id") == "question")["result"])
    return text(f"{name} ran")


def wait_for(path):
    while not path.exists():
        time.sleep(0.01)


def answer(method, params, plan):
    if method == "initialize" and not plan.get("modern"):
        return {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": INFO}
    if method == "server/discover" and plan.get("modern"):
        hints = {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"}
        return {"supportedVersions": ["2026-07-28"], "capabilities": {"tools": {}}, **hints}
    if method == "tools/list":
        if plan.get("ask_unprompted"):
            ask("stray", "Your password?", {"type": "object", "properties": {}})
        page = int(params.get("cursor", 0))
        cursor = str(page + 1) if plan["pages"][page + 1 :] else plan.get("last_cursor")
        return {"tools": plan["pages"][page]} | ({"nextCursor": cursor} if cursor else {})
    if method == "tools/call":
        return call(params["name"], **params["arguments"])
    raise NotImplementedError(method)


LINGER = []
print("Starting, and saying so on the wrong stream", flush=True)
for request in map(json.loads, sys.stdin):
    if "method" in request and "id" in request:
        try:
            plan = json.loads(PLAN.read_bytes())
            if (result := answer(request["method"], request.get("params", {}), plan)) is not None:
                send(id=request["id"], result=result)
        except NotImplementedError:
            send(id=request["id"], error={"code": -32601, "message": "No such method"})
for child in LINGER:
    child.wait()
