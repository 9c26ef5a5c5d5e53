import { ConclaveError } from '../../base/errors.ts';
import { isRecord } from '../../base/json.ts';
import { didYouMean } from '../../base/suggest.ts';
import type { RecordedMessage } from './message.ts';
import { payloadText, readPayload, unescaped } from './payload.ts';

/** One condition of a filter. A message matches when it meets them all. */
export interface Term {
  /** `from`, `is`, or the end of a path in the payload. Undefined for free text. */
  field?: string;
  value: string;
  negated: boolean;
  /** A quoted value is taken as it is: `*`, `<` and `>` mean nothing there. */
  quoted: boolean;
  /** As it was typed. */
  source: string;
}

export type Filterable = Pick<RecordedMessage, 'sender' | 'address' | 'content' | 'handling' | 'dropped'>;

const MARKS = ['injected', 'edited', 'held', 'delayed', 'duplicated', 'dropped'];

// A colon before two slashes belongs to a URL. A quote may be left open, since filters run as they are typed.
const TERM = /(-(?=\S))?(?:([\p{L}_.$@][\p{L}\p{N}_.$@[\]-]*):(?!\/\/))?(?:"((?:[^"\\]|\\.)*)"?|(\S*))/gu;

export function parseFilter(text: string): Term[] {
  return [...text.matchAll(TERM)].flatMap(([source, minus, field, quoted, bare = '']) => {
    if (!source || (field === undefined && !(quoted ?? bare))) return [];
    const value = quoted === undefined ? bare : unescaped(quoted);
    return [{ field, value, negated: minus !== undefined, quoted: quoted !== undefined, source }];
  });
}

/** The term that matches `value` exactly. */
export function formatTerm(field: string, value: string, negated = false): string {
  return `${negated ? '-' : ''}${field}:${/^[\p{L}\p{N}_.#:-]+$/u.test(value) ? value : JSON.stringify(value)}`;
}

/** Throws `bad_filter`. An empty filter matches everything. */
export function compileFilter(text: string): (message: Filterable) => boolean {
  const tests = parseFilter(text).map((term) => ({ test: testOf(term), negated: term.negated }));
  return (message) => {
    const subject = new Subject(message);
    return tests.every(({ test, negated }) => test(subject) !== negated);
  };
}

/** Reads a message only as far as the terms ask, and once for them all. */
class Subject {
  readonly message: Filterable;
  #text: string | undefined;
  #payload: unknown;

  constructor(message: Filterable) {
    this.message = message;
  }

  get text(): string {
    const { content, dropped } = this.message;
    this.#text ??= unescaped(payloadText(content) + (dropped ? ` ${dropped}` : '')).toLowerCase();
    return this.#text;
  }

  get payload(): unknown {
    this.#payload ??= readPayload(this.message.content);
    return this.#payload;
  }
}

