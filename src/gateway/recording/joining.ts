// Finds the recorded turn that a call goes on from. The system prompt and the tools are no part of a conversation's
// identity, since programs change both from one call to the next.

import { createHash, hash } from 'node:crypto';
import { textIn } from '../../llm/fields.ts';
import { type LlmMessage, type LlmReply, type LlmRequest, messageOf, objectIn } from '../../llm/index.ts';
import type { History, QuotedTurn } from '../../store/loom/index.ts';

/** How many of the messages before a reply are compared, when a request holds only the end of its conversation. */
const COMPARED = 8;
/** How many of a request's replies are looked up. Its latest may have been written by the program. */
const REPLIES_TRIED = 4;
/** A call id or a text of this length is no other conversation's by chance. */
const UNIQUE_ID = 16;
const UNIQUE_TEXT = 100;
const MARK_LENGTH = 5;

export const shortDigest = (length: number, ...parts: unknown[]): string =>
  hash('sha1', JSON.stringify(parts), 'base64url').slice(0, length);

/** Programs hand a reply back trimmed, reformatted or without its thinking. */
export const comparableText = (text: string) => text.replace(/^\s*<think>.*?<\/think>|\s+/gs, '');
const names = ({ calls = [] }: LlmMessage) => calls.map(({ gate }) => gate);

/** A message of a conversation, with the index in its request that follows it. */
type Said = LlmMessage & { end: number };

/** Leaves out system messages, and joins a reply to the start that the program wrote for it. */
function conversationIn(messages: LlmMessage[]): Said[] {
  const said: Said[] = [];
  for (const [index, message] of messages.entries()) {
    const last = said.at(-1);
    if (message.role === 'assistant' && last?.role === 'assistant') {
      const calls = [...(last.calls ?? []), ...(message.calls ?? [])];
      Object.assign(last, { text: last.text + message.text, calls, end: index + 1 });
    } else if (message.role !== 'system') said.push({ ...message, end: index + 1 });
  }
  return said;
}

/** The keys of the conversation's whole history up to each of `places`. */
function historyKeys(agent: string, said: Said[], places: number[]): Map<number, string> {
  const running = createHash('sha1').update(agent);
  const keys = new Map<number, string>();
  for (const [place, message] of said.entries()) {
    running
      .update(`\0${message.role}\0${names(message)}\0${message.images ?? ''}\0`)
      .update(message.text.trim());
    if (places.includes(place)) keys.set(place, running.copy().digest('base64url').slice(0, 14));
  }
  return keys;
}

function idKey(agent: string, { calls = [] }: LlmMessage): string | undefined {
  const [first] = calls;
  // The reader numbers Gemini's calls after their names.
  const given = first && first.id.length >= UNIQUE_ID && !first.id.startsWith(first.gate);
  return given ? shortDigest(14, agent, 'call', first.id) : undefined;
}

/** The id by which a message stands for a reply that the provider has stored, as the AI SDK sends them. */
export function referenceIn({ native }: LlmMessage): string | undefined {
  const item = native?.items.at(-1);
  return item?.type === 'item_reference' ? textIn(item.id) : undefined;
}

const markOf = (message: LlmMessage) =>
  shortDigest(MARK_LENGTH, message.role, comparableText(message.text), names(message));
const replyKey = (agent: string, reply: LlmMessage) =>
  shortDigest(14, agent, 'reply', comparableText(reply.text), names(reply));
const providerKey = (agent: string, id: string) => shortDigest(14, agent, 'provider', id);

/** Short digests of a turn's circumstances, which choose among the turns that one key finds. */
function marksOf(request: LlmRequest, said: Said[], place: number, traceId: string | undefined) {
  const calls = said[place]?.calls ?? [];
  const mark = (value: unknown) => shortDigest(MARK_LENGTH, value);
  return {
    ids: mark(calls.map(({ id }) => id)),
    args: mark(calls.map(({ args }) => objectIn(args) ?? args)),
    system: mark(request.system),
    trace: mark(traceId),
    first: said[0] ? markOf(said[0]) : mark(null),
    /** The latest first. */
    before: said
      .slice(Math.max(0, place - COMPARED), place)
      .map(markOf)
      .reverse(),
  };
}
type Marks = ReturnType<typeof marksOf>;

const spell = ({ ids, args, system, trace, first, before }: Marks, count = COMPARED) =>
  [ids, args, system, trace, first, ...before.slice(0, count)].join('');

