import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Duplex } from 'node:stream';
import { ConclaveError, describeError, type ErrorInfo, errorInfo } from '../base/errors.ts';
import { createMasker } from '../base/mask.ts';
import { type Dialect, dialectAt, type LlmReply, objectIn } from '../llm/index.ts';
import { SPAN_HEADER, TRACE_HEADER } from '../model/agents/reports.ts';
import type { AdmittedCall } from '../model/budget/calls.ts';
import type { CancelledTraces } from './cancelled-traces.ts';
import { chargedUsage, planOf } from './metering.ts';
import type { Notices } from './notices.ts';
import type { Admission, Caller, GatewayOptions } from './options.ts';
import { connectionFailure, type ModelCall, unanswered } from './recording/model-call.ts';
import { type Attempt, Recorder } from './recording/recorder.ts';
import { decompress, readResponseCopy } from './recording/response-copy.ts';
import { writeReply } from './replay/write-reply.ts';
import { handBack, keysIn, sendOn, type Target, targetOf, tunnel } from './routing/forward.ts';
import { Network } from './routing/network.ts';
import { modelServices } from './routing/routes.ts';
import { asScripted, SCRIPTED_HEADER, scriptedReply } from './scripted.ts';

/** A longer request passes as it arrives, and is not recorded. No provider takes one. */
const LARGEST_RECORDED = 128 * 1024 * 1024;

/** One request from an agent, with where it goes. */
interface Exchange {
  request: IncomingMessage;
  response: ServerResponse;
  admission: Admission;
  target: Target;
  /** Aborted when the agent leaves, or the user cancels the call. */
  stop: AbortController;
}

/** What is known of a request that goes to its provider. Only a model call has been read. */
interface Outgoing {
  bytes?: Buffer;
  dialect?: Dialect;
  call?: ModelCall;
  /** Set when it is recorded. */
  attempt?: Attempt;
  /** Whether it is the gateway that holds it to the budget. The engine asks for itself. */
  metered: boolean;
}

/** Takes each of the agents' calls to its provider, or to a recording, and back. No method rejects. */
export class CallHandler {
  readonly recorder: Recorder;

  readonly #options: GatewayOptions;
  readonly #admissions: ReadonlyMap<string, Admission>;
  readonly #notices: Notices;
  readonly #networks = new Map<string, { caller: Caller; network: Network }>();
  /** The calls that have been answered, and are yet to be charged. */
  readonly #charging = new Set<Promise<void>>();

  constructor(options: GatewayOptions, admissions: ReadonlyMap<string, Admission>, notices: Notices) {
    this.#options = options;
    this.#admissions = admissions;
    this.#notices = notices;
    this.recorder = new Recorder(options, notices);
  }

