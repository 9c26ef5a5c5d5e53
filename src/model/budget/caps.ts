// The rules of daily caps, and the words in which every part of Conclave states them.

import { z } from 'zod';
import { ConclaveError, type ErrorInfo } from '../../base/errors.ts';
import { formatCount } from '../../base/format.ts';

const MOST_DOLLARS = 1_000_000;

/** A model of unknown price is taken to cost $5 for a million tokens. */
const TOKENS_PER_DOLLAR = 200_000;

export const Dollars = z.number().min(0).max(MOST_DOLLARS);

export const LoopAfter = z.int().min(4);

/** What may be spent in a day. `tokens` is for models of unknown price, and by default follows `dollars`. */
export const Cap = z.object({ dollars: Dollars, tokens: z.int().min(0).optional() });
export type Cap = z.infer<typeof Cap>;

export const BudgetSettings = z.object({
  workspace: Cap.optional(),
  /** By the agent's name, which its instances and strands share. */
  agents: z.record(z.string(), Cap).default({}),
  /** The workspace's spend in a day at which the user is warned. Null is never. */
  warnAt: Dollars.nullable().default(5),
  /** How many answers in a row make a loop. Null switches that warning off. */
  loopAfter: LoopAfter.nullable().default(50),
});
export type BudgetSettings = z.infer<typeof BudgetSettings>;

/** Dollars for the models whose price is known, and tokens for the others. No call is in both. */
export interface Amount {
  dollars: number;
  tokens: number;
}

export interface Spend extends Amount {
  calls: number;
  /** The calls whose tokens were estimated, since the provider gave no counts. */
  estimated: number;
  refused: number;
}

export const noSpend: Readonly<Spend> = { dollars: 0, tokens: 0, calls: 0, estimated: 0, refused: 0 };

/** The day of one agent or, with no `agent`, of the whole workspace. */
export interface Account {
  agent?: string;
  cap?: Cap;
  spent: Spend;
}

/** An account whose cap has been reached, in dollars or else in tokens. */
export interface ReachedCap extends Required<Omit<Account, 'agent'>>, Pick<Account, 'agent'> {
  unit: keyof Amount;
}

export interface BudgetReport extends Pick<BudgetSettings, 'warnAt' | 'loopAfter'> {
  /** The next local midnight, in milliseconds since 1970. */
  resetsAt: number;
  workspace: Account;
  /** The agents that have a cap, or have called a model today. */
  agents: Account[];
  /** Set once the workspace has spent `warnAt`. */
  warning?: string;
}

/** The local day around a moment. It has 23 or 25 hours when the clocks change. */
export function dayAround(at: number): { from: number; to: number } {
  const date = new Date(at);
  const midnight = (days: number) =>
    new Date(date.getFullYear(), date.getMonth(), date.getDate() + days).getTime();
  return { from: midnight(0), to: midnight(1) };
}

export const tokenCap = ({ dollars, tokens }: Cap): number =>
  tokens ?? Math.round(dollars * TOKENS_PER_DOLLAR);

export function capOf({ workspace, agents }: BudgetSettings, agent?: string): Cap | undefined {
  if (agent === undefined) return workspace;
  return Object.hasOwn(agents, agent) ? agents[agent] : undefined;
}

export function totalSpend(all: Iterable<Spend>): Spend {
  const total = { ...noSpend };
  for (const spend of all) for (const key of Object.keys(total) as (keyof Spend)[]) total[key] += spend[key];
  return total;
}

/** Sums of binary fractions fall just short: ten calls at $0.10 must reach a cap of $1. */
const ROUNDING = 1e-9;

/**
 * The caps that stop a call. Dollars stop every call, since a model's price may be known only from its reply.
 * Tokens stop only the calls of unknown price.
 */
