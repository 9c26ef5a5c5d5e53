import type { Socket } from 'node:net';
import { inspect } from 'node:util';
import { ConclaveError, type ErrorInfo, errorInfo } from '../../base/errors.ts';
import { isRecord } from '../../base/json.ts';
import type { AgentControl } from '../../client/define/handler-context.ts';
import type { LocalRealm } from '../../client/define/local-realm.ts';
import { makeLogger } from '../../client/log.ts';
import type { Emitted, Gene, RealmCall, Strand, Value } from '../../client/strand.ts';
import { afterMicrotasks } from '../../client/waiting.ts';
import { decodeLine } from '../../protocol/decode.ts';
import { encodeEnvelope } from '../../protocol/encode.ts';
import { onLines } from '../bridge/lines.ts';
import type { FilterReply } from '../bridge/realm.ts';
import type { CallTag, LogCall } from './messages.ts';
import { ParentRequests } from './parent-requests.ts';

/** An id of 0 wants no reply. */
type Request = [id: number, method: string, ...args: unknown[]];

interface ServedCall extends RealmCall {
  /** The id of its request, by which the agent's process knows which call quit or travelled. */
  readonly id: number;
}

export function send(socket: Socket, ...message: unknown[]): void {
  if (socket.writable) socket.write(`${JSON.stringify([message])}\n`);
}

/** Runs a strand's genes in this process, at the request of the `TypeScriptRealm` in the agent's. */
export class RealmServer {
  readonly #socket: Socket;
  readonly #genes: Gene[];
  readonly #realm: LocalRealm;
  readonly #values = new Map<number, Value>();
  readonly #signals = new Map<number, AbortController>();
  /** By the id of each request that is being served. */
  readonly #cancels = new Map<number, AbortController>();
  readonly #requests = new ParentRequests((...notice) => send(this.#socket, ...notice));
  readonly #stopped = Promise.withResolvers<void>();
  /** Resolves once the source's `run()` has been told to return. */
  readonly stopped = this.#stopped.promise;
  #queue = Promise.resolve();
  /** Counts down, since the other end numbers its values upwards. */
  #lastHandle = 0;

  constructor(socket: Socket, { genes, realms }: Strand) {
    this.#socket = socket;
    this.#genes = genes;
    this.#realm = realms[0] as LocalRealm;
    onLines(socket, (line) => {
      this.#queue = this.#queue.then(() => this.#take(JSON.parse(line)));
    });
  }

