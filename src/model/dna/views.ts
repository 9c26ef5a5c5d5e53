import { z } from 'zod';
import { SourcePlace } from '../../base/errors.ts';
import { AgentShape, GeneShape, Language, TriggerTreeSchema } from '../agents/shape.ts';
import { GraftOption, LlmAgentView } from './llm-genes.ts';
import { Direction, GeneKey, MergePlan, PlanChange } from './plan.ts';

export const LeftOut = z.object({ strand: z.string(), path: z.string(), reason: z.string() });
export type LeftOut = z.infer<typeof LeftOut>;

/** The agent or DNA file that a strand was first taken from. */
export const Origin = z.object({ kind: z.enum(['agent', 'file']), name: z.string(), strand: z.string() });
export type Origin = z.infer<typeof Origin>;

/** An agent or a DNA file as it was when opened. Its `id` is a digest, so it never changes under a plan. */
export const OpenedSource = z.object({
  id: z.string(),
  kind: Origin.shape.kind,
  /** The agent's name in the workspace, or the file's name. */
  name: z.string(),
  shape: AgentShape,
});
export type OpenedSource = z.infer<typeof OpenedSource>;

/** One card: a gene as its parent has it, and as the result does. */
export const GeneView = z.object({
  key: GeneKey,
  /** Null for a gene that the plan adds. */
  parent: z.object({ shape: GeneShape, source: z.string() }).nullable(),
  /** What it is with the plan's edits, even while it is dropped. */
  shape: GeneShape,
  source: z.string(),
  /** `overridden`: it lost a clash in a fuse, or a later gene of its strand replaces it. */
  status: z.enum(['kept', 'dropped', 'overridden']),
  /** The plan changes this gene itself. Without that, it differs from its parent's only by choices about the strand. */
  edited: z.boolean(),
  /** The other genes in the same text, as when two decorators register one function. */
  inSameText: z.array(GeneKey),
  sharedWith: z.array(z.string()),
  origin: Origin,
  /** Its text in the origin, when an earlier merge has changed it since. */
  ancestor: z.string().optional(),
});
export type GeneView = z.infer<typeof GeneView>;

export const StrandView = z.object({
  /** Unique in the merge: a repeated name gets `_2`. */
  name: z.string(),
  /** The id of the source that it came in. */
  source: z.string(),
  language: Language,
  flow: z.boolean(),
  triggers: TriggerTreeSchema.nullable(),
  states: z.array(z.string()),
  /** For each state that the plan has renamed, its name in the parent. */
  formerNames: z.record(z.string(), z.string()),
  /** Its top-level names, for completion. */
  names: z.array(z.string()),
  arguments: z.array(z.string()),
  requirements: z.array(z.string()),
  readsStdin: z.boolean(),
  genes: z.array(GeneView),
  llmAgents: z.array(LlmAgentView),
  /** False for a parent that only gives tools or paragraphs. It is then in no group, and is not saved. */
  runs: z.boolean(),
  /** For a parent that answers asks, the key by which it is grafted whole. */
  asTool: GeneKey.nullable(),
});
export type StrandView = z.infer<typeof StrandView>;

/** One pipeline of the result: a strand by itself, or a fuse. It matches a strand of the preview's `shape`. */
export const GroupView = z.object({
  name: z.string(),
  strands: z.array(z.string()),
  /** Each chain in the order it runs, with the hooks shared into it. */
  hooks: z.object({ receive: z.array(GeneKey), send: z.array(GeneKey) }),
  /** The chains that were put in order by hand, and do not follow their priorities. */
  reordered: z.array(Direction),
  /** The card of each gene id in the shape. */
  keys: z.record(z.string(), GeneKey),
});
export type GroupView = z.infer<typeof GroupView>;

/**
 * What a state's name stands for where it is written. A `route` is always renamed, and a `state` unless it is
 * unticked. The rest are the same word in another role, and stay unless they are ticked.
 */
export const OccurrenceRole = z.enum(['route', 'state', 'trigger', 'incoming', 'outgoing', 'field', 'other']);
export type OccurrenceRole = z.infer<typeof OccurrenceRole>;

/** One place where a strand's code spells a state's name. */
export const StateOccurrence = z.object({
  id: z.string(),
  strand: z.string(),
  where: SourcePlace,
  /** The text of its line, before and after the name. */
  before: z.string(),
  after: z.string(),
  role: OccurrenceRole,
  ticked: z.boolean(),
});
export type StateOccurrence = z.infer<typeof StateOccurrence>;

