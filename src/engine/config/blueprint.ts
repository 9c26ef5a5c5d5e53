import { z } from 'zod';
import { isRecord } from '../../base/json.ts';
import { askOnTerminal } from '../../link/terminal-approval.ts';
import type { CantripSpec, Identity, Wards } from '../../model/engine/cantrip.ts';
import type { ApprovalRequest, LiveEvent } from '../../model/engine/runs.ts';
import type { ModelChoice, Provider } from '../../model/llm/providers.ts';
import type { LoomStore } from '../../model/loom/entries.ts';
import type { Turn } from '../../model/loom/turns.ts';
import { configError } from '../errors.ts';
import { nameOf } from '../gates/gate.ts';
import { type Loom, storeOf } from '../loom/loom.ts';
import { memoryStore } from '../loom/memory.ts';
import { checkOptions, refuseStrayKeys } from '../options.ts';
import type { Llm, LlmSource } from '../providers/llm.ts';
import type { Approve } from '../run/types.ts';
import { browserGates } from './browser.ts';
import {
  type Circle,
  type CircleConfig,
  type CircleGate,
  checkCircle,
  checkGates,
  type GateChoice,
} from './circle.ts';
import { checkIdentity } from './identity.ts';
import { composeWards, withOurNames } from './wards.ts';

export interface ChildrenConfig {
  /** The parent's model by default. */
  llm?: LlmSource;
  /** Models that a parent may choose by name. */
  llms?: Record<string, LlmSource>;
  /** Gates that a parent may give a child although it lacks them itself. */
  grantable?: readonly GateChoice[];
  /** Composed with the parent's, for every child. */
  wards?: Wards;
}

export interface FoldingConfig {
  /** The share of the model's window at which to fold; 0.8 by default. */
  atFraction?: number;
  /** Also folds when more turns than this are in view. */
  afterTurns?: number;
  /** Writes the summary that replaces these turns and the earlier summary. By default each turn gets a line. */
  summarize?(turns: Turn[], earlier: string | undefined, signal: AbortSignal): string | Promise<string>;
}

export interface CantripConfig {
  /** Lets the app fork and resume this cantrip's threads. Unique within an agent. */
  name?: string;
  llm: LlmSource;
  /** Cantrip's Python puts `requireDone` here. It is moved to the wards. */
  identity?: Identity & { requireDone?: boolean };
  circle: CircleConfig;
  /** The app's loom in an agent that the app started, else a new one in memory. */
  loom?: Loom;
  children?: ChildrenConfig;
  folding?: FoldingConfig;
  /** 3 retries by default, the first after a second and each later one after twice as long. */
  retry?: { max?: number; baseMs?: number };
  /** Asks the user about a call. By default the app does, or the terminal. */
  approve?: Approve;
}

/** What the app, or the command line, gives an engine that runs under it. */
export interface EngineHost {
  store: LoomStore;
  agent?: string;
  provider(choice: ModelChoice): Promise<Provider | null>;
  /** Answers for a cantrip that is plain data, while no provider is set. */
  fallback?: Llm;
  /** Builds a thread's cantrip from its plain data, for a command whose flags change it. */
  blueprintOf?(spec: CantripSpec): Blueprint;
  approve(request: ApprovalRequest, signal: AbortSignal): Promise<boolean>;
  report(event: LiveEvent): void;
}

/** A configuration that has been checked: all that is needed to make an entity. */
export interface Blueprint extends Pick<CantripConfig, 'name' | 'llm'> {
  approve: Approve;
  spec: CantripSpec | undefined;
  identity: Identity;
  circle: Circle;
  store: LoomStore;
  host: EngineHost | undefined;
  children: Omit<ChildrenConfig, 'grantable'> & { grantable: readonly CircleGate[] };
  folding: FoldingConfig;
  retry: { max: number; baseMs: number };
}

const FoldingOptions = z.object({
  atFraction: z.number().positive().max(1).optional(),
  afterTurns: z.number().int().positive().optional(),
  summarize: z.custom<FoldingConfig['summarize']>((value) => typeof value === 'function').optional(),
});

const RetryOptions = z.object({
  max: z.number().int().nonnegative().default(3),
  baseMs: z.number().nonnegative().default(1000),
});

export function blueprintOf(
  config: CantripConfig,
  host: EngineHost | undefined,
  spec?: CantripSpec,
): Blueprint {
  const known = ['name', 'llm', 'identity', 'circle', 'loom', 'children', 'folding', 'retry', 'approve'];
  refuseStrayKeys('cantrip()', config, known);
  const { name, llm, loom, approve, children = {}, folding = {}, retry = {} } = config;
  refuseStrayKeys('children', children, ['llm', 'llms', 'grantable', 'wards']);
  if (typeof llm !== 'function' && !(isRecord(llm) && (llm.query || llm.doStream)))
    throw configError('llm_required', 'A cantrip needs an llm.', 'Pass llm: configuredLlm(), or another.');

  const { requireDone, ...identity } = withOurNames(config.identity ?? {});
  const circle = checkCircle(config.circle);
  const grantable = checkGates(children.grantable ?? []);
  const names = [...circle.gates, ...grantable].map(nameOf).concat(circle.browser ? browserGates : []);
  const stray = circle.approve.find((gate) => !names.includes(gate));
  if (stray) {
    const message = `"${stray}" is to be approved, but is no gate of this circle.`;
    throw configError('unknown_gate', message, `Its gates are ${names.join(', ')}.`);
  }
  return {
    name,
    llm,
    spec,
    approve: approve ?? host?.approve ?? askOnTerminal,
    // The app can neither show nor fork what is kept in another loom.
    host: loom ? undefined : host,
    folding: checkOptions('folding', FoldingOptions, folding),
    retry: checkOptions('retry', RetryOptions, retry),
    identity: checkIdentity(identity),
    circle: requireDone ? { ...circle, wards: { ...circle.wards, requireDone: true } } : circle,
    store: loom ? storeOf(loom) : (host?.store ?? memoryStore()),
    children: { ...children, grantable, wards: composeWards(children.wards ?? {}) },
  };
}
