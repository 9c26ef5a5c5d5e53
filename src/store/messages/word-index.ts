import {
  comparisonOf,
  fieldPath,
  messageMarks,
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

export class WordIndex {
  readonly #insert;
  readonly #remove;
  readonly #older;
  readonly #newer;

  constructor(database: Database) {
    this.#insert = database.prepare('INSERT INTO message_words (rowid, words) VALUES (?, ?)');
    this.#remove = database.prepare('DELETE FROM message_words WHERE rowid BETWEEN ? AND ?');
    const find = (order: string) =>
      database
        .prepare<[string, bigint, bigint], number>(
          `SELECT rowid FROM message_words(?) WHERE rowid BETWEEN ? AND ? ORDER BY rowid ${order} LIMIT 256`,
        )
        .pluck();
    this.#older = find('DESC');
    this.#newer = find('ASC');
  }

  add(block: readonly RecordedMessage[]): void {
    const documents = new Map<string, { id: number; text: string }>();
    for (const message of block) {
      const { id, address, sender, content, handling, dropped } = message;
      const key = sender === address ? address : `${sender} from ${address}`;
      let document = documents.get(key);
      if (!document) {
        document = { id, text: wordsOf(`from ${key}`) };
        documents.set(key, document);
      }
      document.text += ` ${indexable(payloadText(content) + (dropped ? ` ${dropped}` : ''))}`;
      if (handling || dropped !== undefined) document.text += ` is ${messageMarks(message).join(' is ')}`;
    }
    for (const { id, text } of documents.values()) this.#insert.run(BigInt(id), text);
  }

  remove(first: number, last: number): void {
    this.#remove.run(BigInt(first), BigInt(last));
  }

  /** Ids of the next documents that match, from one end of `first..last`. */
  find(query: string, first: number, last: number, descending: boolean): number[] {
    return (descending ? this.#older : this.#newer).all(query, BigInt(first), BigInt(last));
  }
}

/** An FTS5 query that every match of `terms` meets. Empty when the index cannot help. */
export function indexQuery(terms: Term[]): string {
  return terms
    .filter((term) => !term.negated)
    .flatMap(phrasesOf)
    .join(' AND ');
}

function phrase(text: string, open = false): string[] {
  const words = wordsOf(text);
  return words ? [`"${words}"${open ? '*' : ''}`] : [];
}

function phrasesOf(term: Term): string[] {
  const { field, value, quoted } = term;
  if (field === undefined) return !quoted && value.startsWith('*') ? [] : phrase(value, true);
  const comparison = comparisonOf(term);
  const path = fieldPath(field);
  const key = path.findLast((step) => step !== '[]') ?? '';
  if (comparison.type === 'range' || !wordsOf(comparison.text)) return field === 'from' ? [] : phrase(key);

  let { text } = comparison;
  if (comparison.type === 'equal' && comparison.number !== undefined) {
    // 10, 10.0 and 10.00 share only their whole part, and the very large or small have an exponent instead.
    const size = Math.abs(comparison.number);
    const plain = size === 0 || (size >= 1e-4 && size < 1e15);
    if (!plain || !/^-?(0|[1-9]\d*)(\.|$)/.test(text)) return phrase(key);
    text = String(Math.trunc(size));
  }
  const open = comparison.type === 'prefix';
  return path.at(-1) === '[]' ? [...phrase(key), ...phrase(text, open)] : phrase(`${key} ${text}`, open);
}
