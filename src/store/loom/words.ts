import type { Json } from '../../base/json.ts';
import { describeEnding, lineOf } from '../../model/loom/briefs.ts';
import type { Entry } from '../../model/loom/entries.ts';

/** All of an entry that a search should find. */
export function searchableText(entry: Entry): string {
  switch (entry.kind) {
    case 'identity':
      return entry.identity.system ?? '';
    case 'intent':
      return entry.text ?? '';
    case 'utterance': {
      const { text, thinking, calls } = entry.reply;
      return [text, thinking, ...calls.map(({ args }) => argumentText(args))].filter(Boolean).join('\n');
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

/** Parsed first, or the `n` of an escaped line break would cling to the next word. */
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

/** Drops encoded data, and parts the characters of scripts that have no spaces so that any run of them matches. */
export function indexable(text: string): string {
  const words =
    text.length < 200 ? text : text.replace(/[\w+/=-]+/g, (run) => (run.length < 200 ? run : ' '));
  return words.replace(unspaced, ' $& ');
}

/** A gate's name as one token, whatever characters it has. */
export const gateToken = (gate: string): string => Buffer.from(gate).toString('hex');

/** The words and "quoted phrases" of a query. */
export function termsOf(query: string): string[] {
  return [...query.matchAll(/"([^"]*)"?|[^\s"]+/g)].map(([word, phrase]) => phrase ?? word).filter(Boolean);
}

/** Quoted, so that nothing typed is read as FTS syntax. Each term may be the start of a word. */
export function matchExpression(terms: string[], gate?: string): string {
  const parts = terms.map((term) => `text : "${indexable(term).replaceAll('\0', ' ')}" *`);
  if (gate) parts.push(`gates : "${gateToken(gate)}"`);
  return parts.join(' AND ');
}

export function excerptOf(text: string, [term = '']: string[]): string {
  const found = text.toLowerCase().indexOf(term.toLowerCase());
  const before = Math.max(0, found - 20);
  // At the start of a word, where there is one before the term.
  const start = before === 0 ? 0 : before + text.slice(before, found).search(/\s/) + 1;
  return `${start > 0 ? '…' : ''}${lineOf(text.slice(start)).toWellFormed()}`;
}