  async pass(request: IncomingMessage, response: ServerResponse, cancelled: CancelledTraces): Promise<void> {
    const stop = new AbortController();
    if (response.destroyed) return;
    response.once('close', () => response.writableFinished || stop.abort());
    response.once('close', cancelled.watch(request.headers[TRACE_HEADER], stop));
    try {
      const routed = this.#route(request);
      if (routed) await this.#pass({ request, response, stop, ...routed });
      else
        this.#refuse(response, 404, {
          code: 'unknown_address',
          message: "This is no agent's address. Use the one in its environment as it is.",
        });
    } catch (error) {
      this.#refuse(response, 400, errorInfo(error));
    }
  }

  /** A WebSocket counts as an open call until the provider has answered its handshake. */
  async passSocket(request: IncomingMessage, socket: Duplex): Promise<void> {
    const refuse = (status: string) => void socket.end(`HTTP/1.1 ${status}\r\nconnection: close\r\n\r\n`);
    try {
      const routed = this.#route(request);
      if (!routed || socket.destroyed) return refuse('404 Not Found');
      const { caller } = routed.admission;
      if (this.#options.replayer?.unanswerable(caller.name, `WebSocket ${pathOnly(routed.target)}`))
        return refuse('400 Bad Request');
      this.#notice(
        caller,
        'sockets',
        'Its WebSockets pass through, and what they carry is not recorded or counted.',
      );
      await this.#admit(caller, undefined, new AbortController().signal);
      await tunnel(request, socket, routed.target, this.#networkOf(caller));
    } catch (error) {
      refuse(errorInfo(error).code === 'budget_exceeded' ? '402 Payment Required' : '502 Bad Gateway');
    }
  }

  async close(): Promise<void> {
    for (const { network } of this.#networks.values()) network.close();
    await this.recorder.close();
  }

  #route({ url = '', headers }: IncomingMessage): Pick<Exchange, 'admission' | 'target'> | undefined {
    const [, token = '', path = ''] = /^\/([\w-]+)\/?(.*)$/.exec(url) ?? [];
    const admission = this.#admissions.get(token);
    // Some WebSocket libraries name the server as their origin. Any other is a web page's.
    if (!admission || (headers.origin && !admission.address.startsWith(`${headers.origin}/`)))
      return undefined;
    const { providers, replayer } = this.#options;
    const lender = () => providers.preferred() ?? replayer?.absentProvider;
    return { admission, target: targetOf(admission, `/${path}`, headers, lender) };
  }

  async #pass(exchange: Exchange): Promise<void> {
    const { request, response, target } = exchange;
    const { caller } = exchange.admission;
    const { providers, replayer, meter } = this.#options;
    // The engine keeps its own turns, and asks the recording itself.
    const { 'user-agent': client = '' } = request.headers;
    const fromEngine = client.startsWith('conclave/');
    const watched = !fromEngine && (replayer !== undefined || providers.records(caller.agent));
    const isPost = request.method === 'POST';

    const path = pathOnly(target);
    const mayCost = isPost && !/count_?tokens|input_tokens|oauth|[/:]cancel$/i.test(path);
    const metered = meter !== undefined && mayCost && (!fromEngine || client.includes('(uncounted)'));
    const scripted = request.headers[SCRIPTED_HEADER];
    const dialect =
      (watched || metered || scripted !== undefined) && isPost ? dialectAt(target.path) : undefined;
    const bytes = dialect && (await readBody(request));
    const call = dialect && bytes && readCall(exchange, dialect, bytes);

    if (scripted !== undefined) {
      if (!call) throw new ConclaveError('bad_script', `Only a model call can carry ${SCRIPTED_HEADER}.`);
      const reply = scriptedReply(String(scripted));
      const turn = watched ? this.recorder.begin(asScripted(call)) : undefined;
      sendReply(exchange, call, reply);
      return turn?.finish({ reply });
    }

    if (watched && !call && mayCost)
      this.#notice(
        caller,
        'unread',
        `Calls such as POST ${path} pass through, and are not recorded or counted.`,
      );

    if (call && watched && this.#options.answer) {
      const network = this.#networkOf(caller);
      const { reply, failure } = await this.#options.answer({
        call,
        target,
        network,
        signal: exchange.stop.signal,
      });
      if (!failure) return void sendReply(exchange, call, reply);
      return this.#refuse(
        response,
        failure.retry === 'yes' ? 502 : Number(failure.context?.status ?? 400),
        failure,
      );
    }

    const attempt =
      call && watched ? this.recorder.begin({ ...call, launch: caller.saveLaunch?.() }) : undefined;
    const replayed = call && watched && replayer?.answerCall(call);
    const refusal = !(call && watched) && replayer?.unanswerable(caller.name, `${request.method} ${path}`);
    if (refusal) return this.#refuse(response, 400, refusal);
    if (!replayed) return this.#passOn(exchange, { bytes, dialect, call, attempt, metered });

    if ('failure' in replayed) {
      this.#refuse(response, Number(replayed.failure.context?.status ?? 400), replayed.failure);
      return attempt?.finish(unanswered({ ...replayed.failure, retry: 'no' }));
    }
    sendReply(exchange, call, replayed.reply);
    return attempt?.finish({ reply: replayed.reply });
  }

  /** The one way by which a request reaches a provider. */
  async #passOn(exchange: Exchange, { bytes, dialect, call, attempt, metered }: Outgoing): Promise<void> {
    const { request, response, admission, target, stop } = exchange;
    let admitted: AdmittedCall | undefined;
    try {
      if (metered) admitted = await this.#admit(admission.caller, call, stop.signal);
    } catch (error) {
      const cancelled = stop.signal.aborted;
      const failure = cancelled ? CANCELLED : errorInfo(error);
      // No library retries a 402, whereas each retries the 429 that a provider gives for a spent quota.
      this.#refuse(response, cancelled ? 400 : 402, failure);
      return attempt?.finish(unanswered(failure, cancelled));
    }

    let copy: ReturnType<typeof readResponseCopy> | undefined;
    let broken: ErrorInfo | undefined;
    try {
      const answer = await sendOn(request, target, this.#networkOf(admission.caller), stop.signal, bytes);
      if (answer.statusCode === 401 || answer.statusCode === 403) this.#noteRefusal(admission, target);
      const handed = handBack(answer, response, target, admission.address, stop.signal);
      copy = dialect && call && readResponseCopy(answer, dialect, attempt?.hear ?? (() => {}));
      await handed;
    } catch (error) {
      broken = connectionFailure(target.base, error);
    }

    const cancelled = stop.signal.aborted;
    if (broken) this.#refuse(response, cancelled ? 400 : 502, cancelled ? CANCELLED : broken);
    if (!call) return;
    // A library that gives up waiting for an answer may try again, so that turn waits for a retry too.
    const failure = cancelled ? GAVE_UP : broken;

    const outcome = copy?.outcome({ broken, cancelled }) ?? Promise.resolve(unanswered(failure, cancelled));
    const charged = outcome.then((ended) =>
      admitted?.end(this.recorder.seen.wasReported(call, ended) ? undefined : chargedUsage(call, ended)),
    );
    this.#charging.add(charged);
    await Promise.all([charged.finally(() => this.#charging.delete(charged)), attempt?.finish(outcome)]);
  }

  async #admit(caller: Caller, call: ModelCall | undefined, signal: AbortSignal) {
    // An agent has its answer before that is charged, and may already be making its next call.
    await Promise.all(this.#charging);
    return this.#options.meter?.admit(caller, call && planOf(call), signal);
  }

  /** Answers in a form that the libraries of all four dialects read as an error, and that only a 502 makes them retry. */
  #refuse(response: ServerResponse, status: number, error: ErrorInfo): void {
    if (response.headersSent) return void response.destroy();
    const message = this.#options.secrets.mask(describeError(error));
    const body = { type: 'error', error: { message, type: 'conclave_proxy', code: error.code } };
    const headers = {
      'content-type': 'application/json',
      ...(status !== 502 && { 'x-should-retry': 'false' }),
    };
    response.writeHead(status, headers).end(JSON.stringify(body));
  }

  #notice({ name, agent }: Caller, subject: 'sockets' | 'unread', message: string): void {
    if (this.#options.providers.records(agent))
      this.#notices.set(name, subject, { code: 'not_recorded', message });
  }

  #noteRefusal({ caller, route }: Admission, target: Target): void {
    const { keys } = modelServices[route.service];
    // A program that reads an unset variable itself sends the word that its language has for nothing.
    const hasKey = keysIn(target).some((key) => !/^(?:|Bearer|None|undefined|null)$/.test(key));
    if (!hasKey && !target.lender && !keys.some((key) => caller.env[key]))
      this.#notices.refusedWithoutKey(caller.name, target.base.host, keys[0]);
  }

  #networkOf(caller: Caller): Network {
    const key = `${caller.name} ${caller.strand}`;
    const known = this.#networks.get(key);
    if (known?.caller === caller) return known.network;
    // The agent has started again, perhaps with other settings. The old connections close once they are idle.
    const network = new Network(caller, this.#options.lookup);
    this.#networks.set(key, { caller, network });
    return network;
  }
}

