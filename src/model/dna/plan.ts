import { z } from 'zod';
import { ActionSchema } from '../agents/shape.ts';

/** `strand/id`: names a gene among all the strands of a merge. Strand names hold no slash. */
export const GeneKey = z.string();
export type GeneKey = string;

export const geneKey = (strand: string, id: string): GeneKey => `${strand}/${id}`;

export function splitGeneKey(key: GeneKey): { strand: string; id: string } {
  const slash = key.indexOf('/');
  return { strand: key.slice(0, slash), id: key.slice(slash + 1) };
}

export const Direction = z.enum(['receive', 'send']);
export type Direction = z.infer<typeof Direction>;

/** What the forms change. An absent option stays as the source has it, and null removes it. */
export const OptionChanges = z
  .object({
    route: z.string(),
    priority: z.array(z.number().int()).nullable(),
    multi: z.boolean().nullable(),
    onActions: z.array(ActionSchema).nullable(),
    onTriggers: z.array(z.string()).nullable(),
    useData: z.boolean().nullable(),
    dataMode: z.enum(['live', 'snapshot']).nullable(),
    every: z.number().positive().nullable(),
    /** A constant, or an expression in the strand's language. */
    runWhile: z.union([z.boolean(), z.string()]).nullable(),
    whenData: z.string().nullable(),
  })
  .partial();
export type OptionChanges = z.infer<typeof OptionChanges>;

const GeneEdit = z
  .object({
    /** Replaces the gene's text. `options` then apply on top of it. */
    source: z.string(),
    options: OptionChanges,
  })
  .partial();

/** The value of a prompt, a model, a sampling setting or a ward, or the description of a tool. */
export const GeneValue = z.union([z.string(), z.number(), z.boolean()]);
export type GeneValue = z.infer<typeof GeneValue>;

export const ParagraphPick = z.enum(['ours', 'theirs', 'both', 'neither']);
export type ParagraphPick = z.infer<typeof ParagraphPick>;

/** Takes paragraphs from another prompt. `picks` are by the index of the row that `alignParagraphs` gives. */
export const PromptMerge = z.object({
  prompt: GeneKey,
  picks: z.record(z.string(), ParagraphPick).optional(),
});
export type PromptMerge = z.infer<typeof PromptMerge>;

const GenePlan = GeneEdit.extend({
  dropped: z.boolean(),
  /** For a hook: the other strands whose traffic it also sees. */
  sharedWith: z.array(z.string()),
  /** For a gene of an LLM agent. A prompt has this or `mergedWith`, whichever was chosen last. */
  value: GeneValue,
  mergedWith: PromptMerge,
  /** For a tool, or a parent that answers asks: the prompts of the agents that get it. */
  graftedOnto: z.array(GeneKey),
}).partial();
export type GenePlan = z.infer<typeof GenePlan>;

/** What the user has typed into one strand. It spells the states as they were called at the time. */
const TypedEdits = z
  .object({
    genes: z.record(GeneKey, GeneEdit),
    /** Routes of the receivers added to the strand. */
    receivers: z.array(z.string()),
    /** For each missing name, an expression or the statement that defines it. */
    bindings: z.record(z.string(), z.string()),
  })
  .partial();
export type TypedEdits = z.infer<typeof TypedEdits>;

/** For each occurrence of a state's name, by its id, whether to rename it. One that is not listed gets its default. */
const Ticks = z.record(z.string(), z.boolean());

/** A renaming applies to what was typed before it, so it holds those edits. It does not apply to later ones. */
const StateRenaming = z.object({
  /** From the old name to the new. */
  names: z.record(z.string(), z.string()),
  ticks: Ticks.optional(),
  /** The user knows that the new name is in use, and wants the two to become one. */
  join: z.boolean().optional(),
  before: TypedEdits.optional(),
});
export type StateRenaming = z.infer<typeof StateRenaming>;

const StrandChoices = TypedEdits.omit({ genes: true })
  .extend({
    /** In the order that they were made. */
    renamings: z.array(StateRenaming),
    /** Triggers added at the root of the strand's tree. */
    triggers: z.array(z.string()),
    requirements: z.array(z.string()),
    /** For each secret's id, the environment variable that is read in its place. */
    secrets: z.record(z.string(), z.string()),
    arguments: z.array(z.string()),
    /** Whether it is part of the result. Absent: it is, unless all that the plan does is take tools or paragraphs from it. */
    runs: z.boolean(),
  })
  .partial();
export type StrandChoices = z.infer<typeof StrandChoices>;

/** Settles a clash by keeping every side. */
export const KEEP_ALL = '*';

