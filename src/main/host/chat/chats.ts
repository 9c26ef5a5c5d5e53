import { join } from 'node:path';
import { ConclaveError, type ErrorInfo, errorInfo } from '../../../base/errors.ts';
import { parseExact } from '../../../base/exact-json.ts';
import { mapStrings } from '../../../base/map-strings.ts';
import { Listeners } from '../../../base/node/feed.ts';
import { parseJson } from '../../../base/text.ts';
import { type AgentInfo, isActive, statusError } from '../../../model/agents/agent.ts';
import { statusWord } from '../../../model/agents/status-text.ts';
import { type Answer, newId } from '../../../model/asking/asker.ts';
import type { Conversation, Exchange, Question } from '../../../model/chat.ts';
import { payloadLine } from '../../../model/requests/assemble.ts';
import { ChatLog } from '../../../store/chats/chat-log.ts';
import type { Agents } from '../agents/agents-service.ts';
import type { Core } from '../core.ts';
import type { Traffic } from '../traffic/traffic-service.ts';

export interface ChatContext extends Core {
  traffic: Traffic;
  agents: Agents;
}

/** This much of the end of a streamed text is kept. The answer itself is kept whole. */
const STREAMED_LENGTH = 200_000;

/** The user's asks: it runs them, and keeps each with its answer in a conversation. */
export class Chats {
  /** Emits when an exchange begins, ends or is removed. */
  readonly changed = new Listeners();
  /** Emits the request of an exchange that has grown or ended. */
  readonly grew = new Listeners<[request: string]>();

  readonly #context: ChatContext;
  readonly #running = new Map<string, { exchange: Exchange; stop: AbortController; ended: Promise<void> }>();
  #opened?: ChatLog;

  constructor(context: ChatContext) {
    this.#context = context;
  }

