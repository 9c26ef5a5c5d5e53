import type { IncomingMessage, ServerResponse } from 'node:http';
import { promisify } from 'node:util';
import { gunzip } from 'node:zlib';
import { errorInfo } from '../../base/errors.ts';
import { maskKeyForms } from '../../base/key-forms.ts';
import { oneLineStart } from '../../model/loom/briefs.ts';
import type { Span } from '../../model/loom/spans.ts';
import { chargedUsage, planOf } from '../metering.ts';
import type { Caller, GatewayOptions } from '../options.ts';
import type { Recorder } from '../recording/recorder.ts';
import { describeSpan } from './conventions.ts';
import { type Encoding, readSpans, type SentSpan, writeAnswer } from './otlp.ts';
import { type ReportedCall, reportedCall } from './reported-call.ts';

/** The limit on a request's body, both as it is sent and once it is decompressed. */
const LARGEST_BODY = 64 * 1024 * 1024;
/** With this many bytes of calls still to be joined, senders are asked to wait. */
const LARGEST_BACKLOG = 256 * 1024 * 1024;

/** Who sent a request: an agent that was started here, another program with the workspace's token, or a stranger. */
export type SpanSender = Caller | 'outside' | undefined;

/** An answer other than 200. An exporter tries again after a 429 or a 503, and after no other. */
class Refusal extends Error {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

/** Takes OTLP over HTTP. It stores each span, and joins each model call to its turn or else makes one of it. */
export class SpanIntake {
  readonly #options: GatewayOptions;
  readonly #recorder: Recorder;
  /** For each agent, the end of its queue of calls to join. A call may continue the one before, so order matters. */
  readonly #joining = new Map<string, Promise<void>>();
  #backlog = 0;

  constructor(options: GatewayOptions, recorder: Recorder) {
    this.#options = options;
    this.#recorder = recorder;
  }

  /** Answers once the spans are stored, and settles once their calls are turns. `path` has no token. It never rejects. */
  async take(
    request: IncomingMessage,
    response: ServerResponse,
    path: string,
    sender: SpanSender,
  ): Promise<void> {
    const type = request.headers['content-type']?.split(';')[0]?.trim().toLowerCase();
    const encoding: Encoding = type === 'application/x-protobuf' ? type : 'application/json';
    try {
      if (request.headers.origin) throw new Refusal(403, 'Web pages may not send spans.');
      if (!sender)
        throw new Refusal(401, 'The token is missing or wrong. `conclave spans address` prints it.');
      if (!/^\/v1\/(?:traces|metrics|logs)$/.test(path)) throw new Refusal(404, 'Spans go to /v1/traces.');
      if (request.method !== 'POST') throw new Refusal(405, 'Spans are sent with POST.');
      if (type !== encoding)
        throw new Refusal(415, 'The content type must be application/x-protobuf or application/json.');
      const body = await readBody(request);
      // One variable points every signal here, and an exporter that is refused fills its program's log.
      const { spans, rejected } = path === '/v1/traces' ? decode(body, encoding) : { spans: [], rejected: 0 };
      const joined = await this.#store(spans, sender);
      const partialSuccess = {
        rejectedSpans: String(rejected),
        errorMessage: 'A span needs a trace id, a span id and a start.',
      };
      response.writeHead(200, { 'content-type': encoding });
      response.end(writeAnswer('Response', rejected > 0 ? { partialSuccess } : {}, encoding));
      await Promise.all(joined);
    } catch (error) {
      const status = error instanceof Refusal ? error.status : 503;
      const message = this.#options.secrets.mask(errorInfo(error).message);
      const headers = {
        401: { 'www-authenticate': 'Bearer' },
        405: { allow: 'POST' },
        429: { 'retry-after': '2' },
      }[status];
      response.writeHead(status, { 'content-type': encoding, ...headers });
      response.end(writeAnswer('Status', { message }, encoding));
    }
  }

