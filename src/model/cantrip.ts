import { z } from 'zod';
import { Json } from './json.ts';
import { ModelChoice } from './providers.ts';

const count = z.number().int().positive();

export const Medium = z.enum(['conversation', 'code', 'browser']);
export type Medium = z.infer<typeof Medium>;

export const ToolChoice = z.enum(['auto', 'required', 'none']);
export type ToolChoice = z.infer<typeof ToolChoice>;

/** What shapes the model before any intent arrives. */
export const Identity = z.strictObject({
  system: z.string().optional(),
  temperature: z.number().nonnegative().optional(),
  topP: z.number().min(0).max(1).optional(),
  /** The longest single reply. The ward of the same name bounds a whole run. */
  maxTokens: count.optional(),
  stop: z.array(z.string()).optional(),
  toolChoice: ToolChoice.optional(),
  /** Passed to the provider as further fields of the request. */
  extra: z.record(z.string(), Json).optional(),
});
export type Identity = z.infer<typeof Identity>;

/** Limits on one run. Several compose: the smallest number wins, and any `true`. */
export const Wards = z.strictObject({
  maxTurns: count.optional(),
  /** Generations of children; 1 when no ward sets it. */
  maxDepth: z.number().int().nonnegative().optional(),
  /** Prompt and completion tokens, children's included. */
  maxTokens: count.optional(),
  /** US dollars, children's included. */
  maxCost: z.number().positive().optional(),
  timeoutMs: count.max(2 ** 31 - 1).optional(),
  /** How long one piece of code may compute. Time spent in gates does not count. */
  evalMs: count.max(2 ** 31 - 1).optional(),
  /** The sandbox's memory. */
  memoryMb: z.number().int().min(16).max(2048).optional(),
  /** Whether only `done` ends a run; otherwise a reply with no gate call does too. */
  requireDone: z.boolean().optional(),
});
export type Wards = z.infer<typeof Wards>;

/** The gates that can be named in place of being written, with a line about each for a form. */
export const builtInGates = {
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
} as const;
export type BuiltInGate = keyof typeof builtInGates;
export const BuiltInGate = z.enum(Object.keys(builtInGates) as BuiltInGate[]);

/** A whole cantrip as plain data: what a form or the command line casts, and what forks without any agent. */
export const CantripSpec = z.strictObject({
  name: z.string().optional(),
  model: ModelChoice.optional(),
  identity: Identity.optional(),
  medium: Medium.optional(),
  /** `done` is always added. */
  gates: z.array(BuiltInGate),
  wards: Wards,
  /** The folder that the file gates see. They need it. */
  root: z.string().optional(),
  /** Paths under `root` that `apply_patch` may change. It needs at least one; "." is all. */
  writeScope: z.array(z.string()).optional(),
  forbidden: z.array(z.string()).optional(),
  /** Hosts that `fetch` and the browser may reach. They need at least one. */
  allow: z.array(z.string()).optional(),
  /** Gates that wait for the user's approval at each call. */
  approve: z.array(z.string()).optional(),
});
export type CantripSpec = z.infer<typeof CantripSpec>;