/**
 * Every choice made in a merge, as plain data. The result is a pure function of it, so undo is a stack of
 * plans and a draft is a stored one. Change it with `applyPlanChange`, which keeps it in one canonical form.
 */
export const MergePlan = z.object({
  name: z.string(),
  /** Ids of opened sources. The order is a choice too: in a fuse the last one wins an unsettled clash. */
  sources: z.array(z.string()),
  genes: z.record(GeneKey, GenePlan).default({}),
  strands: z.record(z.string(), StrandChoices).default({}),
  /** Chains of hooks, each in the order it runs, by `chainKey`. */
  hookOrder: z.record(z.string(), z.array(GeneKey)).default({}),
  /** Sets of strands that share one flow and one state. Absent: as the sources have them. */
  fuses: z.array(z.array(z.string())).optional(),
  /** For each clash's finding, the strand that wins or `KEEP_ALL`. */
  winners: z.record(z.string(), z.string()).default({}),
  /** Whether strands side by side hear each other. Absent: they do, unless a source says otherwise. */
  hearing: z.boolean().optional(),
  /** The strand that gets standard input. Absent: the first that reads it. */
  stdin: z.string().optional(),
  /** For a source, the names of its strands. They are fixed once another source is removed, so choices stay with them. */
  strandNames: z.record(z.string(), z.array(z.string())).optional(),
  /** For each of the parents' variables and secrets, by its id, whether the saved agent gets it. */
  inherit: z.record(z.string(), z.boolean()).optional(),
  /** The ids of the findings that the user has chosen to leave as they are. */
  accepted: z.array(z.string()).default([]),
});
export type MergePlan = z.infer<typeof MergePlan>;

export const newPlan = (name: string, sources: string[] = []): MergePlan =>
  MergePlan.parse({ name, sources });

/** `group` is the name of a strand, or of a fuse, in the result. */
export const chainKey = (group: string, direction: Direction): string => `${group}:${direction}`;

const change = <Type extends string, Shape extends z.ZodRawShape>(type: Type, shape: Shape) =>
  z.object({ type: z.literal(type), ...shape });
const gene = GeneKey;
const strand = z.string();

/** One step in the editor. A null `value` takes the choice back. */
export const PlanChange = z.discriminatedUnion('type', [
  change('name', { value: z.string() }),
  change('sources', { value: z.array(z.string()) }),
  /** `strands` are all those of the preview, each with the source that it came in. */
  change('removeSource', {
    value: z.string(),
    strands: z.array(z.object({ name: strand, source: z.string() })),
  }),
  change('inherit', { id: z.string(), value: z.boolean().nullable() }),
  change('drop', { gene, value: z.boolean() }),
  /** `keepOptions` says that the text does not show the options chosen so far, so they still apply. */
  change('source', { gene, value: z.string().nullable(), keepOptions: z.boolean().optional() }),
  change('options', { gene, value: OptionChanges.nullable() }),
  change('route', { gene, value: z.string() }),
  change('set', { gene, value: GeneValue.nullable() }),
  change('mergePrompt', { gene, value: PromptMerge.nullable() }),
  /** `gene` is the tool, and `onto` the prompt of the agent that gets it. False takes the graft back. */
  change('graft', { gene, onto: gene, value: z.boolean() }),
  change('runs', { strand, value: z.boolean().nullable() }),
  change('share', { gene, value: z.array(strand) }),
  change('hookOrder', { group: z.string(), direction: Direction, value: z.array(gene).nullable() }),
  /** The whole list of fuses; `withFused` and `withoutFused` make it from the preview's. */
  change('fuses', { value: z.array(z.array(strand)) }),
  change('winner', { clash: z.string(), value: z.string().nullable() }),
  change('hearing', { value: z.boolean() }),
  change('stdin', { value: strand.nullable() }),
  change('addReceiver', { strand, value: z.string() }),
  /** `state` is the name that shows now. */
  change('renameState', {
    strand,
    state: z.string(),
    value: z.string(),
    ticks: Ticks.optional(),
    join: z.boolean().optional(),
  }),
  change('bind', { strand, name: z.string(), value: z.string().nullable() }),
  change('addTrigger', { strand, value: z.string() }),
  change('addRequirement', { strand, value: z.string() }),
  change('moveSecret', { strand, secret: z.string(), value: z.string().nullable() }),
  change('arguments', { strand, value: z.array(z.string()).nullable() }),
  change('accept', { finding: z.string(), value: z.boolean() }),
]);
export type PlanChange = z.infer<typeof PlanChange>;

/** The id of an occurrence of a state's name: its number within a gene, or within the rest of a file. */
export const occurrenceId = (geneOrPath: string, number: number): string => `${geneOrPath}@${number}`;
