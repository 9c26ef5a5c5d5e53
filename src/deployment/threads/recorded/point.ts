// Reads from the loom where a fork of a recorded turn branches off, and what its first request is.

import { ConclaveError } from '../../../base/errors.ts';
import type { Json } from '../../../base/json.ts';
import {
  callKey,
  type KeyedMessage,
  keyMessages,
  lastUserMessage,
  resultFor,
} from '../../../gateway/forks/edit.ts';
import { type WholeCall, wholeCalls } from '../../../gateway/forks/history.ts';
import { asText } from '../../../llm/fields.ts';
import type { LlmMessage, LlmRequest } from '../../../llm/index.ts';
import type { Call, Entry, ForkChange, IdentityEntry } from '../../../model/loom/entries.ts';
import type { Forking } from '../../../model/loom/forks.ts';
import { unknownTurn } from '../../loom/journal.ts';
import type { OpenLoom } from '../../loom/loom.ts';
import { RecordedResults } from './results.ts';

/** A recorded turn, with the conversation that it is part of. */
export interface RecordedTurn {
  agent: string;
  threadId: string;
  identity: IdentityEntry;
  /** From the root to the last entry of the turn's entity. */
  entries: Entry[];
  calls: WholeCall[];
  own: WholeCall;
  /** Whether it was named by the intent that it answers. */
  isIntent: boolean;
  /** Whether it is the last turn of a fork that asks again, and has calls with no results. */
  isWaiting: boolean;
  /** For a turn of a fork, the call that the fork changed. */
  origin?: WholeCall;
  results: RecordedResults;
}

export const cannotFork = (message: string, hint: string): ConclaveError =>
  new ConclaveError('cannot_run', message, { hint });

/** Whether the entry belongs to an entity whose turns the gateway recorded. */
export async function isRecorded({ store }: OpenLoom, id: string): Promise<boolean> {
  const [entry] = await store.loom.get([id]);
  const [identity] = entry ? await store.loom.list({ entityId: entry.entityId, limit: 1 }) : [];
  return identity?.kind === 'identity' && identity.recorded === true;
}

async function entriesAround({ store }: OpenLoom, id: string): Promise<Entry[]> {
  const path = await store.loom.path(id);
  const last = path.at(-1);
  if (!last) throw unknownTurn(id);
  return [...path, ...(await store.loom.list({ entityId: last.entityId, after: id }))];
}

/** With `unmasked`, the stored secrets that its texts held are put back, unless it has been with several hosts. */
export async function readRecordedTurn(loom: OpenLoom, id: string, unmasked = false): Promise<RecordedTurn> {
  const { id: threadId, agent } = await loom.journal.threadOf(id);
  let entries = await entriesAround(loom, id);
  let calls = [...wholeCalls(entries)];
  if (unmasked && new Set(calls.map(({ call }) => call.route.address)).size === 1) {
    entries = await loom.journal.unmask(entries, agent);
    calls = [...wholeCalls(entries)];
  }
  const place = entries.findIndex((entry) => entry.id === id);
  const isIntent = ['intent', 'identity'].includes(entries[place]?.kind ?? '');
  const candidates = isIntent ? entries.slice(place) : entries.slice(0, place + 1).reverse();
  const turn = candidates.find(({ kind }) => kind === 'utterance');
  const own = calls.find((each) => each.turn === turn);
  const identity = entries.findLast((entry) => entry.kind === 'identity');
  if (!own || !identity)
    throw cannotFork('No request was recorded here.', 'Fork from a turn that shows what the model was sent.');
  if (own.turn.details?.reported === 'partial')
    throw cannotFork(
      "This turn's span left out its messages, so there is no request to send again.",
      "Have the program's instrumentor capture the content of messages.",
    );

  // The results that a fork replaced are only in the conversations that it branched from.
  const changes = entries.flatMap((entry) => (entry.kind === 'identity' && entry.change) || []);
  const originals = await Promise.all(
    changes.map(({ turnId }) => entriesAround(loom, turnId).catch(() => [])),
  );
  const results = new RecordedResults([...originals, entries]);
  const origin = [...wholeCalls(originals.at(-1) ?? [])].find(
    ({ turn }) => turn.id === identity.change?.turnId,
  );
  const isWaiting = identity.change?.way === 'again' && entries.at(-1) === own.turn;
  return { agent, threadId, identity, entries, calls, own, isIntent, isWaiting, origin, results };
}

export interface ForkPoint {
  /** The call whose prompt, tools and address the fork starts with. */
  base: WholeCall;
  /** Whether the fork asks that call's question again, and does not go on after its reply. */
  isSameCall: boolean;
  path: Entry[];
  /** The fork's first request, before any change. */
  request: LlmRequest;
  /** A new message from the user, or a rewording of their last. */
  said?: string;
  message?: string;
  /** Other results, by the keys of their messages. */
  results: Map<string, string>;
  /** Results for tools that have not been called yet, by the tool's name. */
  laterResults: Map<string, string>;
  changed: Pick<ForkChange, 'message' | 'results'>;
}