/** One way to mend a finding. Apply it with `applyFix`. */
export const Fix = z.object({
  label: z.string(),
  change: PlanChange,
  /** Present when the user must type the change's value. */
  ask: z.object({ label: z.string(), hint: z.string().optional(), initial: z.string() }).optional(),
  /** This is the choice in force. */
  chosen: z.boolean().optional(),
});
export type Fix = z.infer<typeof Fix>;

export const FindingKind = z.enum([
  'syntax_error',
  'invalid_gene',
  'unbound_name',
  'unknown_trigger',
  'missing_requirement',
  'missing_argument',
  'unshared_hook',
  'secret_in_source',
  'missing_variable',
  'missing_file',
  'joined_states',
  'replaced_gene',
  'unreachable_state',
  'idle_sender',
  'double_answer',
  'shared_stdin',
  'route_clash',
  'hook_clash',
  'state_clash',
  'style_clash',
  'flow_clash',
  'duplicate_tool',
  'missing_tool',
  'unfilled_placeholder',
  'unreachable_model',
  'loosened_ward',
  'refused_edit',
  'plain_program',
]);
export type FindingKind = z.infer<typeof FindingKind>;

export const MergeFinding = z.object({
  /** The id stays the same from one preview to the next. */
  id: z.string(),
  kind: FindingKind,
  /** An error means that code will fail; a warning, that it may not do what was meant. */
  severity: z.enum(['error', 'warning']),
  title: z.string(),
  /** One sentence. */
  consequence: z.string(),
  strands: z.array(z.string()),
  genes: z.array(GeneKey),
  where: SourcePlace.optional(),
  fixes: z.array(Fix),
  /** Accepted, or a clash with its winner chosen: ticked off, but still listed so it can be changed. */
  settled: z.boolean(),
});
export type MergeFinding = z.infer<typeof MergeFinding>;

export const MergePreview = z.object({
  sources: z.array(OpenedSource),
  strands: z.array(StrandView),
  groups: z.array(GroupView),
  /** The result, for its flow graph. */
  shape: AgentShape,
  findings: z.array(MergeFinding),
  /** Every pair of a parent's tool and another agent. */
  grafts: z.array(GraftOption),
  /** The choices in force, whether the plan or a source made them. */
  fuses: z.array(z.array(z.string())),
  hearing: z.boolean(),
  stdin: z.string().nullable(),
  /** The folder that saving would write, and its files. */
  folder: z.string(),
  files: z.array(z.object({ path: z.string(), bytes: z.number(), binary: z.boolean() })),
  imports: z.array(z.string()),
  requirements: z.array(z.string()),
  leftOut: z.array(LeftOut),
  /** The parents' variables and secrets, by name alone, and whether saving gives each to the new agent. */
  inheritance: z.array(z.object({ what: z.string(), given: z.boolean() })),
});
export type MergePreview = z.infer<typeof MergePreview>;

export const MergeDraft = z.object({
  id: z.string(),
  plan: MergePlan,
  savedAt: z.number(),
  /** It is different after each save. */
  revision: z.string(),
});
export type MergeDraft = z.infer<typeof MergeDraft>;

/** A saved merge with parents that have changed since. */
export const StaleMerge = z.object({
  agent: z.string(),
  parents: z.array(z.string()),
  /** Identifies those changes. It stays the same until a parent changes again. */
  digest: z.string(),
});
export type StaleMerge = z.infer<typeof StaleMerge>;

/** `ours` is the saved merge, and `theirs` the parent as it is now. */
export const RemergeChoice = z.enum(['ours', 'theirs', 'both']);
export type RemergeChoice = z.infer<typeof RemergeChoice>;

const versions = { base: z.string(), ours: z.string(), theirs: z.string() };

export const RemergedFile = z.object({
  strand: z.string(),
  path: z.string(),
  ...versions,
  /** The merged text, which has `ours` wherever a conflict has no choice yet. */
  merged: z.string(),
  conflicts: z.array(
    z.object({
      id: z.string(),
      ...versions,
      /** Only one side can be kept: it is a setting, a file that is not text, or one that a side has removed. */
      exclusive: z.boolean(),
      choice: RemergeChoice.optional(),
    }),
  ),
});
export type RemergedFile = z.infer<typeof RemergedFile>;

export const Remerge = z.object({
  files: z.array(RemergedFile),
  /** What else the re-merge does, or cannot do, a sentence each. */
  notes: z.array(z.string()),
  /** The merge brought up to date, to start a plan from. Null while a conflict has no choice. */
  source: OpenedSource.nullable(),
});
export type Remerge = z.infer<typeof Remerge>;
