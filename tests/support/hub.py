"""A stand-in for Hugging Face on loopback, with one file in every repository."""

import hashlib
from contextlib import suppress

from tests.support.loopback import LoopbackServer, QuietHandler


class Hub(LoopbackServer):
    def __init__(self, file):
        self.file = file
        self.starts = []  # the offset of each download
        self.stall_at = None
        with file.open("rb") as content:
            self.digest = hashlib.file_digest(content, "sha256").hexdigest()
        super().__init__(_Handler)


class _Handler(QuietHandler):
    def do_HEAD(self):
        hub = self.server.owner
        if not self.path.endswith(f"/resolve/main/{hub.file.name}"):
            return self.send_error(404)
        self.start = int(self.headers.get("Range", "bytes=0-")[6:-1])
        self.send_response(206 if "Range" in self.headers else 200)
        self.send_header("Content-Length", str(hub.file.stat().st_size - self.start))
        self.send_header("ETag", f'"{hub.digest}"')
        self.send_header("X-Repo-Commit", "0" * 40)
        self.end_headers()
        return True

    def do_GET(self):
        hub = self.server.owner
        if self.do_HEAD():
            hub.starts.append(self.start)
            with hub.file.open("rb") as content, suppress(ConnectionError):
                self.connection.sendfile(content, self.start, stall := hub.stall_at)
                if stall:
                    hub.closing.wait()
