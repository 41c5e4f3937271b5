"""Records as an OTLP request. Imported only while the export is on."""

import hashlib
from collections.abc import Mapping, Sequence

import msgspec
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import ReadableSpan
from opentelemetry.sdk.trace.export import SpanExportResult
from opentelemetry.sdk.util.instrumentation import InstrumentationScope
from opentelemetry.trace import SpanContext, SpanKind, Status, StatusCode, TraceFlags

from sayso.journal.values import Json
from sayso.trace.genai import Record

_SECONDS = 5.0
_SPANS_AT_ONCE = 200
_PATH = "/v1/traces"


def send(
    endpoint: str,
    headers: Mapping[str, str],
    conversation: str,
    run: int,
    spans: Sequence[tuple[Record, Json]],
) -> bool:
    """Each record comes with the content that may go with it. It blocks."""
    url = endpoint.rstrip("/").removesuffix(_PATH) + _PATH
    exporter = OTLPSpanExporter(url, headers=headers, timeout=_SECONDS)
    made = [_span(conversation, run, record, content) for record, content in spans]
    batches = (made[start : start + _SPANS_AT_ONCE] for start in range(0, len(made), _SPANS_AT_ONCE))
    try:
        return all(exporter.export(batch) is SpanExportResult.SUCCESS for batch in batches)
    finally:
        exporter.shutdown()  # type: ignore[no-untyped-call]


def _span(conversation: str, run: int, record: Record, content: Json) -> ReadableSpan:
    def context(seq: int) -> SpanContext:
        # Derived, so that a run which another process resumes stays one trace.
        trace, span = _number(f"{conversation} run {run}", 16), _number(f"{conversation} {seq}", 8)
        return SpanContext(trace, span, is_remote=False, trace_flags=TraceFlags(TraceFlags.SAMPLED))

    attributes = {"gen_ai.operation.name": record.operation, "gen_ai.conversation.id": conversation}
    attributes |= record.attributes | ({"error.type": record.error} if record.error else {})
    attributes |= {
        name: x if isinstance(x, str) else msgspec.json.encode(x).decode() for name, x in content.items()
    }
    return ReadableSpan(
        f"{record.operation} {record.subject}",
        context(record.id),
        context(record.parent) if record.parent else None,
        Resource({"service.name": "sayso"}),
        {name: value for name, value in attributes.items() if value is not None},
        kind=SpanKind.CLIENT if record.operation == "chat" else SpanKind.INTERNAL,
        status=Status(StatusCode.ERROR if record.error else StatusCode.UNSET),
        start_time=int(record.start * 1e9),
        end_time=int(record.end * 1e9),
        instrumentation_scope=InstrumentationScope("sayso"),
    )


def _number(text: str, size: int) -> int:
    return int.from_bytes(hashlib.sha256(text.encode()).digest()[:size])
