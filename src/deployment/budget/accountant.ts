import { addAbortListener } from 'node:events';
import { existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { ConclaveError } from '../../base/errors.ts';
import { Listeners } from '../../base/node/feed.ts';
import { costOfReply } from '../../llm/prices.ts';
import type { CallUsage, PlannedCall } from '../../model/budget/calls.ts';
import {
  type Account,
  type Amount,
  capOf,
  dayAround,
  noSpend,
  type ReachedCap,
  reachedCaps,
  refusalOf,
  type Spend,
  totalSpend,
  warningOf,
} from '../../model/budget/caps.ts';
import { Ledger } from '../../store/spend/ledger.ts';
import { ledgerPath } from '../../workspace/budgets.ts';
import type { WorkspaceConfig } from '../../workspace/config.ts';
import { prepareWorkspace } from '../../workspace/workspace.ts';

/** What is set aside for the reply to a request that does not limit its length. */
const USUAL_REPLY_TOKENS = 4096;
/** How often a waiting call looks for what other processes have ended, and for a changed cap. */
const POLL_MS = 100;
/** While the ledger cannot be written, this many ended calls are kept for it. Later ones go uncounted. */
const MOST_UNWRITTEN = 100_000;

/** What a call may cost, and what it has cost as soon as it is sent. */
interface Estimate {
  most: Amount;
  prompt: Amount;
  priced: boolean;
}

/** A call that has ended. It has no `spend` when it cost nothing. */
interface Charge {
  agent: string;
  at: number;
  hold?: number;
  spend?: Partial<Spend>;
}

type Decision =
  { type: 'admitted'; hold?: number } | { type: 'refused'; reached: ReachedCap[] } | { type: 'wait' };

/**
 * Prices calls and keeps them in the ledger. A call is refused only for money that has been spent. One that might
 * pass a cap together with those in flight waits for them, so many calls at once go no further than one by one.
 */
export class Accountant {
  readonly #config: WorkspaceConfig;
  readonly #warn: (message: string) => void;
  /** The latest in each agent's line of calls, which are decided in the order that they came. */
  readonly #lines = new Map<string, Promise<void>>();
  /** The charges that the ledger could not take, as on a full disk. Each later use of it writes them first. */
  #unwritten: Charge[] = [];
  readonly #ended = new Listeners();
  #ledger?: Ledger;
  #warnedUntil = 0;

  constructor(config: WorkspaceConfig, warn: (message: string) => void) {
    this.#config = config;
    this.#warn = warn;
  }

  /** Gives the id of what was set aside for the call, which `end` releases. */
  async admit(
    agent: string,
    call: PlannedCall | undefined,
    signal: AbortSignal,
  ): Promise<number | undefined> {
    const estimate = call && (await estimateOf(call));
    const line = JSON.stringify([agent, estimate?.priced]);
    const ahead = Promise.resolve(this.#lines.get(line));
    const [left, decided] = [Promise.withResolvers<unknown>(), Promise.withResolvers<void>()];
    this.#lines.set(
      line,
      ahead.then(() => decided.promise),
    );
    // A call that is cancelled leaves the line at once, however long those ahead of it wait.
    using _cancel = addAbortListener(signal, left.resolve);
    try {
      await Promise.race([ahead, left.promise]);
      return await this.#awaitRoom(agent, estimate, signal);
    } finally {
      decided.resolve();
    }
  }

  async end(agent: string, hold: number | undefined, call: PlannedCall, used?: CallUsage): Promise<void> {
    const amount = used && (await amountOf(call, used));
    const spend = amount && { ...amount, calls: 1, estimated: Number(used.estimated ?? false) };
    const at = Date.now();
    if (this.#unwritten.length < MOST_UNWRITTEN) this.#unwritten.push({ agent, at, hold, spend });
    const ledger = this.#upToDate();
    this.#ended.emit();
    if (!amount || at < this.#warnedUntil) return;
    const warning = warningOf(this.#config.budgets.get(), totalSpend(ledger.spending(at).values()));
    if (!warning) return;
    this.#warnedUntil = dayAround(at).to;
    this.#warn(`${warning} \`conclave budget set DOLLARS\` sets the cap.`);
  }

  /** Throws if some charges still cannot be written. */
  close(): void {
    try {
      if (this.#unwritten.length > 0) this.#upToDate();
    } finally {
      this.#closeLedger();
    }
  }

  async #awaitRoom(agent: string, estimate: Estimate | undefined, signal: AbortSignal) {
    for (;;) {
      signal.throwIfAborted();
      const ledger = this.#upToDate();
      const decision = ledger.atomically(() => this.#decide(ledger, agent, estimate));
      if (decision.type === 'admitted') return decision.hold;
      if (decision.type === 'refused') throw ConclaveError.from(refusalOf(decision.reached));
      await this.#nextChance();
    }
  }

  #decide(ledger: Ledger, agent: string, estimate: Estimate | undefined): Decision {
    const at = Date.now();
    const { budgets } = this.#config;
    if (budgets.covers(agent)) {
      ledger.closeAbandoned();
      const settings = budgets.get();
      const spending = ledger.spending(at);
      const own = { agent, cap: capOf(settings, agent), spent: spending.get(agent) ?? noSpend };
      const accounts = [own, { cap: settings.workspace, spent: totalSpend(spending.values()) }];
      const reached = reachedCaps(accounts, estimate?.priced);
      if (reached.length > 0) {
        ledger.add(agent, at, { refused: 1 });
        return { type: 'refused', reached };
      }
      const held = ledger.held(at);
      const committed = accounts.map((account) => withHeld(account, held));
      if (estimate && reachedCaps(committed, estimate.priced).length > 0) return { type: 'wait' };
    }
    if (!estimate) return { type: 'admitted' };
    // A request's length says little of what reasoning, files or a history kept by the provider will cost.
    const largest = ledger.largest(agent, at);
    const most = {
      dollars: Math.max(estimate.most.dollars, largest.dollars),
      tokens: estimate.priced ? 0 : Math.max(estimate.most.tokens, largest.tokens),
    };
    return { type: 'admitted', hold: ledger.hold(agent, at, most, estimate.prompt) };
  }

  async #nextChance(): Promise<void> {
    const ended = Promise.withResolvers<void>();
    const unsubscribe = this.#ended.add(ended.resolve);
    await Promise.race([ended.promise, sleep(POLL_MS)]);
    unsubscribe();
  }

  /** The ledger, with every call that has ended in it. */
  #upToDate(): Ledger {
    const ledger = this.#open();
    if (this.#unwritten.length === 0) return ledger;
    ledger.atomically(() => {
      for (const { agent, at, hold, spend } of this.#unwritten) {
        if (hold !== undefined) ledger.release(hold);
        if (spend) ledger.add(agent, at, spend);
      }
    });
    this.#unwritten = [];
    return ledger;
  }

  #closeLedger(): void {
    this.#ledger?.close();
    this.#ledger = undefined;
  }

  #open(): Ledger {
    const { workspace } = this.#config;
    const file = ledgerPath(workspace);
    // A user who removes the file starts the day again, in every process alike.
    if (this.#ledger && existsSync(file)) return this.#ledger;
    this.#closeLedger();
    prepareWorkspace(workspace);
    const ledger = new Ledger(file);
    this.#ledger = ledger;
    ledger.atomically(() => {
      ledger.closeAbandoned();
      ledger.prune(Date.now());
    });
    return ledger;
  }
}

function withHeld(account: Account, held: ReadonlyMap<string, Amount>): Account {
  const own = [...held].filter(([agent]) => agent === (account.agent ?? agent));
  return {
    ...account,
    spent: totalSpend([account.spent, ...own.map(([, each]) => ({ ...noSpend, ...each }))]),
  };
}

export async function amountOf(call: PlannedCall, { usage, model }: CallUsage): Promise<Amount> {
  const dollars = await costOfReply(call, usage, model);
  return dollars === undefined
    ? { dollars: 0, tokens: usage.prompt + usage.completion }
    : { dollars, tokens: 0 };
}

export async function estimateOf(call: PlannedCall): Promise<Estimate> {
  const usage = { prompt: Math.max(1, call.promptTokens), completion: 0, cached: 0 };
  const prompt = await amountOf(call, { usage });
  const most = await amountOf(call, {
    usage: { ...usage, completion: call.maxTokens ?? USUAL_REPLY_TOKENS },
  });
  return { most, prompt, priced: prompt.tokens === 0 };
}