export function reachedCaps(accounts: readonly Account[], priced = false): ReachedCap[] {
  return accounts.flatMap(({ agent, cap, spent }): ReachedCap[] => {
    if (!cap) return [];
    if (spent.dollars + ROUNDING >= cap.dollars) return [{ agent, cap, spent, unit: 'dollars' }];
    return !priced && spent.tokens >= tokenCap(cap) ? [{ agent, cap, spent, unit: 'tokens' }] : [];
  });
}

/** A cap that lets calls through again: twice the old one, or twice what was spent if that has passed it too. */
export function raisedCap({ cap, spent }: Pick<ReachedCap, 'cap' | 'spent'>): Cap {
  const above = (old: number, used: number) => (used < old ? old : used < old * 2 ? old * 2 : used * 2);
  const byTokens = cap.tokens === undefined ? spent.tokens / TOKENS_PER_DOLLAR : 0;
  const wanted = above(cap.dollars, Math.max(spent.dollars + ROUNDING, byTokens));
  const inCents = Math.ceil(wanted * 100 - 1e-6) / 100;
  const dollars =
    wanted === cap.dollars ? wanted : Math.min(MOST_DOLLARS, Math.max(inCents, cap.dollars ? 0.01 : 1));
  if (cap.tokens === undefined) return { dollars };
  return { dollars, tokens: above(cap.tokens, spent.tokens) || TOKENS_PER_DOLLAR };
}

const money = new Intl.NumberFormat('en', { minimumFractionDigits: 2, maximumFractionDigits: 6 });

/** `$5.00`. An amount under ten cents keeps three digits, so that it does not read as nothing. */
export const formatMoney = (dollars: number): string =>
  `$${money.format(Number(dollars < 0.1 ? dollars.toPrecision(3) : dollars.toFixed(2)))}`;

export function describeSpend({ dollars, tokens, estimated }: Spend): string {
  const unpriced = `${formatCount(tokens)} tokens of unknown price`;
  const parts = [(dollars > 0 || tokens === 0) && formatMoney(dollars), tokens > 0 && unpriced];
  return (estimated > 0 ? 'about ' : '') + parts.filter(Boolean).join(' and ');
}

function describeReached({ agent, cap, spent, unit }: ReachedCap): string {
  const who = agent ?? 'The workspace';
  return unit === 'dollars'
    ? `${who} has spent ${formatMoney(spent.dollars)} today, and its daily cap is ${formatMoney(cap.dollars)}.`
    : `${who} has used ${formatCount(spent.tokens)} tokens of unknown price today, and its daily cap is ${formatCount(tokenCap(cap))}.`;
}

/** A cap of 0 is reached again as soon as the day begins. */
const endsAtMidnight = (reached: readonly ReachedCap[]): boolean =>
  reached.every(({ cap, unit }) => (unit === 'dollars' ? cap.dollars : tokenCap(cap)) > 0);

/** Which calls these caps stop, for how long, and why. */
export function describeRefusals(reached: readonly ReachedCap[]): string {
  const calls = reached.some(({ unit }) => unit === 'dollars')
    ? 'Model calls'
    : 'Calls to models of unknown price';
  const until = endsAtMidnight(reached) ? ' until midnight' : '';
  return `${calls} are refused${until}. ${reached.map(describeReached).join(' ')}`;
}

/** The error of a call that these caps stop. */
export function refusalOf(reached: readonly ReachedCap[]): ErrorInfo {
  const commands = reached.map((each) => {
    const { dollars, tokens } = raisedCap(each);
    const name = each.agent && (/^[\w.-]+$/.test(each.agent) ? each.agent : JSON.stringify(each.agent));
    const flags = [tokens !== undefined && `--tokens ${tokens}`, name && `--agent ${name}`].filter(Boolean);
    return `\`${['conclave budget set', dollars, ...flags].join(' ')}\``;
  });
  return {
    code: 'budget_exceeded',
    message: `Conclave refused this model call. ${reached.map(describeReached).join(' ')}`,
    hint: `${endsAtMidnight(reached) ? 'Wait until midnight, or raise' : 'Raise'} it under Settings, Budgets or with ${commands.join(' and ')}.`,
    domain: 'policy',
    retry: 'after_user_action',
  };
}

