import { ConclaveError } from '../../base/errors.ts';
import { isExactNumber, parseExact } from '../../base/exact-json.ts';
import { isRecord } from '../../base/json.ts';
import { didYouMean } from '../../base/suggest.ts';
import { escapePattern } from '../../base/words.ts';
import { agentOfInstance } from '../agents/agent.ts';
import { requestOf } from '../asking/wire.ts';
import { compareDecimals, type Decimal, parseDecimal } from './decimal.ts';
import { fieldPath, hasField, isContainer, isListStep, QUOTED_STEP } from './field-path.ts';
import type { RecordedMessage } from './message.ts';
import { payloadText, readPayload, unescaped } from './payload.ts';

/** One condition of a filter. A message matches when it meets them all. */
export interface Term {
  /** `from`, `is`, or the end of a path in the payload. Undefined for free text. */
  field?: string;
  value: string;
  negated: boolean;
  /** The value before its escapes are read. Pasted text such as `C:\new` means this. */
  written: string;
  /** A quoted value is taken as it is: `*`, `<` and `>` mean nothing there. */
  quoted: boolean;
  /** As it was typed. */
  source: string;
}

/** A line that a rule or a breakpoint sees has no id yet. */
export type Filterable = Pick<RecordedMessage, 'sender' | 'address' | 'content' | 'handling' | 'dropped'> & {
  id?: number;
};

const MARKS = ['injected', 'edited', 'held', 'delayed', 'duplicated', 'dropped'];

const FIELD = String.raw`(?:[\p{L}_.$@]|\[\d*\]|${QUOTED_STEP})(?:${QUOTED_STEP}|[\p{L}\p{N}_.$@[\]-])*`;
// A colon before two slashes belongs to a URL. A quote may be left open, since filters run as they are typed.
const TERM = new RegExp(String.raw`(-(?=\S))?(?:(${FIELD}):(?!//))?(?:"((?:[^"\\]|\\.)*)"?|(\S*))`, 'gu');

export function parseFilter(text: string): Term[] {
  return [...text.matchAll(TERM)].flatMap(
    ({ 0: source, 1: minus, 2: field, 3: quoted, 4: bare = '', index }): Term[] => {
      if (!source || (field === undefined && !(quoted ?? bare))) return [];
      const negated = minus !== undefined;
      // In "the cause is: none", the word `is` is prose and names no mark.
      if (source.endsWith('is:') && field === 'is' && text.slice(index + source.length).trim())
        return [{ value: 'is:', written: 'is:', negated, quoted: false, source }];
      const value = quoted === undefined ? bare : unescaped(quoted);
      return [{ field, value, written: quoted ?? bare, negated, quoted: quoted !== undefined, source }];
    },
  );
}

/** The id that a term such as `#42` names. */
export function idOf({ field, value, quoted }: Term): number | undefined {
  return field === undefined && !quoted && /^#\d{1,15}$/.test(value) ? Number(value.slice(1)) : undefined;
}

/** The term that matches `value` exactly. */
export function formatTerm(field: string, value: string, negated = false): string {
  return `${negated ? '-' : ''}${field}:${/^[\p{L}\p{N}_.#:-]+$/u.test(value) ? value : JSON.stringify(value)}`;
}

/** Throws `bad_filter`. An empty filter matches everything. */
export function compileFilter(text: string): (message: Filterable) => boolean {
  const terms = parseFilter(text);
  const tests = terms.map((term, at): Test => {
    const test = testOf(term);
    const meant: Test = (subject) => test(subject) !== term.negated;
    if (term.field === undefined && !term.negated) return meant;
    const pasted = pastedTest(term, terms[at - 1], terms[at + 1]);
    return (subject) => meant(subject) || pasted(subject);
  });
  return (message) => {
    const subject = new Subject(message);
    return tests.every((test) => test(subject));
  };
}

type Test = (subject: Subject) => boolean;

/**
 * Pasted text can look like syntax, as `Error: disk full`, `user:42` and `rm -rf` do. So a term is also met by a
 * message that holds it as text: beside a neighbouring term or, if the message lacks the term's field, alone.
 */
function pastedTest({ field, value, negated, source }: Term, before?: Term, after?: Term): Test {
  const pairs = [before && `${before.source} ${source}`, after && `${source} ${after.source}`];
  const paired = pairs.flatMap((pair) => (pair ? [literalPattern(pair, { wholeWords: true })] : []));
  const isPaired: Test = ({ text }) => paired.some((pattern) => pattern.test(text));
  if (negated || field === undefined || field === 'is' || field === 'from') return isPaired;
  const alone = literalPattern(source, { wholeWords: value !== '' });
  const path = fieldPath(field);
  return (subject) =>
    alone.test(subject.text) && (isPaired(subject) || !hasField(subject.payload, path, () => true));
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
    this.#payload ??= readPayload(this.message.content, parseExact);
    return this.#payload;
  }
}