  /** Most workspaces never chat, so the file is made on first use. */
  get #log(): ChatLog {
    this.#opened ??= new ChatLog(join(this.#context.workspace.data, 'chats.db'));
    return this.#opened;
  }

  send({ agent: given, payload, conversation = newId(), timeoutMs }: Question): Exchange {
    const { traffic, limits } = this.#context;
    const log = this.#log;
    const agent = this.#rowOf(given)?.name ?? given;
    const [bytes, { lineBytes }] = [Buffer.byteLength(payload), limits.get()];
    if (bytes > lineBytes) {
      const message = `The question has ${bytes} bytes, and the relay's limit on a line is ${lineBytes}.`;
      throw new ConclaveError('too_long', message, { hint: 'Shorten it, or raise that limit in Settings.' });
    }
    // This refuses what is no JSON, or nests too deeply, with the place of the fault.
    parseJson(payload, 'The payload', limits.get().jsonDepth);
    const stop = new AbortController();
    const onText = (text: string) => {
      exchange.streamed = (exchange.streamed + text).slice(-STREAMED_LENGTH);
      this.grew.emit(request);
    };
    const options = { signal: stop.signal, conversation, timeoutMs, onText };
    const { request, answer } = traffic.asking.ask(agent, parseExact(payload), options);
    const exchange: Exchange = {
      request,
      conversation,
      agent,
      at: Date.now(),
      question: payload,
      status: 'running',
      streamed: '',
    };
    const ended = answer
      .then(
        (answered) => this.#answered(answered),
        (error) =>
          stop.signal.aborted ? { status: 'cancelled' as const } : this.#failed(agent, errorInfo(error)),
      )
      .then((outcome) => this.#end(Object.assign(exchange, outcome)));
    this.#running.set(request, { exchange, stop, ended });
    try {
      log.save(this.#masked(exchange));
    } catch (error) {
      stop.abort();
      throw error;
    }
    this.changed.emit();
    return this.#masked(exchange);
  }

  get(request: string): Exchange {
    const exchange = this.#running.get(request)?.exchange ?? this.#log.get(request);
    if (exchange) return this.#masked(exchange);
    throw new ConclaveError('unknown_request', `No conversation has the request "${request}".`);
  }

  async stop(request: string): Promise<void> {
    const running = this.#running.get(request);
    running?.stop.abort();
    await running?.ended;
  }

  exchanges(conversation: string, limit: number): Exchange[] {
    return this.#log
      .exchanges(conversation, limit)
      .map((stored) => this.#masked(this.#running.get(stored.request)?.exchange ?? stored));
  }

  conversations(agent: string | undefined, limit: number): Conversation[] {
    return this.#log
      .conversations(agent?.replace(/^agent_/, ''), limit)
      .map((each) => ({ ...each, title: payloadLine(parseExact(this.#maskedJson(each.title))) }));
  }

  async remove(conversation: string): Promise<void> {
    const running = [...this.#running.values()].filter(
      ({ exchange }) => exchange.conversation === conversation,
    );
    await Promise.all(running.map(({ exchange }) => this.stop(exchange.request)));
    if (!this.#log.remove(conversation)) {
      throw new ConclaveError('unknown_conversation', `There is no conversation "${conversation}".`, {
        hint: '`conclave conversations` lists them.',
      });
    }
    this.changed.emit();
  }

  /** What still runs is left with no outcome, and so reads as cut off. */
  close(): void {
    const running = [...this.#running.values()];
    this.#running.clear();
    for (const { stop } of running) stop.abort();
    this.#opened?.close();
  }

  /** The workspace's agent that the user means, whatever letter case they typed. */
  #rowOf(given: string): AgentInfo | undefined {
    const wanted = given.replace(/^agent_/, '').toLowerCase();
    return this.#context.agents.list().find(({ name }) => name.toLowerCase() === wanted);
  }

  #end(exchange: Exchange): void {
    const { request } = exchange;
    if (!this.#running.has(request)) return;
    try {
      this.#log.save(this.#masked(exchange));
      this.#running.delete(request);
    } catch (error) {
      // The answer stays in memory, so a full disk does not cost the user what they were waiting for.
      console.error(error);
    }
    this.grew.emit(request);
    this.changed.emit();
  }

  #answered({ payload, from }: Answer): Partial<Exchange> {
    const answerer = from ? { name: from, run: this.#rowOf(from)?.run?.id } : undefined;
    return { status: 'answered', answer: JSON.stringify(payload), streamed: '', answerer };
  }

  /** The relay knows only that nobody answers to a name. The supervisor knows why. */
  #failed(agent: string, error: ErrorInfo): Partial<Exchange> {
    const row = this.#rowOf(agent);
    // An error that names an agent came from within it, and is about one that it asked in turn.
    if (error.code !== 'no_answerer' || error.context?.agent || !row) return { status: 'failed', error };
    const { name, status } = row;
    const start = `Start it with \`conclave start ${name}\`.`;
    const cause = statusError(status);
    const [message, hint] =
      status.type === 'connected' || status.type === 'off_relay'
        ? [
            `${name} is running, but does not answer asks.`,
            'Give it an `answer` handler, or set "serve" in its agent.json.',
          ]
        : isActive(status)
          ? [
              `${name} is not connected yet: it is ${statusWord(row).toLowerCase()}.`,
              'Ask again once it has connected.',
            ]
          : [`${name} is not running.${cause ? ` ${cause.message}` : ''}`, start];
    return { status: 'failed', error: { code: error.code, message, hint } };
  }

  #masked({ question, answer, streamed, error, ...rest }: Exchange): Exchange {
    const { secrets } = this.#context;
    const text = secrets.mask(streamed);
    return {
      ...rest,
      question: this.#maskedJson(question),
      answer: answer && this.#maskedJson(answer),
      // The end of the text is held back while it could be the start of a secret.
      streamed: text.slice(0, text.length - secrets.pending(text)),
      error: mapStrings(error, secrets.mask),
    };
  }

  /** Masks inside each string, so that the text stays JSON. */
  #maskedJson(json: string): string {
    const { mask } = this.#context.secrets;
    return json.replace(/"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g, (token) => {
      const text = token.startsWith('"') ? (JSON.parse(token) as string) : token;
      return mask(text) === text ? token : JSON.stringify(mask(text));
    });
  }
}
