// Reads and answers OTLP's trace requests, in both of its encodings.

import protobuf from 'protobufjs';
import { fieldsOf, itemsOf, textIn } from '../../llm/fields.ts';
import type { Fields } from '../../llm/index.ts';

/** A span as it was sent, with its attributes as plain values. */
export interface SentSpan {
  trace: string;
  id: string;
  parent?: string;
  name: string;
  /** In milliseconds since 1970. */
  at: number;
  /** Left out while it runs. Only Conclave's own instrumentors send a span before its end. */
  endedAt?: number;
  /** Set when it failed. It may be empty. */
  error?: string;
  /** Its own, over those of its events. */
  attributes: Fields;
  /** The `service.name` of its resource. */
  service: string;
  /** The name of the instrumentor that made it. */
  scope: string;
}

export type Encoding = 'application/x-protobuf' | 'application/json';

/** The fields that are read or written here, with the numbers that the protocol gives them. */
const { root } = protobuf.parse(`syntax = "proto3";
  message Request { repeated ResourceSpans resource_spans = 1; }
  message ResourceSpans { Resource resource = 1; repeated ScopeSpans scope_spans = 2; }
  message Resource { repeated KeyValue attributes = 1; }
  message ScopeSpans { Scope scope = 1; repeated Span spans = 2; }
  message Scope { string name = 1; }
  message Span {
    bytes trace_id = 1; bytes span_id = 2; bytes parent_span_id = 4; string name = 5;
    fixed64 start_time_unix_nano = 7; fixed64 end_time_unix_nano = 8;
    repeated KeyValue attributes = 9; repeated Event events = 11; SpanStatus status = 15;
  }
  message Event { string name = 2; repeated KeyValue attributes = 3; }
  message SpanStatus { string message = 2; int32 code = 3; }
  message KeyValue { string key = 1; AnyValue value = 2; }
  message AnyValue {
    oneof value {
      string string_value = 1; bool bool_value = 2; int64 int_value = 3; double double_value = 4;
      Values array_value = 5; KeyValues kvlist_value = 6;
    }
  }
  message Values { repeated AnyValue values = 1; }
  message KeyValues { repeated KeyValue values = 1; }
  message Response { PartialSuccess partial_success = 1; }
  message PartialSuccess { int64 rejected_spans = 1; string error_message = 2; }
  message Status { string message = 2; }`);

/** Throws when the body is no trace request. `rejected` counts the spans that lack an id or a start. */
export function readSpans(body: Buffer, encoding: Encoding): { spans: SentSpan[]; rejected: number } {
  const type = root.lookupType('Request');
  const request: unknown =
    encoding === 'application/json'
      ? JSON.parse(new TextDecoder().decode(body))
      : type.toObject(type.decode(body), { longs: String });
  const { resourceSpans = [] } = fieldsOf(request);
  if (request !== fieldsOf(request) || !Array.isArray(resourceSpans))
    throw new Error('It is no object with a list of resourceSpans');

  const all = itemsOf(resourceSpans).flatMap(({ resource, scopeSpans }) => {
    const service = textIn(attributesIn(fieldsOf(resource).attributes)['service.name']);
    return itemsOf(scopeSpans).flatMap(({ scope, spans }) =>
      itemsOf(spans).map((span) => spanIn(span, service, textIn(fieldsOf(scope).name))),
    );
  });
  const spans = all.filter((span) => span !== undefined);
  return { spans, rejected: all.length - spans.length };
}

/** The body of an answer: a `Response` for a request that was taken, and a `Status` for one that was not. */
export function writeAnswer(name: 'Response' | 'Status', fields: Fields, encoding: Encoding): Uint8Array {
  if (encoding === 'application/json') return Buffer.from(JSON.stringify(fields));
  const type = root.lookupType(name);
  return type.encode(type.fromObject(fields)).finish();
}

function spanIn(span: Fields, service: string, scope: string): SentSpan | undefined {
  const [trace, id, at] = [idIn(span.traceId, 32), idIn(span.spanId, 16), timeIn(span.startTimeUnixNano)];
  if (!trace || !id || !at) return undefined;
  const ofEvents = itemsOf(span.events).map((event) => attributesIn(event.attributes));
  const attributes: Fields = Object.assign({}, ...ofEvents, attributesIn(span.attributes));
  const { code, message } = fieldsOf(span.status);
  const failed = code === 2 || code === 'STATUS_CODE_ERROR';
  const endedAt = timeIn(span.endTimeUnixNano);
  return {
    trace,
    id,
    parent: idIn(span.parentSpanId, 16),
    name: textIn(span.name),
    at,
    endedAt: endedAt && Math.max(at, endedAt),
    error: failed ? textIn(message) || textIn(attributes['exception.message']) : undefined,
    attributes,
    service,
    scope,
  };
}

function idIn(value: unknown, digits: number): string | undefined {
  const id = value instanceof Uint8Array ? Buffer.from(value).toString('hex') : textIn(value).toLowerCase();
  return id.length === digits && /^[\da-f]+$/.test(id) && /[^0]/.test(id) ? id : undefined;
}

function timeIn(nanoseconds: unknown): number | undefined {
  const time = Math.round(Number(nanoseconds) / 1000) / 1000;
  return time > 0 && time < 2 ** 64 / 1e6 ? time : undefined;
}

function attributesIn(list: unknown): Fields {
  return Object.fromEntries(itemsOf(list).map(({ key, value }) => [textIn(key), valueIn(fieldsOf(value))]));
}

function valueIn({
  stringValue,
  boolValue,
  intValue,
  doubleValue,
  arrayValue,
  kvlistValue,
}: Fields): unknown {
  if (arrayValue) return itemsOf(fieldsOf(arrayValue).values).map(valueIn);
  if (kvlistValue) return attributesIn(fieldsOf(kvlistValue).values);
  const number = intValue ?? doubleValue;
  return number == null ? (stringValue ?? boolValue) : Number(number);
}
