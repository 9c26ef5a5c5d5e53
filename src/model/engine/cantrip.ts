import { z } from 'zod';
import { Json } from '../../base/json.ts';
import { ModelChoice, ReasoningEffort } from '../llm/providers.ts';

const count = z.number().int().positive();

export type Medium = 'conversation' | 'code' | 'browser';
/** @internal */
export const Medium = z.toZod<Medium>()(z.enum(['conversation', 'code', 'browser']));

export type ToolChoice = 'auto' | 'required' | 'none';
/** @internal */
export const ToolChoice = z.toZod<ToolChoice>()(z.enum(['auto', 'required', 'none']));

/** What shapes the model before any intent arrives. */
export interface Identity {
  system?: string;
  temperature?: number;
  topP?: number;
  /** The longest single reply. The ward of the same name bounds a whole run. */
  maxTokens?: number;
  stop?: string[];
  toolChoice?: ToolChoice;
  /** How hard a reasoning model thinks. */
  effort?: ReasoningEffort;
  /** Passed to the provider as further fields of the request. */
  extra?: Record<string, Json>;
}
/** @internal */
export const Identity = z.toZod<Identity>()(
  z.strictObject({
    system: z.string().optional(),
    temperature: z.number().nonnegative().optional(),
    topP: z.number().min(0).max(1).optional(),
    maxTokens: count.optional(),
    stop: z.array(z.string()).optional(),
    toolChoice: ToolChoice.optional(),
    effort: ReasoningEffort.optional(),
    extra: z.record(z.string(), Json).optional(),
  }),
);

/** Limits on one run. Several compose: the smallest number wins, and any `true`. */
export interface Wards {
  maxTurns?: number;
  /** Generations of children; 1 when no ward sets it. */
  maxDepth?: number;
  /** Prompt and completion tokens, children's included. */
  maxTokens?: number;
  /** US dollars, children's included. */
  maxCost?: number;
  timeoutMs?: number;
  /** How long one piece of code may compute. Time spent in gates does not count. */
  evalMs?: number;
  /** The sandbox's memory. */
  memoryMb?: number;
  /** Whether only `done` ends a run; otherwise a reply with no gate call does too. */
  requireDone?: boolean;
}
/** @internal */
export const Wards = z.toZod<Wards>()(
  z.strictObject({
    maxTurns: count.optional(),
    maxDepth: z.number().int().nonnegative().optional(),
    maxTokens: count.optional(),
    maxCost: z.number().positive().optional(),
    timeoutMs: count.max(2 ** 31 - 1).optional(),
    evalMs: count.max(2 ** 31 - 1).optional(),
    memoryMb: z.number().int().min(16).max(2048).optional(),
    requireDone: z.boolean().optional(),
  }),
);

/** The gates that can be named in place of being written. */
export type BuiltInGate =
  | 'done'
  | 'echo'
  | 'read'
  | 'repo_files'
  | 'repo_read'
  | 'read_text'
  | 'list_dir'
  | 'search_text'
  | 'apply_patch'
  | 'fetch'
  | 'call_entity'
  | 'call_entity_batch';

/** One line that describes each built-in gate, for a form. */
export const builtInGates: Record<BuiltInGate, string> = {
  done: 'Finish with an answer',
  echo: 'Repeat a text',
  read: 'Read a whole file',
  repo_files: 'List files by pattern',
  repo_read: 'Read part of a file, with line numbers',
  read_text: 'Read part of a file',
  list_dir: 'List a folder',
  search_text: 'Search files for a text',
  apply_patch: 'Change files within the write scope',
  fetch: 'Fetch a page from an allowed host',
  call_entity: 'Hand a task to a child',
  call_entity_batch: 'Hand tasks to several children at once',
};
/** @internal */
export const BuiltInGate = z.enum(Object.keys(builtInGates) as BuiltInGate[]);

/** A whole cantrip as plain data: what a form or the command line casts, and what forks without any agent. */
export interface CantripSpec {
  name?: string;
  model?: ModelChoice;
  identity?: Identity;
  medium?: Medium;
  /** `done` is always added. */
  gates: BuiltInGate[];
  wards: Wards;
  /** The folder that the file gates see. They need it. */
  root?: string;
  /** Paths under `root` that `apply_patch` may change. It needs at least one; "." is all. */
  writeScope?: string[];
  forbidden?: string[];
  /** Hosts that `fetch` and the browser may reach. They need at least one. */
  allow?: string[];
  /** Gates that wait for the user's approval at each call. */
  approve?: string[];
}
/** @internal */
export const CantripSpec = z.toZod<CantripSpec>()(
  z.strictObject({
    name: z.string().optional(),
    model: ModelChoice.optional(),
    identity: Identity.optional(),
    medium: Medium.optional(),
    gates: z.array(BuiltInGate),
    wards: Wards,
    root: z.string().optional(),
    writeScope: z.array(z.string()).optional(),
    forbidden: z.array(z.string()).optional(),
    allow: z.array(z.string()).optional(),
    approve: z.array(z.string()).optional(),
  }),
);
