"""A web site or API on loopback, which records every request that reaches it."""

import json
from dataclasses import dataclass, field
from email.message import Message

from tests.support.loopback import LoopbackServer, QuietHandler


@dataclass
class Page:
    body: object = ""  # anything but text or bytes is sent as JSON
    kind: str = "text/plain"
    status: int = 200
    headers: dict = field(default_factory=dict)


@dataclass
class Visit:
    method: str
    target: str  # the path and query, as sent
    headers: Message
    body: bytes


HANG_UP = Page(status=0)
STALL = Page(status=-1)


def redirect(to, status=302):
    return Page(status=status, headers={"Location": to})


class Site(LoopbackServer):
    """`pages` maps a path to a Page, or to a function from the Visit to one."""

    def __init__(self):
        self.pages = {}
        self.otherwise = Page("Not here", status=404)
        self.visits = []
        super().__init__(_Handler)

    @property
    def targets(self):
        return [visit.target for visit in self.visits]


class _Handler(QuietHandler):
    def answer(self):
        site = self.server.owner
        content = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        site.visits.append(visit := Visit(self.command, self.path, self.headers, content))
        page = site.pages.get(self.path.partition("?")[0], site.otherwise)
        page = page(visit) if callable(page) else page
        if page is STALL:
            site.closing.wait()
        if page.status <= 0:
            self.close_connection = True
            return
        body, kind = page.body, page.kind
        if not isinstance(body, str | bytes):
            body, kind = json.dumps(body), "application/json"
        body = body.encode() if isinstance(body, str) else body
        self.send_response(page.status)
        for name, value in {"Content-Type": kind, "Content-Length": len(body), **page.headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = answer