const isNamed = (name: string) => (call: Call | undefined) => call?.id === name || call?.gate === name;

/**
 * A fork asks its turn again. It goes on after that turn when it is given a new intent, or a result for one of
 * the turn's own calls.
 */
export function forkPoint(recorded: RecordedTurn, forking: Forking): ForkPoint {
  const { own, calls, entries, isIntent } = recorded;
  const intent = isIntent ? undefined : forking.intent;
  const message = forking.message ?? (isIntent ? forking.intent : undefined);
  const given = Object.entries(forking.results ?? {});
  const ownCalls = own.reply.calls ?? [];
  const goesOn = intent !== undefined || given.some(([name]) => ownCalls.some(isNamed(name)));
  const next = goesOn && intent === undefined ? calls[calls.indexOf(own) + 1] : undefined;
  const isAnswered = ({ request }: WholeCall) =>
    ownCalls.every((call) =>
      keyMessages(request.messages).some((each) => each.call && callKey(each.call) === callKey(call)),
    );
  const base = next && isAnswered(next) ? next : own;
  const isSameCall = !goesOn || base !== own;

  const request = isSameCall ? base.request : requestAfter(recorded, given, intent);
  const keyed = keyMessages(request.messages);
  const point = { results: new Map<string, string>(), laterResults: new Map<string, string>() };
  const results: NonNullable<ForkChange['results']> = [];
  for (const [name, value] of given) {
    const to = asText(value ?? 'null');
    const found = findResult(keyed, name, ownCalls);
    if (found?.call) {
      const { id, gate, args } = found.call;
      point.results.set(found.key, to);
      results.push({ id, gate, args, from: found.message.text, to });
    } else if (!forking.rerun && request.tools.some((tool) => tool.name === name))
      point.laterResults.set(name, to);
    else throw noSuchCall(name, [...keyed.flatMap(({ call }) => call ?? []), ...ownCalls]);
  }

  const from = lastUserMessage(request)?.message.text;
  if (message !== undefined && (from === undefined || intent !== undefined))
    throw new ConclaveError(
      'bad_option',
      from === undefined
        ? 'That turn was sent no message from a user.'
        : 'Give either a new intent or another message.',
    );
  const place = entries.indexOf(base.turn);
  const isObserved = entries[place + 1]?.kind === 'observation';
  const replacesIntent = message !== undefined && entries[place - 1]?.kind === 'intent';
  const shared = isSameCall ? place - Number(replacesIntent) : place + 1 + Number(isObserved);
  const reworded = from !== undefined && message !== undefined && message !== from;
  return {
    ...point,
    base,
    isSameCall,
    request,
    message,
    path: entries.slice(0, shared),
    said: intent ?? message,
    changed: {
      message: reworded ? { from, to: message } : undefined,
      results: results.length > 0 ? results : undefined,
    },
  };
}

/** The turn's own call wins over an earlier one, since Gemini's calls are numbered anew in each reply. */
function findResult(keyed: KeyedMessage[], name: string, ownCalls: Call[]): KeyedMessage | undefined {
  const own = ownCalls.find(isNamed(name));
  if (!own) return keyed.findLast(({ call }) => isNamed(name)(call));
  const same = keyed.filter(({ call }) => call && callKey(call) === callKey(own));
  return same.findLast(({ call }) => call?.id === own.id) ?? same.at(-1);
}

function requestAfter(
  { own, results }: RecordedTurn,
  given: [string, Json][],
  intent: string | undefined,
): LlmRequest {
  const messages: LlmMessage[] = [...own.request.messages];
  if (own.turn.reply.stop !== 'aborted') messages.push(own.reply);
  for (const call of own.reply.calls ?? []) {
    const result = results.find(call, messages)?.result;
    if (!result && !given.some(([name]) => isNamed(name)(call))) {
      throw new ConclaveError('result_needed', `No result was recorded for ${callKey(call)}.`, {
        hint: `Give one for the call ${call.id}.`,
      });
    }
    messages.push(result ?? resultFor(call, ''));
  }
  if (intent !== undefined) messages.push({ role: 'user', text: intent });
  return { ...own.request, messages };
}

function noSuchCall(name: string, calls: Call[]): ConclaveError {
  const known = new Set(calls.slice(-10).map(({ id, gate }) => `${id} (${gate})`));
  return new ConclaveError('no_such_call', `That turn has no tool call "${name}".`, {
    hint: known.size > 0 ? `Its calls are ${[...known].join(', ')}.` : 'Fork from a turn that called a tool.',
  });
}
