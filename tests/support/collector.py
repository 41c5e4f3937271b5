"""An OTLP receiver on loopback."""

import threading

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tests.support.loopback import LoopbackServer, QuietHandler


class Collector(LoopbackServer):
    def __init__(self):
        self.requests, self.spans, self.status = [], [], 200
        self.open = threading.Event()  # while it is clear, requests hang
        self.open.set()
        super().__init__(_Handler)


class _Handler(QuietHandler):
    def do_POST(self):
        collector, body = self.server.owner, self.rfile.read(int(self.headers["Content-Length"]))
        collector.open.wait()
        collector.requests.append((self.path, self.headers, body))
        for resource in ExportTraceServiceRequest.FromString(body).resource_spans:
            collector.spans += [span for scope in resource.scope_spans for span in scope.spans]
        self.send_response(collector.status)
        self.send_header("Content-Length", "0")
        self.end_headers()
