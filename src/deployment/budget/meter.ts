import { existsSync } from 'node:fs';
import { ConclaveError, describeError, type ErrorInfo, errorInfo } from '../../base/errors.ts';
import { Listeners } from '../../base/node/feed.ts';
import type { Channel } from '../../link/channel.ts';
import {
  type AdmittedCall,
  type CallUsage,
  callBeginRequest,
  callEndRequest,
  type PlannedCall,
  promptOnly,
} from '../../model/budget/calls.ts';
import { dayAround } from '../../model/budget/caps.ts';
import type { WorkspaceConfig } from '../../workspace/config.ts';
import type { Accountant } from './accountant.ts';
import type { Allowance } from './allowance.ts';

/** Who makes a call. Both are empty for a cast. */
export interface Spender {
  /** The instance. */
  name: string;
  /** The agent whose cap it counts against. */
  agent: string;
}

/**
 * Holds one deployment's model calls, the engine's and the gateway's, to the workspace's caps. Every agent's start
 * makes one, so it loads and writes nothing before the first call.
 */
export class Meter {
  /** Emits as a call is let through. */
  readonly admitted = new Listeners<[spender: Spender, traceId: string | undefined]>();
  /** Emits as a call is refused, before its caller hears of that. */
  readonly refused = new Listeners<[spender: Spender, error: ErrorInfo]>();
  /** Emits when this process has changed the day's spend, or has failed to. */
  readonly changed = new Listeners();
  /** Emits what a user with no window should be told: that the warning's amount is spent, or a fault. */
  readonly warned = new Listeners<[message: string]>();
  /** The instances whose own calls go around the gateway, since their recording was off and they had no cap. */
  readonly bypassing = new Set<string>();
  /** Why the latest call could not be counted. */
  fault?: ErrorInfo;

  readonly #config: WorkspaceConfig;
  readonly #allowance: Allowance | undefined;
  readonly #ending = new Set<Promise<void>>();
  #accountant?: Promise<Accountant>;

  /** `allowance` is a further cap, on the one job that the deployment is part of. */
  constructor(config: WorkspaceConfig, allowance?: Allowance) {
    this.#config = config;
    this.#allowance = allowance;
  }

  /** Whether an agent that is starting must use the gateway: to be recorded, or else to be capped. */
  routes({ name, agent }: Spender, recorded: boolean): boolean {
    const routed = recorded || this.#config.budgets.covers(agent);
    if (routed) this.bypassing.delete(name);
    else this.bypassing.add(name);
    return routed;
  }

  /**
   * Resolves once the call may be made, which near a cap is after those in flight have ended. Throws
   * `budget_exceeded` past a cap. With no `call` it only checks, for a request whose cost cannot be read.
   */
  async admit(spender: Spender, call: PlannedCall | undefined, signal: AbortSignal): Promise<AdmittedCall> {
    const { agent } = spender;
    const isFree = call?.price?.input === 0 && call.price.output === 0;
    const refusal = isFree ? undefined : this.#allowance?.refusal();
    if (refusal) {
      this.refused.emit(spender, refusal);
      throw ConclaveError.from(refusal);
    }
    const guarded = isFree ? undefined : await this.#askGuard(spender, call, signal);
    let hold: number | undefined;
    try {
      // With no cap there is nothing to decide, so the call is not delayed.
      if (!isFree && this.#config.budgets.covers(agent)) hold = await this.#hold(spender, call, signal);
    } catch (error) {
      await guarded?.end();
      throw error;
    }
    if (call) this.admitted.emit(spender, call.traceId);
    return {
      end: async (used) => {
        if (!call || isFree) return;
        const charges = [guarded?.end(used), this.#charge(agent, hold, call, used)];
        await Promise.all(charges.map((each) => each && this.#track(each)));
      },
    };
  }

  /** Counts a call that began `at` some time and was never asked about, since only its span told of it. */
  async count({ agent }: Pick<Spender, 'agent'>, call: PlannedCall, used: CallUsage | undefined, at: number) {
    // Caps are for a day, and an earlier day's call is none of today's.
    if (at >= dayAround(Date.now()).from) await this.#track(this.#charge(agent, undefined, call, used));
  }

  /** Answers for the engine at the other end of `channel`. */
  serve(channel: Channel, spender: Spender): void {
    const open = new Map<
      string,
      { call: PlannedCall; stop: AbortController; admitted: Promise<AdmittedCall> }
    >();
    const end = async (id: string, used?: CallUsage) => {
      const known = open.get(id);
      open.delete(id);
      known?.stop.abort();
      await known?.admitted.then(
        (admitted) => admitted.end(used),
        () => {},
      );
    };
    channel.handle(callBeginRequest, async ({ id, call }) => {
      const stop = new AbortController();
      const admitted = this.admit(spender, call, stop.signal);
      open.set(id, { call, stop, admitted });
      await admitted;
    });
    channel.handle(callEndRequest, ({ id, used }) => end(id, used));
    const endAll = async () => {
      await Promise.all([...open].map(([id, { call }]) => end(id, promptOnly(call))));
    };
    void this.#track(channel.closed.then(endAll));
  }

  /** Call it once the gateway and the links are closed. */
  async close(): Promise<void> {
    await Promise.all(this.#ending);
    try {
      (await this.#accountant)?.close();
    } catch (error) {
      this.#fail(error);
    }
  }

  #askGuard(spender: Spender, call: PlannedCall | undefined, signal: AbortSignal) {
    return this.#allowance?.guard?.admit(call, signal).catch((error: unknown) => {
      if (!signal.aborted) this.refused.emit(spender, errorInfo(error));
      throw error;
    });
  }

  /** A cap that cannot be checked refuses the call too. */
  async #hold(
    spender: Spender,
    call: PlannedCall | undefined,
    signal: AbortSignal,
  ): Promise<number | undefined> {
    try {
      return await (await this.#load()).admit(spender.agent, call, signal);
    } catch (error) {
      if (signal.aborted) throw error;
      const isRefusal = errorInfo(error).code === 'budget_exceeded';
      const thrown = isRefusal ? error : ConclaveError.from(this.#fail(error));
      this.refused.emit(spender, errorInfo(thrown));
      this.changed.emit();
      throw thrown;
    }
  }

  async #charge(agent: string, hold: number | undefined, call: PlannedCall, used?: CallUsage): Promise<void> {
    if (used && this.#allowance) await this.#allowance.charge(call, used);
    // A test that runs outside any workspace must not make one.
    if (hold === undefined && (!used || !existsSync(this.#config.workspace.agents))) return;
    try {
      await (await this.#load()).end(agent, hold, call, used);
      this.fault = undefined;
    } catch (error) {
      this.#fail(error);
    }
    this.changed.emit();
  }

  /** Makes `close` wait for it. */
  #track(work: Promise<void>): Promise<void> {
    this.#ending.add(work);
    return work.finally(() => this.#ending.delete(work));
  }

  #load(): Promise<Accountant> {
    this.#accountant ??= import('./accountant.ts').then(
      ({ Accountant }) => new Accountant(this.#config, (message) => this.warned.emit(message)),
    );
    return this.#accountant;
  }

  #fail(error: unknown): ErrorInfo {
    const { message, ...rest } = errorInfo(error);
    const first = !this.fault;
    this.fault = {
      ...rest,
      code: 'spend_unknown',
      message: `Conclave cannot count today's spend, so capped calls are refused. ${message}`,
      retry: 'after_user_action',
    };
    if (first) this.warned.emit(describeError(this.fault));
    return this.fault;
  }
}
