// The scorers that need neither a model nor a process.

import { dirname, resolve } from 'node:path';
import { createContext, Script } from 'node:vm';
import { ConclaveError, systemCode } from '../../../base/errors.ts';
import { formatDuration, plural } from '../../../base/format.ts';
import { isRecord, type Json } from '../../../base/json.ts';
import { readJson } from '../../../base/node/files.ts';
import { asText, type Case, type ScorerOf } from '../../../model/evaluation/definition.ts';
import { patternOf } from '../../../model/evaluation/pattern.ts';
import type { Attempt, Grade } from '../../../model/evaluation/runs.ts';
import { formatDollars } from '../../../model/loom/figures.ts';
import { columnOf, filledIn, foldText, isSame, jsonIn, numbersIn, quote } from './values.ts';

/** What a scorer decided. One that cannot decide throws. `score` defaults to 1 for a pass, and else to 0. */
export type Finding = { passed: boolean } & Partial<Pick<Grade, 'score' | 'reason' | 'judge'>>;

/** What a scorer is shown. `actual` is the answer, or the field of it that the scorer names. */
export interface Answered {
  case: Case;
  attempt: Attempt;
  actual: Json;
}

const MATCH_TIMEOUT_MS = 2000;
const runWork = new Script('work()');
let matchContext: { work?: () => unknown } | undefined;

/** A pattern can take hours on an unlucky text, and only a script's timeout can stop it. */
function withinTime<T>(work: () => T): T {
  matchContext ??= createContext({});
  matchContext.work = work;
  try {
    return runWork.runInContext(matchContext, { timeout: MATCH_TIMEOUT_MS });
  } catch (cause) {
    if (systemCode(cause) !== 'ERR_SCRIPT_EXECUTION_TIMEOUT') throw cause;
    throw new ConclaveError('slow_pattern', `Matching took more than ${MATCH_TIMEOUT_MS / 1000} s.`, {
      hint: 'Take out repetition within repetition, such as (a+)+.',
    });
  }
}

export const expectedBy = ({ value }: { value?: Json }, each: Case): Json =>
  value === undefined ? columnOf(each, 'target') : filledIn(value, each);

/** A list of expected values is a choice among them, as in Inspect. */
const choicesOf = (expected: Json): Json[] => (Array.isArray(expected) ? expected : [expected]);
const quoteChoices = (expected: Json) => choicesOf(expected).map(quote).join(' or ');

function equals(scorer: ScorerOf<'equals'>, { case: each, actual }: Answered): Finding {
  const expected = expectedBy(scorer, each);
  const isList = Array.isArray(typeof actual === 'string' && actual.includes('[') ? jsonIn(actual) : actual);
  const holds = (isList ? [expected] : choicesOf(expected)).some((one) =>
    isSame(actual, one, scorer.ignore_case),
  );
  if (holds !== Boolean(scorer.not)) return { passed: true };
  const wanted = scorer.not ? 'anything else' : isList ? quote(expected) : quoteChoices(expected);
  const hint = scorer.not || scorer.field ? '' : fieldHint(actual, expected);
  return { passed: false, reason: `Expected ${wanted}, and got ${quote(actual)}.${hint}` };
}

/** An agent that wraps its answer in an object fails every case until the scorer names the field. */
function fieldHint(actual: Json, expected: Json): string {
  const whole = typeof actual === 'string' && actual.includes('{') ? jsonIn(actual) : actual;
  const [field] =
    Object.entries(isRecord(whole) ? whole : {}).find(([, value]) => isSame(value as Json, expected)) ?? [];
  return field === undefined ? '' : ` To compare only its ${quote(field)}, give the scorer that field.`;
}

function contains(scorer: ScorerOf<'contains'>, { case: each, actual }: Answered): Finding {
  const expected = expectedBy(scorer, each);
  // JSON would hide a quote or a line break behind its escape, and would match on the names of fields.
  const texts = textsIn(actual).map((text) => foldText(text, scorer.ignore_case));
  const parts = choicesOf(expected).map((part) =>
    isRecord(part) ? part : foldText(asText(part), scorer.ignore_case),
  );
  if (parts.length === 0 || parts.some((part) => Object.keys(part).length === 0))
    throw new ConclaveError('bad_scorer', 'The text to look for is empty, so every answer would have it.');
  const whole = typeof actual === 'string' ? jsonIn(actual) : actual;
  const hasField = ([key, value]: [string, unknown]) =>
    isRecord(whole) && isSame(whole[key], value as Json, scorer.ignore_case);
  const found = parts.find((part) =>
    typeof part === 'string'
      ? texts.some((text) => text.includes(part))
      : Object.entries(part).every(hasField),
  );
  if ((found !== undefined) !== Boolean(scorer.not)) return { passed: true };
  const fault = scorer.not ? `has ${quote(found)}` : `lacks ${quoteChoices(expected)}`;
  return { passed: false, reason: `${quote(actual)} ${fault}.` };
}

const textsIn = (value: Json): string[] =>
  typeof value === 'object' && value !== null ? Object.values(value).flatMap(textsIn) : [asText(value)];

export const compilePattern = (scorer: ScorerOf<'pattern'>, each: Case): RegExp =>
  patternOf(asText(expectedBy(scorer, each)), scorer.ignore_case);

