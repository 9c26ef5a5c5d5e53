// What the window reads of evaluations. A case's values cross as JSON text, which keeps their numbers exact.

import { z } from 'zod';
import type { ErrorInfo } from '../../base/errors.ts';
import { parseExact } from '../../base/exact-json.ts';
import type { Json } from '../../base/json.ts';
import type { StrandTrail } from '../debugger/trail.ts';
import { type Case, type CaseContent, type Evaluation, inputsOf } from './definition.ts';
import type { CaseResult, EvaluationRun } from './runs.ts';
import type { TrialThread } from './trial.ts';

/** An evaluation without its cases. */
export interface EvaluationOutline extends Pick<Evaluation, 'settings' | 'fields' | 'notes'> {
  cases: number;
  /** From the workspace's root. */
  casesFile: string;
}

/** A file in the workspace's folder of evaluations, with what it says or why it cannot be read. */
export interface ListedEvaluation {
  name: string;
  /** From the workspace's root. */
  file: string;
  outline?: EvaluationOutline;
  error?: ErrorInfo;
}

/** A case with each value as JSON text. It has more than one input when it is a conversation. */
export const CaseTexts = z.object({
  inputs: z.array(z.string()).min(1),
  target: z.string().optional(),
  fields: z.record(z.string(), z.string()).default({}),
});
export type CaseTexts = z.infer<typeof CaseTexts>;

export interface CaseRow extends CaseTexts {
  id: string;
  /** Its place in the file, from 1. */
  number: number;
}

/** The rows that a table has room for. */
export const RowRange = z.object({
  search: z.string().default(''),
  offset: z.int().min(0).default(0),
  limit: z.int().min(1).max(1000).default(200),
});
export type RowRange = z.infer<typeof RowRange>;

export interface RowPage<Row> {
  offset: number;
  rows: Row[];
  /** How many rows match, on all pages. */
  total: number;
}

/** What a case can be made from: a message, an answer in the chat, or a turn of a thread. */
export const CaseOrigin = z.discriminatedUnion('type', [
  z.object({ type: z.literal('message'), id: z.int() }),
  z.object({ type: z.literal('exchange'), conversation: z.string(), request: z.string() }),
  z.object({ type: z.literal('turn'), id: z.string() }),
]);
export type CaseOrigin = z.infer<typeof CaseOrigin>;

/** What was asked and answered there, as JSON text. The last input is the one that was picked. */
export interface CaseProposal {
  agent?: string;
  inputs: string[];
  answer?: string;
  /** By an evaluation's name, the field of the answer that its scorers compare with a target. */
  targets?: Record<string, string>;
}

/** One case in one run. */
export const ResultKey = z.object({ run: z.int(), caseId: z.string(), repeat: z.int().min(1) });
export type ResultKey = z.infer<typeof ResultKey>;

export interface ResultThread extends TrialThread {
  /** The entry from which a fork answers the case again. */
  startId: string;
  lastTurnId: string;
}

export interface ResultDetails {
  run: EvaluationRun;
  case: CaseTexts;
  result: CaseResult;
  /** How each repeat of the case went. */
  repeats: Pick<CaseResult, 'repeat' | 'outcome'>[];
  trails: StrandTrail[];
  threads: ResultThread[];
}

/** `doing` is known only of a run that this host started. */
export interface LiveRun extends EvaluationRun {
  doing?: string;
}

const mapValues = <From, To>(record: Record<string, From>, change: (value: From) => To) =>
  Object.fromEntries(Object.entries(record).map(([name, value]) => [name, change(value)]));

export function textsOfCase(each: Case): CaseTexts {
  const inputs = each.exactInputs ? (parseExact(each.exactInputs) as unknown[]) : inputsOf(each);
  return {
    inputs: inputs.map((input) => JSON.stringify(input)),
    target: JSON.stringify(each.target),
    fields: mapValues(each.fields, (value) => JSON.stringify(value)),
  };
}

export function caseOfTexts({ inputs, target, fields }: CaseTexts): CaseContent {
  const read = (text: string) => parseExact(text) as Json;
  const [input = '', ...followUps] = inputs.map(read);
  return {
    input,
    ...(followUps.length > 0 && { followUps }),
    ...(target !== undefined && { target: read(target) }),
    fields: mapValues(fields, read),
  };
}

/** A value's JSON text as a person edits it: text without its quotes, and anything else as it is. */
export const editable = (json = '""'): string => (json.startsWith('"') ? JSON.parse(json) : json);

/**
 * The JSON text of what was typed in place of the value `before`. An object or a list is JSON. A number or another
 * word of JSON is taken as text, unless it replaces a value that was none.
 */
export function fromEditable(typed: string, before = '""'): string {
  if (typed === editable(before)) return before;
  if (!/^\s*[[{]/.test(typed) && before.startsWith('"')) return JSON.stringify(typed);
  try {
    return JSON.stringify(parseExact(typed));
  } catch {
    return JSON.stringify(typed);
  }
}
