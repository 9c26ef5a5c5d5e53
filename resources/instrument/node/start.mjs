// Node loads this before the program, through NODE_OPTIONS, when `instrument` is on. It is plain JavaScript, since
// the program's Node may be one that cannot strip types. `src/launch/instrument/table.ts` says what is installed.

import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { isMainThread } from 'node:worker_threads';

const DELAY_MS = 50;
const settings = JSON.parse(process.env.CONCLAVE_INSTRUMENT ?? '{}').node;
const address = process.env.CONCLAVE_SPANS;
/** These only start the program, in a process of its own. */
const isLauncher = /(?:^|[\\/])(?:np[mx](?:-cli)?|pnpm|yarn|tsx|tsx[\\/]dist[\\/]cli)(?:\.[cm]?js)?$/;

/** Imports a package from the folder of the instrumentors. */
let load;

/** Gives a function that sends a span soon, whether or not it has ended. */
async function openExport() {
  const { JsonTraceSerializer } = await load('@opentelemetry/otlp-transformer');
  const { fetch } = globalThis;
  const post = { method: 'POST', headers: { 'content-type': 'application/json' } };
  const waiting = new Map();
  const sending = new Set();
  let hasFailed = false;

  async function flush() {
    const spans = [...waiting.values()];
    waiting.clear();
    for (const span of spans) sending.add(span);
    try {
      const response = await fetch(address, { ...post, body: JsonTraceSerializer.serializeRequest(spans) });
      if (!response.ok) throw new Error(await response.text());
    } catch (error) {
      if (!hasFailed) console.error(`conclave: Some spans could not be sent: ${error.message}`);
      hasFailed = true;
    }
    for (const span of spans) sending.delete(span);
  }

  // After `process.exit()` no request can be awaited, so another process sends the last spans.
  process.on('exit', () => {
    const spans = [...sending, ...waiting.values()];
    if (spans.length === 0) return;
    const script = `fetch(process.env.CONCLAVE_SPANS, { ...${JSON.stringify(post)}, body: fs.readFileSync(0) })`;
    const env = { ...process.env, NODE_OPTIONS: '', ELECTRON_RUN_AS_NODE: '1' };
    const input = JsonTraceSerializer.serializeRequest(spans);
    spawnSync(process.execPath, ['-e', script], { input, env, timeout: 5000 });
  });

  return (span) => {
    if (waiting.size === 0) setTimeout(flush, DELAY_MS);
    waiting.set(span.spanContext().spanId, span);
  };
}

const instrumentors = {
  async ai(send) {
    const { OpenTelemetry } = await load('@ai-sdk/otel');
    const { BasicTracerProvider, AlwaysOnSampler } = await load('@opentelemetry/sdk-trace-base');
    const processor = { onStart: send, onEnd: send, async forceFlush() {}, async shutdown() {} };
    const provider = new BasicTracerProvider({ sampler: new AlwaysOnSampler(), spanProcessors: [processor] });
    // This is the list that `registerTelemetry` adds to, in every copy of the package.
    globalThis.AI_SDK_TELEMETRY_INTEGRATIONS ??= [];
    globalThis.AI_SDK_TELEMETRY_INTEGRATIONS.push(
      new OpenTelemetry({ tracer: provider.getTracer('gen_ai') }),
    );
  },

  async '@mastra/core'(send) {
    const { Mastra } = await load('@mastra/core/mastra');
    const { BaseExporter, DefaultObservabilityInstance, Observability } = await load('@mastra/observability');
    const { SpanConverter } = await load('@mastra/otel-exporter');
    const converter = new SpanConverter({ packageName: '@mastra/otel-exporter', format: 'GenAI_v1_38_0' });
    class Exporter extends BaseExporter {
      name = 'conclave';
      async _exportTracingEvent({ exportedSpan }) {
        if (exportedSpan.type === 'model_chunk') return;
        const span = await converter.convertSpan(exportedSpan);
        send(span.ended || exportedSpan.isEvent ? span : { ...span, endTime: [0, 0] });
      }
    }
    // Each run asks its Mastra for this property, which is the first chance to reach that object.
    const { get } = Object.getOwnPropertyDescriptor(Mastra.prototype, 'observability');
    const reached = new WeakSet();
    Object.defineProperty(Mastra.prototype, 'observability', {
      get() {
        if (!reached.has(this)) {
          reached.add(this);
          const instance = new DefaultObservabilityInstance({ name: 'default', serviceName: 'mastra' });
          this.registerExporter(new Exporter(), instance, new Observability({}));
        }
        return get.call(this);
      },
    });
  },
};

if (settings && isMainThread && !isLauncher.test(process.argv[1] ?? '')) {
  for (const name of settings.modules) {
    try {
      ({ load } = await import(pathToFileURL(join(settings.folder, 'load.mjs')).href));
      await instrumentors[name](await openExport());
    } catch (error) {
      console.error(`conclave: ${name} runs without spans: ${error.message}`);
    }
  }
}
