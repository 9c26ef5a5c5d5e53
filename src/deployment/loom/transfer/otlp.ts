import { createHash } from 'node:crypto';
import { type Attributes, type HrTime, SpanKind, SpanStatusCode, TraceFlags } from '@opentelemetry/api';
import { OTLPTraceExporter } from '@opentelemetry/exporter-trace-otlp-http';
import { resourceFromAttributes } from '@opentelemetry/resources';
import type { ReadableSpan } from '@opentelemetry/sdk-trace';
import { ConclaveError } from '../../../base/errors.ts';
import { version } from '../../../base/node/version.ts';
import { describeEnding } from '../../../model/loom/briefs.ts';
import { describeRecord } from '../../../model/loom/context.ts';
import type { Entry, IdentityEntry } from '../../../model/loom/entries.ts';
import type { ExportScope } from '../../../model/loom/transfer.ts';
import { type Source, threadsIn } from './threads.ts';

/** OpenTelemetry's own names for the providers that our presets name otherwise. */
const providerNames: Record<string, string> = { gemini: 'gcp.gemini', azure: 'azure.ai.openai' };

interface Span {
  id: string;
  parentId?: string;
  name: string;
  at: number;
  durationMs: number;
  error?: string;
  attributes: Attributes;
}

const BATCH = 200;
const ATTRIBUTE_LENGTH = 8000;

/** Sends each thread as one trace, named by OpenTelemetry's conventions for generative AI. */
export async function sendTraces(
  source: Source,
  { url, headers, ...scope }: ExportScope & { url: string; headers?: Record<string, string> },
): Promise<{ spans: number }> {
  const address = URL.parse(url);
  if (!address || !/^https?:$/.test(address.protocol)) {
    throw new ConclaveError('bad_url', `"${url}" is not a collector's address.`, {
      hint: 'Give one such as http://127.0.0.1:4318.',
    });
  }
  if (address.pathname === '/') address.pathname = '/v1/traces';
  const exporter = new OTLPTraceExporter({ url: address.href, headers, timeoutMillis: 5000 });
  let sent = 0;
  try {
    for await (const { entries } of threadsIn(source, scope)) {
      const spans = readable(entries);
      for (let start = 0; start < spans.length; start += BATCH) {
        const batch = spans.slice(start, start + BATCH);
        const { code, error } = await new Promise<{ code: number; error?: Error }>((done) =>
          exporter.export(batch, done),
        );
        if (code !== 0) {
          throw new ConclaveError(
            'collector_failed',
            `${address.origin} took ${sent} spans and then failed: ${error?.message || 'no answer'}.`,
            {
              hint: 'Check that it takes OTLP over HTTP, usually on port 4318.',
            },
          );
        }
        sent += batch.length;
      }
    }
  } finally {
    await exporter.shutdown();
  }
  return { spans: sent };
}

/** A span for each run, with one below it for each query and each gate call. */
function spansOf(entries: Entry[]): Span[] {
  const spans: Span[] = [];
  const identities = new Map<string, IdentityEntry>();
  const runs = new Map<string, Span>();
  const runOfEntry = new Map<string, string | undefined>();
  for (const entry of entries) {
    const { id, entityId, at } = entry;
    if (entry.kind === 'identity') identities.set(entityId, entry);
    if (entry.kind === 'intent') {
      const identity = identities.get(entityId);
      const name = identity?.cantrip ?? identity?.agent ?? identity?.origin.type;
      const attributes = {
        'gen_ai.operation.name': 'invoke_agent',
        'gen_ai.agent.name': name,
        'gen_ai.conversation.id': entityId,
        'input.value': entry.text,
      };
      const parentId = runOfEntry.get(identity?.parentId ?? '');
      const span = { id, parentId, name: `invoke_agent ${name}`, at, durationMs: 0, attributes };
      runs.set(entityId, span);
      spans.push(span);
    }
    const run = runs.get(entityId);
    runOfEntry.set(id, run?.id);
    if (!run) continue;
    run.durationMs = Math.max(run.durationMs, at + ('durationMs' in entry ? entry.durationMs : 0) - run.at);
    spans.push(...stepsOf(entry).map((step) => ({ ...step, parentId: run.id })));
    if (entry.kind !== 'end') continue;
    run.attributes['conclave.status'] = entry.ending.status;
    run.attributes['output.value'] = describeEnding(entry.ending);
    if (entry.ending.status === 'failed') run.error = entry.ending.error.message;
  }
  return spans;
}

function stepsOf(entry: Entry): Span[] {
  if (entry.kind === 'observation') {
    return entry.gates.map((record) => ({
      id: `${entry.id} ${record.id}`,
      name: `execute_tool ${record.gate}`,
      at: record.at,
      durationMs: record.durationMs,
      error: record.error?.message,
      attributes: {
        'gen_ai.operation.name': 'execute_tool',
        'gen_ai.tool.name': record.gate,
        'gen_ai.tool.call.id': record.id,
        'gen_ai.tool.call.arguments': record.args,
        'gen_ai.tool.call.result': describeRecord(record),
      },
    }));
  }
  if (entry.kind !== 'utterance') return [];
  const { id, at, durationMs, model, reply } = entry;
  const attributes = {
    'gen_ai.operation.name': 'chat',
    'gen_ai.provider.name': providerNames[entry.provider] ?? entry.provider,
    'gen_ai.request.model': model,
    'gen_ai.usage.input_tokens': reply.usage.prompt,
    'gen_ai.usage.output_tokens': reply.usage.completion,
    'gen_ai.usage.cache_read.input_tokens': reply.usage.cached,
    'gen_ai.usage.cost': entry.cost,
    'conclave.usage.estimated': reply.estimated,
    'conclave.turn.id': id,
    'output.value': reply.text,
  };
  return [{ id, name: `chat ${model}`, at, durationMs, attributes }];
}

/** Ids come from the entries', so that a thread sent twice is the same trace. */
function readable(entries: Entry[]): ReadableSpan[] {
  const [root] = entries;
  if (root?.kind !== 'identity') return [];
  const hex = (id: string, length: number) => createHash('sha256').update(id).digest('hex').slice(0, length);
  const time = (ms: number): HrTime => [Math.floor(ms / 1000), Math.floor((ms % 1000) * 1e6)];
  const traceId = hex(root.entityId, 32);
  const context = (id: string) => ({ traceId, spanId: hex(id, 16), traceFlags: TraceFlags.SAMPLED });
  const resource = resourceFromAttributes({ 'service.name': root.agent ?? 'conclave' });
  return spansOf(entries).map(({ id, parentId, name, at, durationMs, error, attributes }) => ({
    name,
    kind: attributes['gen_ai.operation.name'] === 'chat' ? SpanKind.CLIENT : SpanKind.INTERNAL,
    spanContext: () => context(id),
    parentSpanContext: parentId === undefined ? undefined : context(parentId),
    startTime: time(at),
    endTime: time(at + durationMs),
    duration: time(durationMs),
    status: error ? { code: SpanStatusCode.ERROR, message: error } : { code: SpanStatusCode.UNSET },
    attributes: Object.fromEntries(
      Object.entries(attributes)
        .filter(([, value]) => value !== undefined)
        .map(([key, value]) => [key, typeof value === 'string' ? value.slice(0, ATTRIBUTE_LENGTH) : value]),
    ),
    links: [],
    events: [],
    ended: true,
    resource,
    instrumentationScope: { name: 'conclave', version },
    droppedAttributesCount: 0,
    droppedEventsCount: 0,
    droppedLinksCount: 0,
  }));
}