  /** Call it when an agent's process has ended, and before the recorder hears of that. */
  async dismiss(agent: string): Promise<void> {
    if (!this.#joining.has(agent)) return;
    await this.#joining.get(agent);
    this.#joining.delete(agent);
    // If this fails they show as running until the host next starts.
    await this.#options
      .loom()
      .then(({ journal }) => journal.cutSpans(agent))
      .catch(() => {});
  }

  async #store(sent: SentSpan[], sender: NonNullable<SpanSender>): Promise<Promise<void>[]> {
    const { providers, secrets, replayer, answer } = this.#options;
    // A rerun writes its own turns, and counts them.
    const isKept = !answer && (sender === 'outside' || replayer || providers.records(sender.agent));
    if (sent.length === 0 || !isKept) return [];
    if (this.#backlog > LARGEST_BACKLOG) throw new Refusal(429, 'Earlier spans are still being stored.');
    const mask = (text: string) => maskKeyForms(secrets.mask(text));
    const spans = sent.map((span) => {
      const agent = sender === 'outside' ? programName(mask(span.service)) : sender.name;
      return { sent: span, stored: { ...describeSpan(span, mask), agent } };
    });
    const { journal } = await this.#options.loom();
    const isNews = await journal.addSpans(spans.map(({ stored }) => stored));

    const byId = new Map(sent.map((span) => [span.trace + span.id, span]));
    // A span ends after its children, and a call before the one that quotes it.
    const news = spans
      .filter((_, index) => isNews[index])
      .sort((a, b) => (a.sent.endedAt ?? 0) - (b.sent.endedAt ?? 0));
    return news.map(({ sent, stored }) => {
      const { agent } = stored;
      if (stored.kind !== 'model' || stored.running)
        return this.#enqueue(agent, 0, () => this.#follow(agent, stored));
      const reported = reportedCall(sent, byId.get(sent.trace + sent.parent), { agent, mask });
      reported.call.isOutside = sender === 'outside';
      const spender = { name: agent, agent: sender === 'outside' ? agent : sender.agent };
      return this.#enqueue(agent, reported.call.bytes, async () => {
        await this.#join(reported, sent, spender);
        await this.#follow(agent, stored);
      });
    });
  }

  #enqueue(agent: string, bytes: number, work: () => Promise<void>): Promise<void> {
    this.#backlog += bytes;
    const done = Promise.resolve(this.#joining.get(agent))
      .then(work)
      .catch(() => {
        // The recorder keeps a turn that it cannot store, and reports it. What is lost here is a link to a span.
      })
      .finally(() => {
        this.#backlog -= bytes;
      });
    this.#joining.set(agent, done);
    return done;
  }

  async #join(
    reported: ReportedCall,
    { trace, id, scope }: SentSpan,
    spender: Pick<Caller, 'name' | 'agent'>,
  ) {
    const { call, outcome } = reported;
    const { seen } = this.#recorder;
    let turnId = seen.claim(call, outcome, scope, true);
    if (!turnId) {
      // A call that passed the gateway began there before its span ended, though it may not have ended there yet.
      await this.#recorder.untilSeen(call.agent);
      turnId = seen.claim(call, outcome, scope, false);
    }
    if (turnId) return (await this.#options.loom()).journal.linkSpan({ trace, span: id, turnId });
    await this.#recorder.report(reported, scope);
    await this.#options.meter?.count(spender, planOf(call), chargedUsage(call, outcome), call.at);
  }

  /** A run that ends well has taken its structured result. */
  async #follow(agent: string, { trace, parent, kind, running, error }: Span): Promise<void> {
    if (running || error || (parent && kind !== 'agent')) return;
    await this.#recorder.concludeResults(agent, trace);
  }
}

/** An SDK calls a program that names no service `unknown_service`, perhaps with its executable. */
function programName(service: string): string {
  const name = oneLineStart(service).replaceAll('#', '-').slice(0, 60);
  return name === '' || name.startsWith('unknown_service') ? 'Unnamed program' : name;
}

async function readBody(request: IncomingMessage): Promise<Buffer> {
  const packing = request.headers['content-encoding']?.toLowerCase() ?? 'identity';
  if (packing !== 'gzip' && packing !== 'identity')
    throw new Refusal(415, 'The content encoding must be gzip, or none.');
  const tooLarge = new Refusal(413, 'A request may hold up to 64 MB. Lower OTEL_BSP_MAX_EXPORT_BATCH_SIZE.');
  const chunks: Buffer[] = [];
  let length = 0;
  // The rest of a large body is read and dropped, since a sender that is cut off would try again.
  for await (const chunk of request) {
    length += chunk.length;
    if (length <= LARGEST_BODY) chunks.push(chunk);
  }
  if (length > LARGEST_BODY) throw tooLarge;
  if (packing === 'identity') return Buffer.concat(chunks);
  return promisify(gunzip)(Buffer.concat(chunks), { maxOutputLength: LARGEST_BODY }).catch((error) => {
    throw error instanceof RangeError ? tooLarge : new Refusal(400, 'The body is not gzip.');
  });
}

function decode(body: Buffer, encoding: Encoding): ReturnType<typeof readSpans> {
  try {
    return readSpans(body, encoding);
  } catch (error) {
    throw new Refusal(400, `The body is no OTLP trace request: ${errorInfo(error).message}.`);
  }
}
