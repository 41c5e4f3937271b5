"""A model with no latency, on loopback, that times what its client does between requests.

It has a tool read "0.txt", "1.txt" and so on, then answers. A gap starts just
before a reply is written, in one piece, and ends once the next request's body has been read.
So the server's own JSON work is in no gap.
"""

import json
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.model import chunk, ending

NOTE_BYTES = 1024
ANSWER = "All read."
_SUMMARY = "The notes so far have been read, in order."  # for a request without tools, which is no step
_HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n"
_ENVELOPE = {"object": "chat.completion.chunk", "created": 0, "model": "timing"}


def write_notes(folder, count):
    for number in range(count):
        lines = (
            f"note {number}: line {line} of some made-up text, there to fill a page\n" for line in range(25)
        )
        (folder / f"{number}.txt").write_bytes("".join(lines)[:NOTE_BYTES].encode())


class TimingServer:
    """Serves one run of `steps` calls. `at_either_end` is called at its first and last request."""

    def __init__(self, steps, tool="read_file", at_either_end=lambda: None):
        self.gaps = []  # seconds
        self.extending = 0  # requests that are their predecessor with messages added
        self.wrong_results = 0
        self._steps = steps
        self._tool = tool
        self._at_either_end = at_either_end
        self._previous = None
        self._replied_at = 0.0
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.serve_step = self._serve_step
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.1,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self._server.shutdown()
        self._server.server_close()

    def _serve_step(self, body, send):
        arrived_at = time.perf_counter()
        request = json.loads(body)
        if "tools" not in request:
            self._replied_at = time.perf_counter()
            return send(_response([chunk(content=_SUMMARY), *ending("stop")]))
        if self._previous:
            result = next(x for x in reversed(request["messages"]) if x["role"] == "tool")
            self.wrong_results += f"note {len(self.gaps)}:" not in str(result["content"])
            self.extending += _extends(request, self._previous)
            self.gaps.append(arrived_at - self._replied_at)
        self._previous = request
        step = len(self.gaps)
        if step in (0, self._steps):
            self._at_either_end()
        answer = [chunk(role="assistant", content=ANSWER), *ending("stop")]
        reply = _response(_read_call(self._tool, step) if step < self._steps else answer)
        self._replied_at = time.perf_counter()
        return send(reply)


def _extends(request, previous):
    return request | {"messages": request["messages"][: len(previous["messages"])]} == previous


def _read_call(tool, number):
    function = {"name": tool, "arguments": ""}
    opening = {"index": 0, "id": f"call_{number}", "type": "function", "function": function}
    pieces = [{"index": 0, "function": {"arguments": text}} for text in ('{"path": ', f'"{number}.txt"}}')]
    first = chunk(role="assistant", tool_calls=[opening])
    return [first, *(chunk(tool_calls=[piece]) for piece in pieces), *ending("tool_calls")]


def _response(events):
    envelope = _ENVELOPE | {"id": f"chatcmpl-{time.time_ns()}"}  # some clients merge replies that share an id
    lines = [json.dumps(envelope | event).encode() for event in events]
    parts = [*(b"data: %s\n\n" % line for line in (*lines, b"[DONE]")), b""]
    return _HEAD + b"".join(b"%x\r\n%s\r\n" % (len(part), part) for part in parts)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError):  # a client may hang up as soon as it has seen [DONE]
            super().handle()

    def do_GET(self):
        self.wfile.write(b'HTTP/1.1 200 OK\r\nContent-Length: 11\r\n\r\n{"data":[]}')

    def do_POST(self):
        self.server.serve_step(self.rfile.read(int(self.headers["Content-Length"])), self.wfile.write)
