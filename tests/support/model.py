"""The one thing that tests fake: a scripted model, served over real HTTP on loopback.

    model.script(calls(("write_file", {"path": "a.txt", "content": "hi"})), say("Done."))

Each request takes the next reply. Like a real provider, it refuses a history in which a call
does not have exactly one result.
"""

import itertools
import json
import threading
from dataclasses import dataclass, field

from tests.support.loopback import LoopbackServer, QuietHandler

USAGE = {"prompt_tokens": 100, "completion_tokens": 20, "total_tokens": 120}


@dataclass
class Stream:
    """Sent in order: dicts as events, bytes as they are. At a `threading.Event` it waits."""

    parts: list
    done: bool = True


@dataclass
class Failure:
    status: int
    body: object = None
    headers: dict = field(default_factory=dict)


def chunk(finish=None, **delta):
    return {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}


def ending(finish):
    return [chunk(finish), {"choices": [], "usage": USAGE}]


def pieces(text, size=16):
    return [text[start : start + size] for start in range(0, len(text), size)]


def say(text, thought="", finish="stop"):
    thoughts = [chunk(reasoning_content=piece) for piece in pieces(thought)]
    return Stream([*thoughts, *(chunk(content=piece) for piece in pieces(text)), *ending(finish)])


def calls(*requested, text="", thought=""):
    """Each of `requested` is (tool, arguments); arguments given as text are sent as they are."""
    parts = say(text, thought).parts[:-2]
    for index, (tool, arguments) in enumerate(requested):
        written = arguments if isinstance(arguments, str) else json.dumps(arguments)
        opening = {"index": index, "id": f"call_{index}", "function": {"name": tool, "arguments": ""}}
        parts.append(chunk(tool_calls=[opening]))
        for piece in pieces(written, max(16, len(written) // 20)):
            parts.append(chunk(tool_calls=[{"index": index, "function": {"arguments": piece}}]))
    return Stream([*parts, *ending("tool_calls")])


def call(tool, /, **arguments):
    return calls((tool, arguments))


def history_problem(messages):
    ids = [made["id"] for message in messages for made in message.get("tool_calls", ())]
    if len(ids) != len(set(ids)):
        return "a call id is used twice"
    unanswered = []
    for message in messages:
        if message["role"] == "tool":
            if message["tool_call_id"] not in unanswered:
                return "a result has no call"
            unanswered.remove(message["tool_call_id"])
        elif unanswered:
            break
        for made in message.get("tool_calls", ()):
            json.loads(made["function"]["arguments"])
            unanswered.append(made["id"])
    return "a call has no result" if unanswered else None


class FakeModel(LoopbackServer):
    def __init__(self):
        self.replies = iter(())
        self.bodies = []  # exactly as received
        self.headers = []
        self.paths = []
        self.models = ["scripted"]
        super().__init__(_Handler)
        self.url += "/v1"

    def script(self, *replies):
        """Queue replies. A callable is given the request and returns the reply."""
        self.replies = itertools.chain(self.replies, replies)

    @property
    def requests(self):
        return [json.loads(body) for body in self.bodies]

    def results(self, request=-1):
        """The tool results that the model was given in one request."""
        return [m["content"] for m in json.loads(self.bodies[request])["messages"] if m["role"] == "tool"]


class _Handler(QuietHandler):
    def do_GET(self):
        self.server.owner.headers.append(self.headers)
        self.send_json(200, {"object": "list", "data": [{"id": name} for name in self.server.owner.models]})

    def do_POST(self):
        model = self.server.owner
        body = self.rfile.read(int(self.headers["Content-Length"]))
        request = json.loads(body)
        problem = history_problem(request.get("messages", ()))
        reply = None if problem else next(model.replies, None)
        model.headers.append(self.headers)
        model.paths.append(self.path)
        model.bodies.append(body)
        if callable(reply):
            reply = reply(request)
        if reply is None:
            self.send_json(400, {"error": {"message": problem or "the script has no more replies"}})
        elif isinstance(reply, Failure):
            self.send_json(reply.status, reply.body or {"error": {"message": "failed"}}, reply.headers)
        else:
            self.send_stream(reply)

    def send_json(self, status, value, headers=None):
        body = json.dumps(value).encode()
        self.send_response(status)
        standard = {"Content-Type": "application/json", "Content-Length": len(body)}
        for name, text in (standard | (headers or {})).items():
            self.send_header(name, str(text))
        self.end_headers()
        self.wfile.write(body)

    def send_stream(self, stream):
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        for part in [*stream.parts, *([b"data: [DONE]\n\n"] if stream.done else []), b""]:
            if isinstance(part, threading.Event):
                while not (part.wait(0.02) or self.server.owner.closing.is_set()):
                    pass
                continue
            data = part if isinstance(part, bytes) else b"data: %s\n\n" % json.dumps(part).encode()
            self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))
