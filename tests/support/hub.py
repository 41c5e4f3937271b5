"""A stand-in for Hugging Face on loopback, with one file in every repository."""

import hashlib
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Hub:
    def __init__(self, file):
        self.file = file
        self.starts = []  # the offset of each download
        self.stall_at = None
        self.closing = threading.Event()
        with file.open("rb") as content:
            self.digest = hashlib.file_digest(content, "sha256").hexdigest()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.hub = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def do_HEAD(self):
        hub = self.server.hub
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
        hub = self.server.hub
        if self.do_HEAD():
            hub.starts.append(self.start)
            with hub.file.open("rb") as content, suppress(ConnectionError):
                self.connection.sendfile(content, self.start, stall := hub.stall_at)
                if stall:
                    hub.closing.wait()