const CANCELLED: ErrorInfo = { code: 'cancelled', message: 'The call was cancelled in Conclave.' };
const GAVE_UP: ErrorInfo = {
  code: 'gave_up',
  message: 'The agent stopped waiting for the answer.',
  retry: 'yes',
};

const pathOnly = ({ path }: Target): string => path.replace(/\?.*/, '');

function sendReply({ response, target }: Exchange, { request }: ModelCall, reply: LlmReply): void {
  const { type, body } = writeReply(request, reply, target.path);
  response.writeHead(200, { 'content-type': type }).end(body);
}

/** Undefined for a body that is too long to record, which is left to be read again from its start. */
function readBody(request: IncomingMessage): Promise<Buffer | undefined> {
  const chunks: Buffer[] = [];
  let length = 0;
  return new Promise((resolve, reject) => {
    if (request.destroyed) reject(new Error('The agent left.'));
    request.on('error', reject).on('end', () => resolve(Buffer.concat(chunks)));
    request.on('data', function take(chunk: Buffer) {
      chunks.push(chunk);
      length += chunk.length;
      if (length <= LARGEST_RECORDED) return;
      request.off('data', take).pause();
      request.unshift(Buffer.concat(chunks.splice(0)));
      resolve(undefined);
    });
  });
}

/** Undefined when the body is not JSON, or asks for a reply that will be fetched later. */
function readCall(
  { request, admission, target, stop }: Exchange,
  dialect: Dialect,
  bytes: Buffer,
): ModelCall | undefined {
  const body = objectIn(decompress(bytes, request.headers['content-encoding'], LARGEST_RECORDED).toString());
  if (!body || (body.background && !body.stream)) return undefined;
  const { base, lender, preset } = target;
  const path = pathOnly(target);
  const read = dialect.readRequest(body, path);
  const traceId = request.headers[TRACE_HEADER];
  const context = String(request.headers[SPAN_HEADER] ?? request.headers.traceparent);
  const [, trace, id] = /^[\da-f]{2}-([\da-f]{32})-([\da-f]{16})-/.exec(context) ?? [];
  return {
    agent: admission.caller.name,
    route: { dialect: dialect.name, path, address: base.origin + base.pathname, borrowed: lender && true },
    body,
    request: read,
    at: Date.now(),
    bytes: bytes.length,
    traceId: typeof traceId === 'string' ? traceId.slice(0, 200) : undefined,
    span: trace && id ? { trace, id } : undefined,
    provider: preset,
    price: lender?.model === read.model ? lender.price : undefined,
    mask: createMasker(keysIn(target)).mask,
    cancel: () => stop.abort(),
  };
}
