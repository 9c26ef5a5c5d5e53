import { isRecord, type Json } from '../../base/json.ts';
import { describeEnding, oneLineStart } from '../../model/loom/briefs.ts';
import type { Entry } from '../../model/loom/entries.ts';
import { spellingsOf } from '../../model/messages/filter.ts';

/** All of an entry that a search should find. */
export function searchableText(entry: Entry): string {
  switch (entry.kind) {
    case 'identity':
      return entry.identity.system ?? '';
    case 'intent':
      return entry.text ?? '';
    case 'utterance': {
      const { text, thinking, calls } = entry.reply;
      // A recorded turn's request holds the words that are new in its system prompt.
      const prompt = entry.details?.newSystem && isRecord(entry.request) ? [entry.request.texts].flat(3) : [];
      const newWords = prompt.filter((piece) => typeof piece === 'string' && !piece.startsWith('data:'));
      return [text, thinking, ...calls.map(({ args }) => argumentText(args)), ...newWords]
        .filter(Boolean)
        .join('\n');
    }
    case 'observation':
    case 'amendment':
      return [
        // What `done` returns is in the call before it.
        ...entry.gates.map(
          ({ gate, value, error }) => error?.message ?? (gate === 'done' ? '' : leaves(value)),
        ),
        ...(entry.outputs ?? []).map(({ text }) => text),
      ].join('\n');
    case 'fold':
      return entry.summary;
    case 'end':
      return entry.ending.status === 'failed' ? describeEnding(entry.ending) : '';
  }
}

/** The arguments are parsed first, or the `n` of an escaped line break would be joined to the next word. */
function argumentText(args: string): string {
  try {
    return leaves(JSON.parse(args));
  } catch {
    return args;
  }
}

function leaves(value: Json | undefined): string {
  if (typeof value !== 'object' || value === null) return String(value ?? '');
  return Object.values(value).map(leaves).join(' ');
}

const unspaced = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]/gu;

/** Drops encoded data, and separates the characters of scripts that have no spaces, so that any run of them matches. */
export function indexable(text: string): string {
  const words =
    text.length < 200 ? text : text.replace(/[\w+/=-]+/g, (run) => (run.length < 200 ? run : ' '));
  return words.replace(unspaced, ' $& ');
}

/** A gate's name as one token, whatever characters it has. */
export const gateToken = (gate: string): string => Buffer.from(gate).toString('hex');

/** A query's terms, by how each is looked for. */
export interface Terms {
  /** Words and "quoted phrases", which the index finds. */
  words: string[];
  /** What the index leaves out, such as signs, encoded data and the keys of JSON. These are found by reading. */
  literals: string[];
}

export function termsOf(query: string): Terms {
  const terms: Terms = { words: [], literals: [] };
  for (const { 0: source, 1: phrase, index } of query.matchAll(/"([^"]*)"?|[^\s"]+/g)) {
    const term = phrase ?? source;
    const isKey = phrase !== undefined && query[index + source.length] === ':';
    if (term.trim()) terms[!isKey && /[\p{L}\p{N}]/u.test(indexable(term)) ? 'words' : 'literals'].push(term);
  }
  return terms;
}

/** Whether the entry's text, or the JSON of its calls and results, holds each of the literals. */
export function holdsAll(entry: Entry, literals: string[]): boolean {
  const json =
    entry.kind === 'utterance'
      ? entry.reply.calls.map(({ args }) => args)
      : entry.kind === 'observation' || entry.kind === 'amendment'
        ? entry.gates.map(({ value }) => (typeof value === 'object' ? JSON.stringify(value) : ''))
        : [];
  const text = [searchableText(entry), ...json].join('\n').toLowerCase();
  return literals.every((literal) => text.includes(literal.toLowerCase()));
}

/** Each term is quoted, so that nothing typed is read as FTS syntax. A word also matches as a prefix. */
export function matchExpression(words: string[], gate?: string): string {
  // Text copied from JSON has escapes where the stored text has line breaks and accents.
  const phrases = (word: string) =>
    spellingsOf(word).map((text) => `"${indexable(text).replace(/[\0"]/g, ' ')}" *`);
  const parts = words.map((word) => `text : (${phrases(word).join(' OR ')})`);
  if (gate) parts.push(`gates : "${gateToken(gate)}"`);
  return parts.join(' AND ');
}

export function excerptOf(text: string, [term = '']: string[]): string {
  const found = text.toLowerCase().indexOf(term.toLowerCase());
  const before = Math.max(0, found - 20);
  // The excerpt begins at the start of a word, where there is one before the term.
  const start = before === 0 ? 0 : before + text.slice(before, found).search(/\s/) + 1;
  return `${start > 0 ? '…' : ''}${oneLineStart(text.slice(start)).toWellFormed()}`;
}
