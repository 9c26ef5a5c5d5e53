import type { Json } from '../base/json.ts';
import type { GateRecord, IdentityEntry, UtteranceEntry } from '../model/loom/entries.ts';
import { Chain } from './chain.ts';
import { type Dialect, type Said, textIn, toolsIn } from './dialect.ts';
import { hashOf, readHistory } from './history.ts';
import type { GatewayLoom } from './options.ts';
import type { StoredRequest } from './stored-request.ts';

export interface ProxiedCall {
  agent: string;
  dialect: Dialect;
  body: Record<string, Json>;
}

/** Where a call belongs in the loom, with the entries that lead up to its turn still to be stored. */
export interface Placement {
  chain: Chain;
  previous?: UtteranceEntry;
  request: StoredRequest;
  hashes: { sent: string; fields: string };
}

export const responseHash = (agent: string, id: unknown): string => hashOf(agent, 'response', id);

/** Joins a call to the longest recorded history that it extends; as a fork, when another call already has. */
export async function place({ store: { loom } }: GatewayLoom, call: ProxiedCall): Promise<Placement> {
  const { agent, dialect, body } = call;
  const { [dialect.list]: listed, ...others } = body;
  const [items, fields] = Array.isArray(listed) ? [listed, others] : [[], body];
  const said = items.map(dialect.read);
  const { replies, hash } = readHistory(agent, items, said);
  if (typeof listed === 'string') said.push({ role: 'user', text: listed });
  if (body.previous_response_id)
    replies.unshift({ hash: responseHash(agent, body.previous_response_id), start: 0, end: 0 });

  const known = new Map(
    (await loom.histories(replies.map((reply) => reply.hash))).map((row) => [row.hash, row]),
  );
  const joined = replies.findLast((reply) => known.has(reply.hash));
  const history = joined && known.get(joined.hash);
  const hashes = { sent: typeof listed === 'string' ? hashOf(hash, listed) : hash, fields: hashOf(fields) };
  const shared = joined?.start ?? 0;
  const request = {
    list: dialect.list,
    shared,
    added: items.slice(shared),
    fields: history?.fields === hashes.fields ? undefined : fields,
  };

  const news = said.slice(joined?.end ?? 0);
  const presentation = request.fields && { tools: toolsIn(body), toolChoice: 'auto' as const };
  const [previous] = history ? await loom.get([history.turn]) : [];
  if (previous?.kind !== 'utterance') {
    const chain = new Chain(null);
    const whole = said.filter(({ role }) => role !== 'system').length === 1;
    chain.add(identityOf(call, said, { type: 'root' }, whole));
    chain.add({ kind: 'intent', text: intentOf(news.filter(({ role }) => role !== 'system')), presentation });
    return { chain, request, hashes };
  }

  const hadCalls = previous.reply.calls.length > 0;
  // A turn that called nothing was stored with its observation and its end.
  const closing = hadCalls ? 0 : 2;
  const following = await loom.list({ entityId: previous.entityId, after: previous.id, limit: closing + 1 });
  const taken = following.length > closing;
  const anchor = (hadCalls ? following[0] : following[1]) ?? previous;
  const chain = new Chain(anchor.id, taken ? undefined : previous.entityId);
  if (taken) {
    const [source] = await loom.list({ entityId: previous.entityId, limit: 1 });
    const whole = source?.kind === 'identity' && source.spec !== undefined;
    chain.add(identityOf(call, said, { type: 'fork', turnId: previous.id, strategy: 'none' }, whole));
  }
  if (hadCalls) {
    const at = previous.at + previous.durationMs;
    const durationMs = Math.max(0, Date.now() - at);
    const gates = previous.reply.calls.flatMap((made): GateRecord[] => {
      const result = news.find(({ callId }) => callId === made.id);
      return result ? [{ ...made, value: result.text, at, durationMs }] : [];
    });
    chain.add({ kind: taken ? 'amendment' : 'observation', at, turnId: previous.id, gates, durationMs });
  }
  const text = intentOf(news.filter(({ role }) => role !== 'tool'));
  if (text !== undefined || taken || !hadCalls) chain.add({ kind: 'intent', text, presentation });
  return { chain, previous, request, hashes };
}

/** `whole` says that the loom holds all of the history, and not a part that the agent made up or kept itself. */
function identityOf(
  { agent, body }: ProxiedCall,
  said: Said[],
  origin: IdentityEntry['origin'],
  whole: boolean,
) {
  const systems = said.filter(({ role }) => role === 'system').map(({ text }) => text);
  const system = [textIn(body.instructions), ...systems].filter(Boolean).join('\n\n') || undefined;
  const temperature =
    typeof body.temperature === 'number' && body.temperature >= 0 ? body.temperature : undefined;
  const gates = toolsIn(body).map(({ name }) => name);
  const identity = { system, temperature };
  // With that and no tools, the engine can go on from here by itself.
  const spec =
    whole && gates.length === 0
      ? { model: { model: textIn(body.model) }, identity, gates: [], wards: { maxTurns: 10 } }
      : undefined;
  return {
    kind: 'identity',
    origin,
    depth: 0,
    agent,
    spec,
    identity,
    medium: 'conversation',
    gates,
    wards: {},
  } as const;
}

function intentOf(said: Said[]): string | undefined {
  const [only, second] = said;
  if (!second && only?.role !== 'assistant') return only?.text;
  return said.map(({ role, text }) => `**${role}:** ${text}`).join('\n\n');
}
