import { requestOf } from '../../model/asking/wire.ts';
import type { Decimal } from '../../model/messages/decimal.ts';
import { fieldPath, isListStep } from '../../model/messages/field-path.ts';
import {
  comparisonOf,
  idOf,
  messageMarks,
  spellingsOf,
  type Term,
  UNSPACED,
  WORD_CHARACTER,
} from '../../model/messages/filter.ts';
import type { RecordedMessage } from '../../model/messages/message.ts';
import { payloadText, unescaped } from '../../model/messages/payload.ts';
import type { Database } from '../database.ts';

/**
 * Ids are indexed in blocks of this many, with one document for each sender in a block, under the id of that
 * sender's first message there. That costs a fraction of a document a message. The index only narrows a
 * search: the filter itself then decides, and the newest block is read without it until it is full.
 */
export const BLOCK = 64;

/** The last id of the block that holds `id`. */
export const blockEnd = (id: number): number => Math.ceil(id / BLOCK) * BLOCK;

const WORD = new RegExp(`${WORD_CHARACTER}+|[${UNSPACED}]`, 'gv');
const wordsOf = (text: string): string => text.toLowerCase().match(WORD)?.join(' ') ?? '';

/** The tokenizer splits plain ASCII just as `wordsOf` would, and much faster. */
function indexable(text: string): string {
  return /[^ -[\]-~]/.test(text) ? wordsOf(unescaped(text)) : text;
}

/**
 * Cuts text at its commas, which in JSON is into its fields. Indexing is the slowest step of recording, so a document
 * leaves out each part that repeats its previous message. No phrase of a query may therefore span two parts.
 */
const partsOf = (text: string): string[] => text.split(',');

const FOUND_AT_ONCE = 256;

export class WordIndex {
  readonly #insert;
  readonly #remove;
  readonly #older;
  readonly #newer;

  constructor(database: Database) {
    this.#insert = database.prepare('INSERT INTO message_words (rowid, words) VALUES (?, CAST(? AS TEXT))');
    this.#remove = database.prepare('DELETE FROM message_words WHERE rowid BETWEEN ? AND ?');
    const find = (order: string) =>
      database
        .prepare<[string, bigint, bigint], number>(
          `SELECT rowid FROM message_words(?) WHERE rowid BETWEEN ? AND ? ORDER BY rowid ${order} LIMIT ${FOUND_AT_ONCE}`,
        )
        .pluck();
    this.#older = find('DESC');
    this.#newer = find('ASC');
  }

  add(block: readonly RecordedMessage[]): void {
    const documents = new Map<string, { id: number; text: string; latest: string[] }>();
    for (const message of block) {
      const { id, address, sender, content, handling, dropped } = message;
      const key = sender === address ? address : `${sender} from ${address}`;
      let document = documents.get(key);
      if (!document) {
        document = { id, text: wordsOf(`from ${key}`), latest: [] };
        documents.set(key, document);
      }
      const parts = partsOf(payloadText(content) + (dropped ? ` ${dropped}` : ''));
      const { latest } = document;
      document.text += ` ${indexable(parts.filter((part, at) => part !== latest[at]).join(' '))}`;
      document.latest = parts;
      const request = requestOf(content);
      if (request) document.text += ` request ${request}`;
      if (handling || dropped !== undefined) document.text += ` is ${messageMarks(message).join(' is ')}`;
    }
    // Node encodes a long text several times as fast as SQLite's binding does.
    for (const { id, text } of documents.values()) this.#insert.run(BigInt(id), Buffer.from(text));
  }

  remove(first: number, last: number): void {
    this.#remove.run(BigInt(first), BigInt(last));
  }

  /** Ids of the next documents that match, from one end of `first..last`. */
  find({ words, ids }: IndexQuery, first: number, last: number, descending: boolean): number[] {
    const found = (descending ? this.#older : this.#newer).all(words, BigInt(first), BigInt(last));
    const named = ids.filter((id) => first <= id && id <= last);
    return [...found, ...named].sort((a, b) => (descending ? b - a : a - b)).slice(0, FOUND_AT_ONCE);
  }
}

/** What the index can tell of where a filter's matches are. */
export interface IndexQuery {
  /** An FTS5 query that every match meets, unless it is one of `ids`. Empty when the index cannot help. */
  words: string;
  ids: number[];
}

export function indexQuery(terms: Term[]): IndexQuery {
  const required = terms.filter((term) => !term.negated);
  return { words: allOf(required.map(queryFor)), ids: required.flatMap((term) => idOf(term) ?? []) };
}

// In the functions below, an empty query stands for one that every message matches.
const allOf = (queries: string[]) => queries.filter(Boolean).join(' AND ');

/** A lone query gets no brackets, so that an outer call sees when it is a repeat. FTS5 would run it twice. */
function anyOf(queries: string[]): string {
  if (queries.includes('')) return '';
  const distinct = [...new Set(queries)];
  return distinct.length > 1 ? `(${distinct.join(' OR ')})` : distinct.join('');
}

function phrase(text: string, open = false): string {
  const parts = partsOf(text).map(wordsOf).filter(Boolean);
  return allOf(parts.map((words) => `"${words}"`)) + (open && parts.length > 0 ? '*' : '');
}

function queryFor(term: Term): string {
  const { field, written, quoted, source } = term;
  if (field === undefined)
    return !quoted && written.startsWith('*')
      ? ''
      : anyOf(spellingsOf(written).map((text) => phrase(text, true)));
  // A term is also met by its own text, as when that was pasted.
  return anyOf([fieldQuery(field, term), ...spellingsOf(source).map((text) => phrase(text))]);
}

function fieldQuery(field: string, term: Term): string {
  const comparison = comparisonOf(term);
  const path = fieldPath(field);
  const key = path.findLast((step) => !isListStep(step)) ?? '';
  const hasKey = field === 'from' ? '' : phrase(key);
  const hasValue = (text: string, open = false) => {
    if (!wordsOf(text)) return hasKey;
    return path.at(-1) === key ? phrase(`${key} ${text}`, open) : allOf([hasKey, phrase(text, open)]);
  };
  if (comparison.type === 'range') return hasKey;
  if (comparison.type === 'prefix') return hasValue(comparison.text, true);
  const { texts, number } = comparison;
  if (!number) return anyOf(texts.map((text) => hasValue(text)));
  if (Math.max(number.digits.length, Math.abs(number.magnitude)) > MOST_DIGITS) return hasKey;
  const { whole, pointed } = mantissasOf(number);
  return anyOf([
    ...texts.map((text) => hasValue(text)),
    ...[...whole, ...pointed].flatMap((mantissa) => [hasValue(mantissa), hasValue(`${mantissa}e`, true)]),
    ...pointed.map((mantissa) => hasValue(`${mantissa}0`, true)),
  ]);
}

const MOST_DIGITS = 24;

/**
 * The ways in which JSON writers begin a number, such as `1500`, `15` or `1.5` for 1500. An exponent may follow,
 * and so may zeros after a decimal point.
 */
function mantissasOf({ digits, magnitude }: Decimal): { whole: string[]; pointed: string[] } {
  const mostZeros = Math.max(0, magnitude - digits.length);
  const whole = Array.from({ length: mostZeros + 1 }, (_, zeros) => digits + '0'.repeat(zeros) || '0');
  const pointed = [...digits].map((_, at) => `${digits.slice(0, at) || '0'}.${digits.slice(at)}`);
  if (magnitude < 0) pointed.push(`0.${'0'.repeat(-magnitude)}${digits}`);
  return { whole, pointed };
}