/** Undefined until the workspace has spent `warnAt`, or its worth in tokens. */
export function warningOf({ warnAt, workspace: cap }: BudgetSettings, spent: Spend): string | undefined {
  if (warnAt === null || spent.calls === 0) return undefined;
  if (reachedCaps([{ cap: { dollars: warnAt }, spent }]).length === 0) return undefined;
  const limit = cap ? `Its daily cap is ${formatMoney(cap.dollars)}.` : 'It has no daily cap.';
  return `The workspace has spent ${describeSpend(spent)} on models today. ${limit}`;
}

/** `spending` is by agent, with the empty name for casts, which count towards the workspace alone. */
export function reportOf(
  settings: BudgetSettings,
  spending: ReadonlyMap<string, Spend>,
  at: number,
): BudgetReport {
  const names = new Set([...Object.keys(settings.agents), ...spending.keys()].filter(Boolean).sort());
  const spent = totalSpend(spending.values());
  return {
    resetsAt: dayAround(at).to,
    workspace: { cap: settings.workspace, spent },
    agents: [...names].map((agent) => ({
      agent,
      cap: capOf(settings, agent),
      spent: spending.get(agent) ?? noSpend,
    })),
    warnAt: settings.warnAt,
    loopAfter: settings.loopAfter,
    warning: warningOf(settings, spent),
  };
}

/** Reads `5`, `$5`, `5 USD`, `0,50` and `1,000.50`. It refuses `1,000`, which is one dollar in half the world. */
export function parseDollars(text: string): number {
  const bare = text.trim().replace(/^(?:US)?\$\s*|\s*(?:\$|USD)$/i, '');
  const refuse = (message: string, hint: string) => new ConclaveError('bad_amount', message, { hint });
  if (/^[1-9]\d{0,2},\d{3}$/.test(bare)) {
    const [thousands, decimal] = [bare.replace(',', ''), Number(bare.replace(',', '.'))];
    throw refuse(`"${text}" can be read in two ways.`, `Write ${thousands} or ${decimal}.`);
  }
  const plain = /^[1-9]\d{0,2}(,\d{3})+(\.\d+)?$/.test(bare)
    ? bare.replaceAll(',', '')
    : bare.replace(',', '.');
  if (!/^(\d+\.?\d*|\.\d+)$/.test(plain)) {
    // A shell replaces $5 with nothing.
    const hint = `Write US dollars, such as 5 or 0.50${bare ? '' : ', and in a shell leave out the $'}.`;
    throw refuse(bare ? `"${text}" is not an amount.` : 'The amount is empty.', hint);
  }
  if (Number(plain) <= MOST_DOLLARS) return Number(plain);
  throw refuse(`"${text}" is too much.`, `The most is $${formatCount(MOST_DOLLARS)} a day.`);
}

export function parseLoopAfter(text: string): number {
  const { data } = LoopAfter.safeParse(Number(text));
  if (data !== undefined) return data;
  throw new ConclaveError('bad_amount', `"${text}" is not a number of answers.`, {
    hint: `Write a whole number from ${LoopAfter.minValue} up.`,
  });
}

/** Reads `500000`, `500,000`, `500k` and `1.5M`. */
export function parseTokens(text: string): number {
  const bare = text.trim().toLowerCase();
  const [, digits, suffix] = /^(\d+(?:[.,]\d+)?)\s*([km])$/.exec(bare) ?? [];
  const count = digits
    ? Math.round(Number(digits.replace(',', '.')) * (suffix === 'k' ? 1e3 : 1e6))
    : /^(\d+|\d{1,3}([,. _]\d{3})+)$/.test(bare) && Number(bare.replace(/\D/g, ''));
  if (Number.isSafeInteger(count)) return Number(count);
  throw new ConclaveError('bad_amount', `"${text}" is not a number of tokens.`, {
    hint: 'Write it as 500000, 500k or 2M.',
  });
}
