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

async function tracerProviderFor(send) {
  const { BasicTracerProvider, AlwaysOnSampler } = await load('@opentelemetry/sdk-trace-base');
  const processor = { onStart: send, onEnd: send, async forceFlush() {}, async shutdown() {} };
  const spanLimits = { attributeCountLimit: Infinity };
  return new BasicTracerProvider({ sampler: new AlwaysOnSampler(), spanLimits, spanProcessors: [processor] });
}

/**
 * Keeps `ours` among the trace processors of the OpenAI Agents SDK, whatever the program does to that list. The
 * program's own may upload, so they hear nothing while it has tracing switched off.
 */
function shareTracing(tracing, ours) {
  const { NODE_ENV, OPENAI_AGENTS_DISABLE_TRACING = '' } = process.env;
  let isOff = NODE_ENV === 'test' || /^(?:true|1)$/.test(OPENAI_AGENTS_DISABLE_TRACING);
  let theirs = [];
  const whileOn =
    (hook) =>
    async (...given) => {
      await ours[hook]?.(...given);
      if (!isOff) for (const processor of theirs) await processor[hook]?.(...given);
    };
  const hooks = ['start', 'onTraceStart', 'onTraceEnd', 'onSpanStart', 'onSpanEnd', 'forceFlush', 'shutdown'];
  tracing.setProcessors([Object.fromEntries(hooks.map((hook) => [hook, whileOn(hook)]))]);
  tracing.setDisabled(false);
  tracing.setDisabled = (disabled) => {
    isOff = disabled;
  };
  tracing.setProcessors = (processors) => {
    for (const processor of theirs) void processor.shutdown();
    theirs = [...processors];
  };
  tracing.registerProcessor = (processor) => theirs.push(processor);
}

const instrumentors = {
  async '@openai/agents'(send) {
    const { OpenInferenceTracingProcessor } = await load(
      '@arizeai/openinference-instrumentation-openai-agents',
    );
    const ours = new OpenInferenceTracingProcessor({ tracerProvider: await tracerProviderFor(send) });
    // Every copy of the SDK keeps its trace provider here, once it has made one.
    let tracing;
    Object.defineProperty(globalThis, Symbol.for('openai.agents.core.traceProvider'), {
      configurable: true,
      get: () => tracing,
      set(made) {
        tracing = made;
        shareTracing(made, ours);
      },
    });
  },

  async '@langchain/core'(send) {
    const name = '@arizeai/openinference-instrumentation-langchain';
    const { LangChainInstrumentation } = await load(name);
    // It finds the CommonJS build by itself, when the program requires that.
    const instrumentation = new LangChainInstrumentation({ tracerProvider: await tracerProviderFor(send) });
    instrumentation.manuallyInstrument(await load('@langchain/core/callbacks/manager'));
    // The instrumentor says which node a span is when that ends, which is too late to show the node running.
    const { LangChainTracer } = await load(`./node_modules/${name}/dist/esm/tracer.js`);
    const { startTracing } = LangChainTracer.prototype;
    LangChainTracer.prototype.startTracing = function (run) {
      const started = startTracing.call(this, run);
      const metadata = JSON.stringify({ langgraph_node: run.extra?.metadata?.langgraph_node });
      this.runs[run.id]?.span.setAttribute('metadata', metadata);
      return started;
    };
  },

  async ai(send) {
    const { OpenTelemetry } = await load('@ai-sdk/otel');
    const provider = await tracerProviderFor(send);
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
    // An agent with no Mastra makes one in memory for its own use, and does not ask that one for spans.
    const { Agent } = await load('@mastra/core/agent');
    const { InMemoryStore } = await load('@mastra/core/storage');
    for (const method of ['generate', 'stream']) {
      const run = Agent.prototype[method];
      Agent.prototype[method] = function (...given) {
        if (!this.getMastraInstance())
          this.__registerMastra(new Mastra({ logger: false, storage: new InMemoryStore() }));
        return run.apply(this, given);
      };
    }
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
