import { z } from 'zod';
import { Action } from '../agents/shape.ts';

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
export const GeneOptions = z
  .object({
    route: z.string(),
    priority: z.array(z.number().int()).nullable(),
    multi: z.boolean().nullable(),
    onActions: z.array(Action).nullable(),
    onTriggers: z.array(z.string()).nullable(),
    useData: z.boolean().nullable(),
    dataMode: z.enum(['live', 'snapshot']).nullable(),
    every: z.number().positive().nullable(),
    /** A constant, or an expression in the strand's language. */
    runWhile: z.union([z.boolean(), z.string()]).nullable(),
    whenData: z.string().nullable(),
  })
  .partial();
export type GeneOptions = z.infer<typeof GeneOptions>;

const GenePlan = z
  .object({
    dropped: z.boolean(),
    /** Replaces the gene's text. `options` and renamed states then apply on top of it. */
    source: z.string(),
    options: GeneOptions,
    /** For a hook: the other strands whose traffic it also sees. */
    sharedWith: z.array(z.string()),
  })
  .partial();
export type GenePlan = z.infer<typeof GenePlan>;

const StrandPlan = z
  .object({
    /** Routes of the receivers added to the strand. */
    receivers: z.array(z.string()),
    renamedStates: z.record(z.string(), z.string()),
    /** For each missing name, an expression or the statement that defines it. */
    bindings: z.record(z.string(), z.string()),
    /** Triggers added at the root of the strand's tree. */
    triggers: z.array(z.string()),
    requirements: z.array(z.string()),
    /** For each secret's id, the environment variable that is read in its place. */
    secrets: z.record(z.string(), z.string()),
    arguments: z.array(z.string()),
  })
  .partial();
export type StrandPlan = z.infer<typeof StrandPlan>;

/** Settles a clash by keeping every side. */
export const KEEP_ALL = '*';

/**
 * Every choice made in a merge, as plain data. The result is a pure function of it, so undo is a stack of
 * plans and a draft is a stored one. Change it with `applyChange`, which keeps it in one canonical form.
 */
export const MergePlan = z.object({
  name: z.string(),
  /** Ids of opened sources. The order is a choice too: in a fuse the last one wins an unsettled clash. */
  sources: z.array(z.string()),
  genes: z.record(GeneKey, GenePlan).default({}),
  strands: z.record(z.string(), StrandPlan).default({}),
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
  /** Findings that the user has chosen to live with. */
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
  change('drop', { gene, value: z.boolean() }),
  change('source', { gene, value: z.string().nullable() }),
  change('options', { gene, value: GeneOptions.nullable() }),
  change('route', { gene, value: z.string() }),
  change('share', { gene, value: z.array(strand) }),
  change('hookOrder', { group: z.string(), direction: Direction, value: z.array(gene).nullable() }),
  /** The whole list of fuses; `withFused` and `withoutFused` make it from the preview's. */
  change('fuses', { value: z.array(z.array(strand)) }),
  change('winner', { clash: z.string(), value: z.string().nullable() }),
  change('hearing', { value: z.boolean() }),
  change('stdin', { value: strand.nullable() }),
  change('addReceiver', { strand, value: z.string() }),
  /** `state` is the name that shows now. */
  change('renameState', { strand, state: z.string(), value: z.string() }),
  change('bind', { strand, name: z.string(), value: z.string().nullable() }),
  change('addTrigger', { strand, value: z.string() }),
  change('addRequirement', { strand, value: z.string() }),
  change('moveSecret', { strand, secret: z.string(), value: z.string().nullable() }),
  change('arguments', { strand, value: z.array(z.string()).nullable() }),
  change('accept', { finding: z.string(), value: z.boolean() }),
]);
export type PlanChange = z.infer<typeof PlanChange>;
