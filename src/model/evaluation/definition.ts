// An evaluation as its user writes it: an agent, cases and scorers. docs/evaluations.md describes the file.

import { z } from 'zod';
import { Json } from '../../base/json.ts';

export const EVALUATION_VERSION = 1;
/** The workspace's folder of evaluation files. */
export const EVALUATIONS_FOLDER = 'evals';
export const MOST_CASES = 100_000;
export const MOST_REPEATS = 100;
export const MOST_CONCURRENCY = 50;

/** What a case says, apart from where it is kept. */
export const CaseContent = z.object({
  /** Left out, it is made from the input. */
  id: z.string().optional(),
  /** The payload of the ask. */
  input: Json,
  /** The later inputs of a conversation. The answer to the last one is scored. */
  followUps: z.array(Json).optional(),
  target: Json.optional(),
  /** Its other columns. */
  fields: z.record(z.string(), Json).optional(),
});
export type CaseContent = z.infer<typeof CaseContent>;

export interface Case extends CaseContent {
  /** Unique in its evaluation, and untouched by edits to other cases. */
  id: string;
  fields: Record<string, Json>;
  /** All its inputs as a JSON list, where `input` or `followUps` would respell a number, such as `10.0`. */
  exactInputs?: string;
}

export const CaseEdit = z.discriminatedUnion('type', [
  z.object({ type: z.literal('add'), case: CaseContent }),
  /** `case` takes the place of the whole case. */
  z.object({ type: z.literal('update'), id: z.string(), case: CaseContent }),
  z.object({ type: z.literal('remove'), id: z.string() }),
]);
export type CaseEdit = z.infer<typeof CaseEdit>;

const Text = z.string().min(1);
const Share = z.number().min(0).max(1, 'It is a share from 0 to 1, such as 0.9 for 90%');
const common = {
  /** Shown in place of a name made from its settings. */
  name: Text.optional(),
  /** Skips it for a case that lacks the target or a column that it needs, which is otherwise an error. */
  optional: z.boolean().optional(),
};
/** A path into the answer, such as `order.items[0].sku`. */
const field = Text.optional();
/** What is expected, in place of the case's target. `{{column}}` stands for a column of the case. */
const value = Json.optional();
const ofText = { ignore_case: z.boolean().optional(), not: z.boolean().optional() };

export const Scorer = z.discriminatedUnion('type', [
  z.strictObject({ type: z.literal('equals'), ...common, field, value, ...ofText }),
  z.strictObject({ type: z.literal('contains'), ...common, field, value, ...ofText }),
  z.strictObject({ type: z.literal('pattern'), ...common, field, value: Text.optional(), ...ofText }),
  z.strictObject({
    type: z.literal('number'),
    ...common,
    field,
    value,
    within: z.number().min(0).optional(),
  }),
  /** `schema` is a JSON Schema, or the path of a file with one. */
  z.strictObject({
    type: z.literal('schema'),
    ...common,
    field,
    schema: z.union([Text, z.record(z.string(), Json)]),
  }),
  z.strictObject({ type: z.literal('tool'), ...common, tool: Text, not: z.boolean().optional() }),
  z
    .strictObject({
      type: z.literal('limit'),
      ...common,
      dollars: z.number().min(0).optional(),
      seconds: z.number().positive().optional(),
      turns: z.int().min(0).optional(),
    })
    .refine(
      ({ dollars, seconds, turns }) => (dollars ?? seconds ?? turns) !== undefined,
      'Give dollars, seconds or turns',
    ),
  /** With neither `provider` nor `model`, the judge is the workspace's default model. */
  z.strictObject({
    type: z.literal('rubric'),
    ...common,
    field,
    rubric: Text,
    provider: Text.optional(),
    model: Text.optional(),
  }),
  /** `function` is `score.ts` or `score.py:grade`. One that returns a number passes from `threshold` up. */
  z.strictObject({ type: z.literal('function'), ...common, function: Text, threshold: Share.optional() }),
]);
export type Scorer = z.infer<typeof Scorer>;
export type ScorerOf<Type extends Scorer['type']> = Extract<Scorer, { type: Type }>;

