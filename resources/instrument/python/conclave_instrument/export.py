"""Sends spans as OTLP's JSON, both when they start and when they end.

OpenTelemetry's own exporter cannot send a span that has not ended, and needs a version of protobuf that the
program may not have. The provider is not the global one, which stays the program's to set.
"""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Mapping, Sequence
from importlib import import_module
from typing import Any
from urllib.request import ProxyHandler, Request, build_opener

_sdk = import_module("opentelemetry.sdk.trace")
_export = import_module("opentelemetry.sdk.trace.export")

_DELAY_MS = 50
_BATCH = 32
_QUEUE = 20_000


def _value(value: Any) -> dict[str, Any]:
    if isinstance(value, bool):
        return {"boolValue": value}
    if isinstance(value, int):
        return {"intValue": str(value)}
    if isinstance(value, float):
        return {"doubleValue": str(value)}
    if isinstance(value, (list, tuple)):
        return {"arrayValue": {"values": [_value(item) for item in value]}}
    if isinstance(value, Mapping):
        return {"kvlistValue": {"values": _attributes(value)}}
    return {"stringValue": str(value)}


def _attributes(attributes: Mapping[str, Any] | None) -> list[dict[str, Any]]:
    # A span that has not ended may gain attributes meanwhile, so its keys are listed first.
    return [{"key": key, "value": _value(attributes[key])} for key in list(attributes)] if attributes else []


def _encoded(span: Any) -> dict[str, Any]:
    return {
        "traceId": f"{span.context.trace_id:032x}",
        "spanId": f"{span.context.span_id:016x}",
        "parentSpanId": f"{span.parent.span_id:016x}" if span.parent else "",
        "name": span.name,
        "startTimeUnixNano": str(span.start_time),
        "endTimeUnixNano": str(span.end_time or 0),
        "attributes": _attributes(span.attributes),
        "events": [{"name": each.name, "attributes": _attributes(each.attributes)} for each in span.events],
        "status": {"code": span.status.status_code.value, "message": span.status.description or ""},
    }


class _Exporter:
    def __init__(self) -> None:
        self._opener = build_opener(ProxyHandler({}))
        self._has_failed = False

    def export(self, spans: Sequence[Any]) -> Any:
        latest = {span.context.span_id: span for span in spans}.values()
        try:
            scopes = [
                {"scope": {"name": s.instrumentation_scope.name}, "spans": [_encoded(s)]} for s in latest
            ]
            body = json.dumps({"resourceSpans": [{"scopeSpans": scopes}]}).encode()
            request = Request(os.environ["CONCLAVE_SPANS"], body, {"content-type": "application/json"})
            self._opener.open(request, timeout=10).close()
        except OSError as error:
            if not self._has_failed:
                print(f"conclave: Some spans could not be sent: {error}", file=sys.stderr)
            self._has_failed = True
            return _export.SpanExportResult.FAILURE
        return _export.SpanExportResult.SUCCESS

    def shutdown(self) -> None:
        """It holds nothing between two exports."""


def _make_provider() -> Any:
    # CrewAI's users set this to stop its telemetry, so it is lifted for this provider alone.
    disabled = os.environ.pop("OTEL_SDK_DISABLED", None)
    try:
        # OpenInference spends several attributes on each message, and the usual limit is 128.
        limits = _sdk.SpanLimits(max_span_attributes=_sdk.SpanLimits.UNSET)
        return _sdk.TracerProvider(sampler=_sdk.sampling.ALWAYS_ON, span_limits=limits)
    finally:
        if disabled is not None:
            os.environ["OTEL_SDK_DISABLED"] = disabled


processor = _export.BatchSpanProcessor(_Exporter(), _QUEUE, _DELAY_MS, _BATCH)
processor.on_start = lambda span, parent_context=None: processor.on_end(span)
provider = _make_provider()
provider.add_span_processor(processor)
