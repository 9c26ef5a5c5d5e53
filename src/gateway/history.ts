import { createHash } from 'node:crypto';
import type { Json } from '../base/json.ts';
import type { Said } from './dialect.ts';

export const hashOf = (...parts: unknown[]): string =>
  createHash('sha256').update(JSON.stringify(parts)).digest('base64url').slice(0, 22);

/**
 * Names a turn by the exact items that it was sent and the gist of its reply. Only the gist: agents hand a
 * reply back with fields added or dropped, text trimmed, and arguments written out again.
 */
export function turnHash(sent: string, reply: Pick<Said, 'text' | 'calls'>[]): string {
  const text = reply.map((part) => part.text).join('');
  return hashOf(
    sent,
    text.trim(),
    reply.flatMap(({ calls = [] }) => calls.map(({ id, gate }) => [id, gate])),
  );
}

/** A reply within a history: the items from `start` up to `end`. */
export interface EarlierReply {
  hash: string;
  start: number;
  end: number;
}

/** Each reply in a history, and the hash of the whole. */
export function readHistory(agent: string, items: Json[], said: Said[]) {
  const replies: EarlierReply[] = [];
  let hash = hashOf(agent);
  for (const [start, item] of items.entries()) {
    if (said[start]?.role === 'assistant' && said[start - 1]?.role !== 'assistant') {
      let end = start;
      while (said[end]?.role === 'assistant') end++;
      replies.push({ hash: turnHash(hash, said.slice(start, end)), start, end });
    }
    hash = hashOf(hash, item);
  }
  return { replies, hash };
}
