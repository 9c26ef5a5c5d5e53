import { isDeepStrictEqual } from 'node:util';
import { ConclaveError } from '../../base/errors.ts';
import type { Json } from '../../base/json.ts';
import type { Identity } from '../../model/engine/cantrip.ts';
import type { Entry, GateRecord, IdentityEntry, LoomStore } from '../../model/loom/entries.ts';
import type { Blueprint } from '../config/blueprint.ts';
import { checkIdentity } from '../config/identity.ts';
import { composeWards } from '../config/wards.ts';
import { configError } from '../errors.ts';
import { nameOf } from '../gates/gate.ts';
import { noSuchTurn, pathThrough } from '../loom/loom.ts';
import type { NewEntry } from '../loom/thread-writer.ts';
import type { MediumSession } from '../mediums/medium.ts';
import { openMedium } from '../mediums/open.ts';
import type { LlmSource } from '../providers/llm.ts';
import { masked } from '../secrets.ts';
import { LiveEntity } from './entity.ts';
import type { EntityOptions } from './entity-options.ts';

export interface ForkOptions {
  llm?: LlmSource;
  /** Another system prompt. */
  system?: string;
  effort?: Identity['effort'];
  extra?: Identity['extra'];
  /** Other values for the gates of that turn, by the id of their record, or by a gate's name for its last call. */
  results?: Record<string, Json>;
}

/** Rebuilds an entity from the loom, with its history and its sandbox's variables. */
export async function resume(blueprint: Blueprint, id: string): Promise<LiveEntity> {
  const path = await pathOfEntity(blueprint.store, id);
  const adapted = adapt(blueprint, identityOf(path));
  return restoreEntity(adapted, path, async (medium) => {
    await medium.restore(ownPart(path));
    return { id };
  });
}

/** A new entity that shares `path`, which ends with a turn's observation or just before an intent. */
export async function fork(blueprint: Blueprint, path: Entry[], options: ForkOptions): Promise<LiveEntity> {
  const { llm, results = {}, ...changes } = options;
  const adapted = adapt(blueprint, identityOf(path));
  const given = Object.entries(changes).filter(([, value]) => value !== undefined);
  const identity = checkIdentity({ ...adapted.identity, ...Object.fromEntries(given) });
  const own = ownPart(path);
  return restoreEntity({ ...adapted, identity, llm: llm ?? adapted.llm }, path, async (medium) => {
    const origin = forkOrigin(adapted, path);
    if (Object.keys(results).length > 0) return { origin, amendment: await amend(medium, own, results) };
    await medium.restore(own);
    return { origin };
  });
}

/**
 * The entity that carries the conversation `id` on. An entity keeps its identity, so once the cantrip's has been
 * edited, the conversation goes on in a fork that has the new one: `id-2`, then `id-3`, and so on.
 */
export async function resumeConversation(blueprint: Blueprint, id: string): Promise<LiveEntity> {
  const { store, identity } = blueprint;
  const idOf = (index: number) => (index === 0 ? id : `${id}-${index + 1}`);
  const count = await firstMissing(
    async (index) => (await store.list({ entityId: idOf(index), limit: 1 })).length > 0,
  );
  if (count === 0) return new LiveEntity(blueprint, { id });

  const path = await pathOfEntity(store, idOf(count - 1));
  const stored = identityOf(path);
  const asStored = (value: Identity): unknown => JSON.parse(JSON.stringify(masked(value)));
  const isEdited = !isDeepStrictEqual(asStored(stored.identity), asStored(identity));
  return restoreEntity({ ...adapt(blueprint, stored), identity }, path, async (medium) => {
    await medium.restore(ownPart(path));
    return isEdited ? { id: idOf(count), origin: forkOrigin(blueprint, path) } : { id: idOf(count - 1) };
  });
}

/**
 * The first index that does not exist, where all before it do and none after. It doubles and then bisects, since a
 * prompt that holds the time has been edited at every start of its agent.
 */
async function firstMissing(exists: (index: number) => Promise<boolean>): Promise<number> {
  let [low, high] = [0, 0];
  while (await exists(high)) [low, high] = [high + 1, 2 * high + 1];
  while (low < high) {
    const middle = Math.floor((low + high) / 2);
    if (await exists(middle)) low = middle + 1;
    else high = middle;
  }
  return low;
}