function readMarks(text: string): Marks {
  const [ids = '', args = '', system = '', trace = '', first = '', ...before] = text.match(/.{5}/g) ?? [];
  return { ids, args, system, trace, first, before };
}

/** The rows by which later calls find this turn. */
export function historiesOf(
  agent: string,
  turn: string,
  request: LlmRequest,
  reply: LlmReply,
  traceId?: string,
): History[] {
  const rows = [reply, ...reply.alternatives].flatMap((choice) => {
    const said = conversationIn([...request.messages, messageOf(choice)]);
    const place = said.length - 1;
    const last = said[place] as Said;
    const marks = marksOf(request, said, place, traceId);
    return [
      [historyKeys(agent, said, [place]).get(place), spell(marks, 0)],
      [replyKey(agent, last), spell(marks)],
      [idKey(agent, last), ''],
    ];
  });
  for (const id of request.dialect === 'responses' ? [reply.id, reply.itemId, request.conversationId] : [])
    rows.push([id && providerKey(agent, id), '']);
  // Several turns may share a key, and the time puts the latest first.
  const suffix = `${Date.now().toString(36)}${turn.slice(0, 3)}`;
  return rows.flatMap(([key, fields = '']) => (key ? [{ hash: `${key}:${suffix}`, turn, fields }] : []));
}

/** The turn that a request follows, and the index of its first message that is new since. */
export type PriorTurn = QuotedTurn & { newFrom: number };

/** Tries the provider's ids, then the whole history, then the id of a call, and then the end of the history. */
export async function findPriorTurn(
  lookUp: (key: string) => Promise<QuotedTurn[]>,
  agent: string,
  request: LlmRequest,
  traceId: string | undefined,
): Promise<PriorTurn | undefined> {
  const kept = request.dialect === 'responses' && (request.previousResponseId ?? request.conversationId);
  const [named] = kept ? await lookUp(providerKey(agent, kept)) : [];
  if (named) return { ...named, newFrom: 0 };

  const said = conversationIn(request.messages);
  const places = [...said.keys()].filter((place) => said[place]?.role === 'assistant').slice(-REPLIES_TRIED);
  const keys = historyKeys(agent, said, places);
  for (const place of places.toReversed()) {
    const reply = said[place] as Said;
    const own = marksOf(request, said, place, traceId);
    const referred = referenceIn(reply);
    const byId = referred ? providerKey(agent, referred) : idKey(agent, reply);
    let found = likeliest(await lookUp(keys.get(place) ?? ''), own, () => 0);
    found ??= byId ? likeliest(await lookUp(byId), undefined, () => 0) : undefined;
    if (!found && (place > 0 || places.length === 1)) {
      const quoted = await lookUp(replyKey(agent, reply));
      // A program may shorten the messages before a reply, as one does that adds context only to the latest.
      const unique = quoted.length === 1 && quoted[0]?.open && reply.text.length >= UNIQUE_TEXT;
      found = unique ? quoted[0] : likeliest(quoted, own, (marks) => agreement(own, marks));
    }
    if (found) return { ...found, newFrom: reply.end };
  }
  return undefined;
}

/** 1 when the request's messages before the reply end that turn's; 0 when its first message is pinned before them. */
function agreement(own: Marks, marks: Marks): number | undefined {
  const differs = own.before.findIndex((mark, n) => mark !== marks.before[n]);
  if (differs === -1) return 1;
  return differs === own.before.length - 1 && own.before[differs] === marks.first ? 0 : undefined;
}

/** `turns` has the latest first, which wins a tie. `fit` rules a turn out by giving undefined. */
function likeliest(turns: QuotedTurn[], own: Marks | undefined, fit: (marks: Marks) => number | undefined) {
  const scored = turns.flatMap((turn) => {
    const marks = readMarks(turn.fields);
    const fits = fit(marks);
    if (fits === undefined || (own && own.ids !== marks.ids && own.args !== marks.args)) return [];
    const same = (name: 'ids' | 'args' | 'system' | 'trace') => Number(own?.[name] === marks[name]);
    const evidence = [same('ids'), same('args'), fits, same('system'), Number(turn.open), same('trace')];
    return [{ turn, score: evidence.reduce((sum, bit) => 2 * sum + bit) }];
  });
  return scored.sort((a, b) => b.score - a.score)[0]?.turn;
}