function testOf(term: Term): Test {
  const { field } = term;
  if (field === undefined) {
    const pattern = textPattern(term);
    const id = idOf(term);
    return (subject) => (id !== undefined && subject.message.id === id) || pattern.test(subject.text);
  }
  if (field === 'is') return markTest(term.value.toLowerCase());
  const accepts = valueTest(term);
  if (field === 'from') {
    return (subject) => {
      const { sender, address } = subject.message;
      if (accepts(sender) || accepts(agentOfInstance(sender)) || accepts(address)) return true;
      return subject.text.includes('"from"') && isRecord(subject.payload) && accepts(subject.payload.from);
    };
  }
  const path = fieldPath(field.toLowerCase());
  const key = `"${path.findLast((step) => !isListStep(step)) ?? ''}`;
  const hasIt: Test = (subject) => subject.text.includes(key) && hasField(subject.payload, path, accepts);
  // A plain message that a request caused names it on its envelope, and an outside ask need give only its own id.
  return field === 'request'
    ? (subject) => hasIt(subject) || accepts(requestOf(subject.message.content))
    : hasIt;
}

/** Scripts that put no spaces between words. Each of their characters counts as a word. */
export const UNSPACED = String.raw`\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}`;
export const WORD_CHARACTER = String.raw`[[\p{L}\p{N}\p{M}]--[${UNSPACED}]]`;

const STARTS_WITH_WORD = new RegExp(`^${WORD_CHARACTER}`, 'v');
const ENDS_WITH_WORD = new RegExp(`${WORD_CHARACTER}$`, 'v');

/** Text as it was typed and, if that differs, with its JSON escapes read. A search accepts either. */
export const spellingsOf = (text: string): string[] => [...new Set([text, unescaped(text)])];

/** Free text matches from the start of a word, or anywhere after a `*`. */
export function textPattern({ written, quoted }: Term): RegExp {
  if (quoted) return literalPattern(written);
  return literalPattern(written.replace(/^\*|\*$/g, ''), { anywhere: written.startsWith('*') });
}

/** Matches the text itself, in lower case and from the start of a word. */
export function literalPattern(literal: string, { anywhere = false, wholeWords = false } = {}): RegExp {
  const patterns = spellingsOf(literal).map((spelling) => {
    const text = spelling.toLowerCase();
    const start = !anywhere && STARTS_WITH_WORD.test(text) ? `(?<!${WORD_CHARACTER})` : '';
    const end = wholeWords && ENDS_WITH_WORD.test(text) ? `(?!${WORD_CHARACTER})` : '';
    const escaped = escapePattern(text);
    // Python writes a space after JSON's colons and commas, and JavaScript does not.
    const spaced = text.includes('":') ? escaped.replace(/(":|,) ?/g, '$1 ?') : escaped;
    return start + spaced + end;
  });
  return new RegExp(patterns.join('|'), 'v');
}

function markTest(mark: string): Test {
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
  | { type: 'equal'; texts: string[]; number?: Decimal }
  | { type: 'range'; operator: string; number: Decimal };

export function comparisonOf({ value, written, quoted, source }: Term): Comparison {
  const text = value.toLowerCase();
  if (quoted) return { type: 'equal', texts: [text, written.toLowerCase()] };
  const [, operator, operand = ''] = /^([<>]=?)(.*)/.exec(text) ?? [];
  if (operator) {
    const number = parseDecimal(operand);
    if (number) return { type: 'range', operator, number };
    throw new ConclaveError('bad_filter', `"${source}" needs a number after ${operator}.`, {
      hint: 'Put the value in quotes to match it as text.',
    });
  }
  if (text === '' || text.endsWith('*')) return { type: 'prefix', text: text.slice(0, -1) };
  return { type: 'equal', texts: [text], number: parseDecimal(text) };
}

function valueTest(term: Term): (value: unknown) => boolean {
  const comparison = comparisonOf(term);
  if (comparison.type === 'prefix') {
    const { text } = comparison;
    return (value) =>
      text === '' ? value !== undefined : textsOf(value).some((own) => own.startsWith(text));
  }
  const { number } = comparison;
  /** The value's order against the term's number, or undefined unless both are numbers. */
  const orderOf = (value: unknown) => {
    const own = (typeof value === 'number' || isExactNumber(value)) && parseDecimal(JSON.stringify(value));
    return own && number ? compareDecimals(own, number) : undefined;
  };
  if (comparison.type === 'equal') {
    return (value) => {
      const order = orderOf(value);
      return order === undefined ? textsOf(value).some((own) => comparison.texts.includes(own)) : order === 0;
    };
  }
  const { operator } = comparison;
  return (value) => {
    const order = orderOf(value);
    return (
      order !== undefined && (order === 0 ? operator.endsWith('=') : order < 0 === operator.startsWith('<'))
    );
  };
}

/** A plain value as text. `10.0` also reads as `10`, but a big integer is never rounded. */
function textsOf(value: unknown): string[] {
  if (value === undefined || isContainer(value)) return [];
  if (!isExactNumber(value)) return [String(value).toLowerCase()];
  const texts = [value.rawJSON.toLowerCase(), String(Number(value.rawJSON))];
  const [sent, respelt] = texts.map(parseDecimal);
  return sent && respelt && compareDecimals(sent, respelt) === 0 ? texts : texts.slice(0, 1);
}