function pattern(scorer: ScorerOf<'pattern'>, { case: each, actual }: Answered): Finding {
  const compiled = compilePattern(scorer, each);
  const matches = withinTime(() => compiled.test(asText(actual).trim()));
  if (matches !== Boolean(scorer.not)) return { passed: true };
  return {
    passed: false,
    reason: `${quote(actual)} ${matches ? 'matches' : 'does not match'} /${compiled.source}/.`,
  };
}

export function expectedNumber(scorer: ScorerOf<'number'>, each: Case): number {
  const expected = expectedBy(scorer, each);
  const [only, second] = typeof expected === 'number' ? [expected] : numbersIn(asText(expected), true);
  if (only !== undefined && second === undefined) return only;
  throw new ConclaveError('bad_scorer', `${quote(expected)} is expected, which is not one number.`);
}

function number(scorer: ScorerOf<'number'>, { case: each, actual }: Answered): Finding {
  const [expected, within] = [expectedNumber(scorer, each), scorer.within ?? 0];
  const [found, ...others] = typeof actual === 'number' ? [actual] : numbersIn(textsIn(actual).join('\n'));
  if (found === undefined || others.length > 0)
    return {
      passed: false,
      reason: `${quote(actual)} has ${others.length > 0 ? 'several numbers' : 'no number'}.`,
    };
  // In binary, 1.1 lies a little more than 0.1 from 1.
  const slack = within > 0 ? Math.max(Math.abs(expected), within) * 1e-12 : 0;
  if (Math.abs(found - expected) <= within + slack) return { passed: true };
  return { passed: false, reason: `Expected ${expected}${within ? ` ± ${within}` : ''}, and got ${found}.` };
}

/** `file` is the evaluation's, from which the path of a schema starts. */
export async function schemaCheck({ schema: given }: ScorerOf<'schema'>, file: string) {
  const { Validator } = await import('@cfworker/json-schema');
  const schema = typeof given === 'string' ? readJson(resolve(dirname(file), given)) : structuredClone(given);
  if (!isRecord(schema)) throw new ConclaveError('bad_scorer', 'A JSON Schema is an object.');
  const draft = /draft-0([47])/.exec(String(schema.$schema))?.[1] as '4' | '7' | undefined;
  const validator = new Validator(schema, draft ?? '2020-12');
  return ({ actual }: Answered): Finding => {
    const value =
      typeof actual === 'string' && schema.type !== 'string' ? (jsonIn(actual) ?? actual) : actual;
    const { valid, errors } = withinTime(() => validator.validate(value));
    if (!valid && typeof value === 'string' && (schema.type === 'object' || schema.type === 'array'))
      return { passed: false, reason: `${quote(actual)} is not a JSON ${schema.type}.` };
    // The faults run from the whole answer inward, so the last is the most exact.
    const fault = errors.findLast(({ keyword }) => keyword !== 'false') ?? errors[0];
    const place = fault?.instanceLocation.replace(/^#\/?/, '').replaceAll('/', '.');
    return valid
      ? { passed: true }
      : { passed: false, reason: `${place ? `${place}: ` : ''}${fault?.error}` };
  };
}

/** What went unseen may have been the very call or cost that is asked about. */
function requireAllSeen({ gaps }: Attempt): void {
  if (gaps) throw new ConclaveError('not_all_seen', `This cannot be known. ${gaps.join(' ')}`);
}

function tool(scorer: ScorerOf<'tool'>, { case: each, attempt }: Answered): Finding {
  const name = asText(filledIn(scorer.tool, each));
  const wasCalled = attempt.tools.includes(name);
  if (!wasCalled) requireAllSeen(attempt);
  if (wasCalled !== Boolean(scorer.not)) return { passed: true };
  const others = [...new Set(attempt.tools)].join(', ');
  const instead = others ? `Only these were: ${others}.` : 'No tool was.';
  return { passed: false, reason: wasCalled ? `${name} was called.` : `${name} was not called. ${instead}` };
}

function limit({ dollars, seconds, turns }: ScorerOf<'limit'>, { attempt }: Answered): Finding {
  const { totals, durationMs } = attempt;
  const faults = [
    dollars !== undefined &&
      totals.cost > dollars &&
      `It cost ${formatDollars(totals.cost)}, and the limit is $${dollars}.`,
    seconds !== undefined &&
      durationMs > seconds * 1000 &&
      `It took ${formatDuration(durationMs)}, and the limit is ${seconds} s.`,
    turns !== undefined &&
      totals.turns > turns &&
      `It took ${plural(totals.turns, 'turn')}, and the limit is ${turns}.`,
  ].filter(Boolean);
  if (faults.length > 0) return { passed: false, reason: faults.join(' ') };
  if ((dollars ?? turns) !== undefined) requireAllSeen(attempt);
  if (dollars !== undefined && totals.unpriced > 0)
    throw new ConclaveError('no_price', "The model's price is not known.", {
      hint: 'Give its provider a price under Settings, Models.',
    });
  return { passed: true };
}

/** The checks that need no preparing, by their scorer's type. */
export const plainChecks = { equals, contains, pattern, number, tool, limit };
