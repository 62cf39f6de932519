"""Prints as JSON the spans of OTLP export requests, each of which is an argument in hexadecimal."""

import json
import sys
from collections.abc import Iterable

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.common.v1.common_pb2 import KeyValue


def texts(attributes: Iterable[KeyValue]) -> dict[str, str]:
    return {attribute.key: attribute.value.string_value for attribute in attributes}


spans = [
    {
        "service": texts(resource.resource.attributes)["service.name"],
        "trace": span.trace_id.hex(),
        "id": span.span_id.hex(),
        "parent": span.parent_span_id.hex(),
        "name": span.name,
        "attributes": texts(span.attributes),
    }
    for export in sys.argv[1:]
    for resource in ExportTraceServiceRequest.FromString(bytes.fromhex(export)).resource_spans
    for scope in resource.scope_spans
    for span in scope.spans
]
print(json.dumps(spans))
