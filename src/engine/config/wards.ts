import { isRecord } from '../../base/json.ts';
import { didYouMean } from '../../base/suggest.ts';
import { describeIssues } from '../../base/validate.ts';
import { Wards } from '../../model/engine/cantrip.ts';
import type { Usage } from '../../model/loom/entries.ts';
import { addUsage, noUsage } from '../../model/loom/turns.ts';
import { configError } from '../errors.ts';

/** The wards as one: the smallest of each number, and `true` where any is. */
export function composeWards(...wards: Wards[]): Wards {
  const composed: Record<string, number | boolean> = {};
  for (const [name, value] of wards.flatMap((ward) => Object.entries(parseWard(ward)))) {
    if (value === undefined) continue;
    const held = composed[name] ?? value;
    composed[name] = typeof value === 'boolean' ? held || value : Math.min(Number(held), value);
  }
  return composed;
}

const cantripNames: Record<string, string> = {
  require_done_tool: 'requireDone',
  requireDoneTool: 'requireDone',
  max_eval_ms: 'evalMs',
  system_prompt: 'system',
};

/** Renames fields to our spelling, since models and people who know Cantrip write `max_turns`. */
export function withOurNames(fields: object): Record<string, unknown> {
  const rename = (name: string) => cantripNames[name] ?? name.replace(/_(\w)/g, (_, c) => c.toUpperCase());
  return Object.fromEntries(Object.entries(fields).map(([name, value]) => [rename(name), value]));
}

function parseWard(ward: unknown): Wards {
  const fields = isRecord(ward) ? withOurNames(ward) : ward;
  const parsed = Wards.safeParse(fields);
  if (parsed.success) return parsed.data;
  const known = Object.keys(Wards.shape);
  const stray = isRecord(fields) && Object.keys(fields).find((name) => !known.includes(name));
  const hint = (stray && didYouMean(stray, known)) || `The wards are ${known.join(', ')}.`;
  throw configError('bad_ward', `A ward is not valid: ${describeIssues(parsed.error.issues)}`, hint);
}

/** What one run has spent. A child's spending counts against every run above it. */
export class RunBudget {
  usage: Usage = noUsage;
  /** Undefined once any query had no price. */
  cost: number | undefined = 0;
  turns = 0;

  readonly #wards: Wards;
  readonly #parent: RunBudget | undefined;

  constructor(wards: Wards, parent?: RunBudget) {
    this.#wards = wards;
    this.#parent = parent;
  }

  spend(usage: Usage, cost: number | undefined): void {
    // A query that failed has no price, and must not make the sum so far unknown: a ward on cost reads it.
    if (usage.prompt + usage.completion === 0) return;
    this.usage = addUsage(this.usage, usage);
    this.cost = cost === undefined || this.cost === undefined ? undefined : this.cost + cost;
    this.#parent?.spend(usage, cost);
  }

  /** The ward that forbids another turn, if any. */
  exhausted(): keyof Wards | undefined {
    return this.turns >= (this.#wards.maxTurns ?? Infinity) ? 'maxTurns' : this.#overspent();
  }

  #overspent(): keyof Wards | undefined {
    const { maxTokens = Infinity, maxCost = Infinity } = this.#wards;
    if (this.usage.prompt + this.usage.completion >= maxTokens) return 'maxTokens';
    if ((this.cost ?? 0) >= maxCost) return 'maxCost';
    return this.#parent ? this.#parent.#overspent() : undefined;
  }
}