/** How an input reaches the agent: as an ask, on standard input, or as a message to every peer. */
export const Delivery = z.enum(['ask', 'stdin', 'message']);
export type Delivery = z.infer<typeof Delivery>;

/** The file's fields, other than its version and its cases. */
export const EvaluationSettings = z.strictObject({
  description: z.string().optional(),
  /** The agent that gets each input. */
  agent: Text,
  /** The group whose members run beside it. */
  group: Text.optional(),
  /** The columns that hold the input and the target, where those have other names. */
  columns: z.strictObject({ input: Text.optional(), target: Text.optional() }).optional(),
  scorers: z.array(Scorer).min(1, 'Give at least one scorer').max(100),
  /** The least score with which a run passes. */
  threshold: Share.optional(),
  repeat: z.int().min(1).max(MOST_REPEATS).optional(),
  concurrency: z.int().min(1).max(MOST_CONCURRENCY).optional(),
  /** Starts the agents anew, with no state, for each case. */
  fresh: z.boolean().optional(),
  /** Seconds for each answer. */
  timeout: z.number().positive().max(86_400).optional(),
  /** Seconds to wait for an agent that gets messages and cannot report that it is done. */
  patience: z.number().min(0).max(3600).optional(),
  /** The most dollars that one run may spend. */
  cap: z.number().positive().optional(),
  /** Left out, it follows from what the agent is. */
  delivery: Delivery.optional(),
});
export type EvaluationSettings = z.infer<typeof EvaluationSettings>;

/** An evaluation file, with its cases read. */
export interface Evaluation {
  /** Its path in the workspace without `evals/` and the extension, such as `triage`. Its runs are kept under this. */
  name: string;
  file: string;
  settings: EvaluationSettings;
  cases: Case[];
  /** The file that holds the cases. It is `file` for a list written there. */
  casesFile: string;
  format: 'csv' | 'jsonl' | 'json' | 'yaml' | 'inline';
  /** The names of the cases' other columns, in the file's order. */
  fields: string[];
  /** Sentences on what was passed over in reading it. */
  notes: string[];
  /** Changes whenever either file does. An edit that names an earlier one is refused. */
  revision: string;
}

export const inputsOf = ({ input, followUps = [] }: CaseContent): Json[] => [input, ...followUps];

/** Equal for two cases that ask and expect the same. A scorer may read any of their columns. */
export function spellCase(each: CaseContent): string {
  const fields = Object.entries(each.fields ?? {}).sort(([a], [b]) => (a < b ? -1 : 1));
  return JSON.stringify([inputsOf(each), each.target, fields]);
}

/** Text as it is, and anything else as JSON. */
export const asText = (value: unknown): string =>
  typeof value === 'string' ? value : (JSON.stringify(value) ?? '');

/** Such as `equals category` or `no tool refund`. */
export function scorerName(scorer: Scorer): string {
  if (scorer.name) return scorer.name;
  if (scorer.type === 'tool') return `${scorer.not ? 'no ' : ''}tool ${scorer.tool}`;
  if (scorer.type === 'function') return scorer.function;
  const words = ['not' in scorer && scorer.not && 'not', scorer.type, 'field' in scorer && scorer.field];
  return words.filter(Boolean).join(' ');
}

/** Spells all of a case that these scorers can see, so that an edit which could move its score changes the spelling. */
export function spellAsScored(scorers: Scorer[]): (each: Case) => string {
  const readsAll = scorers.some(({ type }) => type === 'function');
  const named = [...JSON.stringify(scorers).matchAll(/\{\{([^{}]+)\}\}/g)].map(([, name = '']) =>
    name.trim().toLowerCase(),
  );
  const isRead = ([name]: [string, Json]) => readsAll || named.includes(name.toLowerCase());
  return (each) =>
    JSON.stringify([inputsOf(each), each.target, Object.entries(each.fields).filter(isRead).sort()]);
}