function testOf(term: Term): (subject: Subject) => boolean {
  const { field } = term;
  if (field === undefined) {
    const pattern = textPattern(term);
    return ({ text }) => pattern.test(text);
  }
  if (field === 'is') return markTest(term.value.toLowerCase());
  const accepts = valueTest(term);
  if (field === 'from') {
    return (subject) => {
      const { sender, address } = subject.message;
      if (accepts(sender) || accepts(sender.replace(/#.*/, '')) || accepts(address)) return true;
      return subject.text.includes('"from"') && isRecord(subject.payload) && accepts(subject.payload.from);
    };
  }
  const path = fieldPath(field.toLowerCase());
  const key = `"${path.findLast((step) => step !== '[]') ?? ''}`;
  return (subject) => subject.text.includes(key) && holds(subject.payload, path, accepts);
}

/** Scripts that put no spaces between words. Each of their characters counts as a word. */
export const UNSPACED = String.raw`\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}`;
export const WORD_CHARACTER = String.raw`[[\p{L}\p{N}\p{M}]--[${UNSPACED}]]`;

/** Free text matches from the start of a word, or anywhere after a `*`. */
export function textPattern({ value, quoted }: Term): RegExp {
  const anywhere = !quoted && value.startsWith('*');
  const text = (quoted ? value : value.replace(/^\*|\*$/g, '')).toLowerCase();
  const midWord =
    !anywhere && new RegExp(`^${WORD_CHARACTER}`, 'v').test(text) ? `(?<!${WORD_CHARACTER})` : '';
  return new RegExp(midWord + text.replace(/[\\^$.*+?()[\]{}|/]/g, '\\$&'), 'v');
}

function markTest(mark: string): (subject: Subject) => boolean {
  if (!MARKS.includes(mark)) {
    throw new ConclaveError('bad_filter', `"is:${mark}" is not something that a message can be.`, {
      hint: didYouMean(mark, MARKS) ?? `Use one of ${MARKS.join(', ')}.`,
    });
  }
  return ({ message }) => messageMarks(message).includes(mark);
}

export function messageMarks({
  handling = [],
  dropped,
}: Pick<RecordedMessage, 'handling' | 'dropped'>): string[] {
  return dropped === undefined ? handling : [...handling, 'dropped'];
}

/** How a field's value is to be read. */
export type Comparison =
  | { type: 'prefix'; text: string }
  | { type: 'equal'; text: string; number?: number }
  | { type: 'range'; operator: string; number: number };

const NUMBER = /^-?\d+(\.\d+)?(e[+-]?\d+)?$/;

export function comparisonOf({ value, quoted, source }: Term): Comparison {
  const text = value.toLowerCase();
  if (quoted) return { type: 'equal', text };
  const [, operator, operand = ''] = /^([<>]=?)(.*)/.exec(text) ?? [];
  if (operator) {
    if (NUMBER.test(operand)) return { type: 'range', operator, number: Number(operand) };
    throw new ConclaveError('bad_filter', `"${source}" needs a number after ${operator}.`, {
      hint: 'Put the value in quotes to match it as text.',
    });
  }
  if (text === '' || text.endsWith('*')) return { type: 'prefix', text: text.slice(0, -1) };
  return { type: 'equal', text, number: NUMBER.test(text) ? Number(text) : undefined };
}

function valueTest(term: Term): (value: unknown) => boolean {
  const comparison = comparisonOf(term);
  const textOf = (value: unknown) =>
    value === undefined || (typeof value === 'object' && value) ? undefined : String(value).toLowerCase();
  if (comparison.type === 'equal') {
    return (value) =>
      (typeof value === 'number' && value === comparison.number) || textOf(value) === comparison.text;
  }
  if (comparison.type === 'prefix') {
    const { text } = comparison;
    return (value) => (text === '' ? value !== undefined : (textOf(value)?.startsWith(text) ?? false));
  }
  const { operator, number } = comparison;
  return (value) =>
    typeof value === 'number' &&
    (value === number ? operator.endsWith('=') : value < number === operator.startsWith('<'));
}

/** `order.items[].sku` as steps, where `[]` is any item of a list. */
export function fieldPath(field: string): string[] {
  return field.match(/\[\]|[^.[\]]+/g) ?? [];
}

/** Whether `path` leads to an accepted value, from `value` or from anything inside it. */
function holds(value: unknown, path: string[], accepts: (value: unknown) => boolean): boolean {
  if (typeof value !== 'object' || value === null) return false;
  return leads(value, path, accepts) || Object.values(value).some((inner) => holds(inner, path, accepts));
}

function leads(value: unknown, [step, ...rest]: string[], accepts: (value: unknown) => boolean): boolean {
  if (step === undefined) return accepts(value);
  if (step === '[]') return Array.isArray(value) && value.some((item) => leads(item, rest, accepts));
  return (
    isRecord(value) &&
    Object.keys(value).some((key) => key.toLowerCase() === step && leads(value[key], rest, accepts))
  );
}