  stop(): void {
    for (const controller of this.#signals.values()) controller.abort();
    this.#requests.close();
    void this.#realm.stop();
    this.#stopped.resolve();
  }

  /** A call that waits for nothing runs whole before the next begins, as it does in an agent's own process. */
  async #take(requests: Request[]): Promise<void> {
    for (const [id, method, ...args] of requests) {
      if (id === 0) {
        Reflect.apply(this.#orders[method] as () => void, undefined, args);
        continue;
      }
      void this.#answer(id, method, args);
      await Promise.resolve().then(afterMicrotasks);
    }
  }

  async #answer(id: number, method: string, [tag, ...args]: unknown[]): Promise<void> {
    const [signal, trace, details] = (tag as CallTag) ?? [-1, null];
    const cancel = new AbortController();
    this.#cancels.set(id, cancel);
    const call: ServedCall = {
      id,
      signal: this.#controller(signal).signal,
      trace: trace ?? undefined,
      asked: details ? { details, cancelled: cancel.signal } : undefined,
      running() {},
    };
    try {
      send(
        this.#socket,
        id,
        await Reflect.apply(this.#methods[method] as () => unknown, undefined, [call, ...args]),
      );
    } catch (error) {
      send(this.#socket, id, null, errorInfo(error));
    }
    this.#cancels.delete(id);
  }

  readonly #orders: Record<string, (...args: never[]) => unknown> = {
    start: () => this.#realm.start(this.#control()),
    stop: () => this.stop(),
    abort: (signal: number) => this.#controller(signal).abort(),
    cancel: (id: number) =>
      this.#cancels.get(id)?.abort(new ConclaveError('cancelled', 'The ask ended without its answer.')),
    streamed: (number: number, text: string) => this.#requests.streamed(number, text),
    replied: (number: number, result: unknown, error?: ErrorInfo) =>
      this.#requests.replied(number, result, error),
    from_line: (handle: number, line: string) =>
      this.#values.set(handle, this.#realm.fromLine(line, decodeLine(line))),
    from_envelope: (handle: number, envelope: string) =>
      this.#values.set(handle, this.#realm.fromEnvelope(envelope)),
    release: (handles: number[]) => {
      for (const handle of handles) this.#values.delete(handle);
    },
  };

  readonly #methods: Record<string, (call: RealmCall, ...args: never[]) => Promise<unknown>> = {
    encode: (_, value: number) => this.#realm.encode(this.#values.get(value)),
    copy: async (_, value: number) => this.#keep(await this.#realm.copy(this.#values.get(value))),

    filter: async (call, hooks: number[], given: number, upload: number | null): Promise<FilterReply> => {
      const { value, states, ...rest } = await this.#realm.filter(
        hooks.map((code) => this.#gene(code)),
        this.#values.get(given),
        upload === null ? undefined : this.#gene(upload),
        call,
      );
      return { ...rest, ...statesAsJson(states), value: this.#keep(value) };
    },
    receive: async (call, receivers: number[], value: number) => {
      const genes = receivers.map((code) => this.#gene<'receiver'>(code));
      const outcomes = await this.#realm.receive(genes, this.#values.get(value), call);
      return outcomes.map((each) =>
        each.type === 'event' ? { ...each, data: this.#keep(each.data) } : each,
      );
    },
    accepts: (_, receiver: number, value: number) =>
      this.#realm.accepts(this.#gene(receiver), this.#values.get(value)),
    download: (call, gene: number, keyed: boolean, proposals: never[]) =>
      this.#realm.download(this.#gene(gene), keyed ? new Map(proposals) : proposals, call),

    misfit: (_, gene: number, message: number) =>
      this.#realm.misfit(this.#gene(gene), this.#values.get(message)),
    answer: async (call, gene: number, message: number) => {
      const outcome = await this.#realm.answer(this.#gene(gene), this.#values.get(message), call);
      return 'value' in outcome ? { ...outcome, value: this.#keep(outcome.value) } : outcome;
    },

    produce: async (call, sender: number, data: number) =>
      (await this.#realm.produce(this.#gene(sender), this.#values.get(data), call)).map((each) =>
        this.#keep(each),
      ),
    emit: async (call, sender: number, data: number, hooks: number[]) => {
      const genes = hooks.map((code) => this.#gene<'hook'>(code));
      const emitted: Emitted[] = [];
      for (const payload of await this.#realm.produce(this.#gene(sender), this.#values.get(data), call)) {
        emitted.push(await this.#encodeAfter(genes, payload, call));
      }
      return emitted;
    },
    run_while: (_, sender: number) => this.#realm.runWhile(this.#gene(sender)),
    when_data: (_, sender: number, data: number) =>
      this.#realm.whenData(this.#gene(sender), this.#values.get(data)),
  };

  async #encodeAfter(hooks: Gene<'hook'>[], payload: Value, call: RealmCall): Promise<Emitted> {
    const { passed, value, error } = await this.#realm.filter(hooks, payload, undefined, call);
    if (value === undefined) return { passed, error };
    try {
      return { passed, line: await this.#realm.encode(value) };
    } catch (thrown) {
      return { passed, error: errorInfo(thrown) };
    }
  }

  #control(): AgentControl {
    const idOf = (call: RealmCall | undefined) => (call as ServedCall | undefined)?.id ?? 0;
    const notify = (kind: string, call: RealmCall | undefined, ...details: unknown[]) =>
      send(this.#socket, kind, idOf(call), ...details);
    const requests = this.#requests;
    return {
      log: makeLogger((level, message, fields) => {
        notify('log', undefined, ...([level, String(message), fieldsAsEnvelopes(fields)] satisfies LogCall));
      }),
      ask: (agent, envelope, { signal, onText, ...options }, call) =>
        requests.make(idOf(call), ['ask', agent, envelope, options], { signal, onText }),
      send: (envelope, call) => requests.make(idOf(call), ['send', envelope]),
      approve: (action, details, signal, call) =>
        requests.make(idOf(call), ['approve', action, details], { signal }),
      stream: (text, call) => notify('stream', call, text),
      quit: (call) => notify('quit', call),
      travelTo: (host, port, call) => notify('travel', call, host, port),
    };
  }

  #gene<Kind extends Gene['shape']['kind']>(code: number): Gene<Kind> {
    return this.#genes[code] as Gene<Kind>;
  }

  #keep(value: Value): number | undefined {
    if (value === undefined) return undefined;
    this.#values.set(--this.#lastHandle, value);
    return this.#lastHandle;
  }

  #controller(signal: number): AbortController {
    const controller = this.#signals.get(signal) ?? new AbortController();
    this.#signals.set(signal, controller);
    return controller;
  }
}

/** A state that is not a string must arrive as something that is not one either, to be reported as a fault. */
function statesAsJson(states: unknown): Pick<FilterReply, 'states' | 'keyed'> {
  const node = (item: unknown) => (/^(string|number|boolean)$/.test(typeof item) ? item : item ? {} : null);
  const nodes = (value: unknown) => (Array.isArray(value) ? value.map(node) : node(value));
  if (!isRecord(states)) return { states: nodes(states) };
  const pairs = states instanceof Map ? [...states] : Object.entries(states);
  return { keyed: pairs.map(([key, value]) => [key, nodes(value)]) };
}

function fieldsAsEnvelopes(fields: object | undefined): LogCall[2] {
  const given = Object.entries(fields instanceof Error ? { error: fields } : (fields ?? {}));
  return given
    .filter(([, value]) => value !== undefined)
    .map(([key, value]) => {
      try {
        return [key, encodeEnvelope(value instanceof Error ? value.message : value)];
      } catch {
        return [key, encodeEnvelope(inspect(value, { breakLength: Infinity }))];
      }
    });
}