function forkOrigin({ circle }: Blueprint, path: Entry[]): IdentityEntry['origin'] {
  const turnId = path.findLast((entry) => entry.kind === 'utterance')?.id ?? null;
  return { type: 'fork', turnId, strategy: circle.medium === 'conversation' ? 'none' : 'replay' };
}

/** What a fork from that turn, intent or ending shares with the original. A new intent replaces an old one. */
export async function sharedPath(store: LoomStore, from: string, newIntent = false): Promise<Entry[]> {
  const path = await pathThrough(store, from);
  const last = path.at(-1);
  const dropped = last?.kind === 'end' ? last.id !== from : last?.kind === 'intent' && newIntent;
  return dropped ? path.slice(0, -1) : path;
}

export async function pathOfEntity(store: LoomStore, id: string): Promise<Entry[]> {
  const last = (await store.list({ entityId: id })).at(-1);
  if (last) return store.path(last.id);
  throw new ConclaveError('no_such_entity', `The loom has no entity "${id}".`, {
    hint: 'Check the id, and that this is the loom that recorded it.',
    domain: 'store',
    retry: 'no',
  });
}

export function identityOf(path: readonly Entry[]): IdentityEntry {
  const self = path.findLast((entry) => entry.kind === 'identity');
  if (!self) throw noSuchTurn(path.at(-1)?.id ?? '');
  return self;
}

async function restoreEntity(
  blueprint: Blueprint,
  path: Entry[],
  restore: (medium: MediumSession) => Promise<EntityOptions>,
) {
  const { depth, context } = identityOf(path);
  const medium = await openMedium(blueprint.circle, context);
  try {
    return new LiveEntity(blueprint, { ...(await restore(medium)), path, medium, depth, context });
  } catch (error) {
    await medium.close();
    throw error;
  }
}

/** The entries of the path's last entity. A child's path begins with its parent's entries, which ran in another sandbox. */
function ownPart(path: Entry[]): Entry[] {
  return path.slice(path.findLastIndex((entry) => entry.kind === 'identity' && entry.origin.type !== 'fork'));
}

/** Fits a blueprint to a stored thread, which keeps its identity. Gates and wards are the blueprint's, and a child keeps the narrower circle that it had. */
function adapt(blueprint: Blueprint, { identity, medium, depth, gates, wards }: IdentityEntry): Blueprint {
  const { circle, children } = blueprint;
  if (depth === 0 ? medium !== circle.medium : medium === 'browser' && !circle.browser) {
    const message = `This thread ran in the ${medium} medium, and the cantrip now has ${circle.medium}.`;
    throw configError('medium_changed', message, 'Change the medium back, or start a new thread.');
  }
  if (depth === 0) return { ...blueprint, identity };
  const available = [...circle.gates, ...children.grantable];
  const kept = gates.flatMap((name) => available.find((gate) => nameOf(gate) === name) ?? []);
  return {
    ...blueprint,
    identity,
    llm: children.llm ?? blueprint.llm,
    circle: { ...circle, medium, gates: kept, wards: composeWards(circle.wards, wards) },
  };
}

async function amend(medium: MediumSession, path: Entry[], results: Record<string, Json>): Promise<NewEntry> {
  const [utterance, observed] = path.slice(-2);
  const whole = utterance?.kind === 'utterance' && observed?.kind === 'observation';
  const calls = whole ? observed.gates : [];
  const callOf = (key: string) =>
    calls.find(({ id }) => id === key) ?? calls.findLast(({ gate }) => gate === key);
  const stray = Object.keys(results).find((key) => !callOf(key));
  if (!whole || stray !== undefined) {
    const names = calls.map(({ id, gate }) => `${id} (${gate})`).join(', ');
    const hint = names ? `Its calls are ${names}.` : 'Fork from a turn that called a gate.';
    throw configError('no_such_call', `That turn has no gate call "${stray}".`, hint);
  }
  const values = new Map(Object.entries(results).map(([key, value]) => [callOf(key), value]));
  const records = calls.map((record): GateRecord => {
    if (!values.has(record)) return record;
    const { id, gate, args, at, durationMs, ephemeral } = record;
    return { id, gate, args, at, durationMs, ephemeral, value: values.get(record) };
  });
  await medium.restore(path.slice(0, -2));
  const amended = await medium.amend(utterance.reply.calls, observed, records);
  return { kind: 'amendment', turnId: utterance.id, durationMs: observed.durationMs, ...amended };
}
