import { z } from 'zod';
import { SourcePlace } from '../../base/errors.ts';

/** The parts of an arrow. The stem is one character, and is written twice. */
export interface ArrowStyle {
  stem: string;
  brackets: [open: string, close: string];
  separator: string;
  tip: string;
}
export const ArrowStyleSchema: z.ZodType<ArrowStyle> = z.object({
  stem: z.string(),
  brackets: z.tuple([z.string(), z.string()]),
  separator: z.string(),
  tip: z.string(),
});

/** Trigger names, each with its children or null. */
export type TriggerTree = { [name: string]: TriggerTree | null };
export const TriggerTreeSchema: z.ZodType<TriggerTree> = z.lazy(() =>
  z.record(z.string(), TriggerTreeSchema.nullable()),
);

/** What kind of event a receiver returns. */
export type Action = 'move' | 'stay' | 'test';
export const ActionSchema = z.enum(['move', 'stay', 'test'] satisfies Action[]);

export const Language = z.enum(['typescript', 'python']);
export type Language = z.infer<typeof Language>;

const gene = {
  /** Unique in its strand, and the same from one run to the next: see `geneIds`. */
  id: z.string(),
  /** The handler's function name; empty when it has none. */
  name: z.string(),
  /** Where it is registered. */
  source: SourcePlace.optional(),
};
const priority = z.array(z.number().int());

/** A gene's options, without its code. */
export const GeneShape = z.discriminatedUnion('kind', [
  z.object({ ...gene, kind: z.literal('receiver'), route: z.string(), priority }),
  z.object({ ...gene, kind: z.literal('hook'), direction: z.enum(['receive', 'send']), priority }),
  z.object({
    ...gene,
    kind: z.literal('sender'),
    route: z.string(),
    multi: z.boolean().optional(),
    onActions: z.array(ActionSchema).optional(),
    onTriggers: z.array(z.string()).optional(),
    useData: z.boolean().optional(),
    dataMode: z.enum(['live', 'snapshot']).optional(),
    /** Seconds. */
    every: z.number().optional(),
    /** A constant, or the name or source of the guard. */
    runWhile: z.union([z.boolean(), z.string()]).optional(),
    /** The name or source of the filter. */
    whenData: z.string().optional(),
  }),
  z.object({
    ...gene,
    kind: z.literal('answer'),
    /** Set when it has a schema, and so leaves other payloads to other genes. */
    schema: z.boolean().optional(),
    /** How many asks it works on at once. */
    concurrency: z.int().positive().optional(),
  }),
  z.object({ ...gene, kind: z.literal('upload') }),
  z.object({ ...gene, kind: z.literal('download') }),
]);
export type GeneShape = z.infer<typeof GeneShape>;
export type GeneKind = GeneShape['kind'];

/** Whether a sender waits for events, instead of being called in a loop or on a timer. */
export function isReactive({ onActions, onTriggers }: Extract<GeneShape, { kind: 'sender' }>): boolean {
  return Boolean(onActions?.length || onTriggers?.length);
}

/** What an answer gene takes, in a few words a line. */
export function describeAnswer({ schema, concurrency }: Extract<GeneShape, { kind: 'answer' }>): string[] {
  return [
    schema ? 'asks that fit its schema' : 'any ask',
    ...(concurrency ? [`${concurrency} at a time`] : []),
  ];
}

/** The order in which answer genes are offered an ask: those with a schema, then those that take any payload. */
export function inAnsweringOrder<Item>(items: Item[], shapeOf: (item: Item) => { schema?: boolean }): Item[] {
  return items.toSorted((a, b) => Number(!shapeOf(a).schema) - Number(!shapeOf(b).schema));
}

export const StrandShape = z.object({
  /** Unique in its agent. */
  name: z.string(),
  language: Language,
  flow: z.boolean(),
  styles: z.array(ArrowStyleSchema),
  triggers: TriggerTreeSchema.nullable(),
  genes: z.array(GeneShape),
});
export type StrandShape = z.infer<typeof StrandShape>;

/** What to tell the author of a flow that has no arrow style, when a route cannot be read. */
export function arrowStyleHint(language: StrandShape['language']): string {
  return language === 'python'
    ? 'If it has an arrow, first call flow.add_arrow_style(stem="-", brackets=("[", "]"), separator=",", tip=">").'
    : "If it has an arrow, leave out the flow's styles, or list one.";
}

/** What an agent is made of. A running agent reports it, and parsing a stopped one's source gives the same. */
export const AgentShape = z.object({ name: z.string(), strands: z.array(StrandShape) });
export type AgentShape = z.infer<typeof AgentShape>;

/** Whether the agent can be asked. */
export function hasAnswerGene({ strands }: Pick<AgentShape, 'strands'>): boolean {
  return strands.some(({ genes }) => genes.some(({ kind }) => kind === 'answer'));
}

/**
 * Makes the ids of one strand's genes; call the result once for each, in registration order.
 * An id is the handler's name, else its kind, with `#2` and so on after a repeat.
 */
export function geneIds(): (kind: GeneKind, name: string) => string {
  const seen = new Map<string, number>();
  return (kind, name) => {
    const base = name || kind;
    const count = (seen.get(base) ?? 0) + 1;
    seen.set(base, count);
    return count === 1 ? base : `${base}#${count}`;
  };
}
