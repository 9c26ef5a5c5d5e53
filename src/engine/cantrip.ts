import type { Json } from '../base/json.ts';
import type { Identity } from '../model/engine/cantrip.ts';
import { type Blueprint, blueprintOf, type CantripConfig } from './config/blueprint.ts';
import { LiveEntity } from './entity/entity.ts';
import { type ForkOptions, fork, resume, sharedPath } from './entity/restore.ts';
import { loadState } from './entity/saved.ts';
import { linkedHost } from './host/host.ts';
import { register } from './host/requests.ts';
import { type Loom, loomOn } from './loom/loom.ts';
import { refuseStrayKeys } from './options.ts';
import type { Entity, Run, SendOptions } from './run/types.ts';

/** A model, an identity and a circle. It is a value: every cast makes an entity of its own. */
export interface Cantrip {
  readonly identity: Readonly<Identity>;
  readonly loom: Loom;
  /** Summons an entity, sends it one intent, and closes it. */
  cast<T = Json>(intent: string, options?: SendOptions<T>): Run<T>;
  /** An entity that lasts until it is closed. */
  summon(id?: string): Entity;
  /** An earlier entity, from the loom or from `<root>/<id>/state.json`. No gate runs again. */
  resume(id: string, options?: { root?: string }): Promise<Entity>;
  /** A new entity that shares everything up to and with that turn. No gate runs again. */
  fork(turnId: string, options?: ForkOptions): Promise<Entity>;
}

/**
 * Checks a configuration, and throws a `ConclaveError` that says what is wrong with it.
 *
 * @example
 * const assistant = cantrip({ llm: configuredLlm(), circle: { gates: ['done'], wards: { maxTurns: 10 } } });
 * console.log(await assistant.cast('Name a prime above 100.').answer());
 */
export function cantrip(config: CantripConfig): Cantrip {
  const blueprint = blueprintOf(config, linkedHost());
  register(blueprint);
  return cantripOf(blueprint);
}

/** @internal What each cantrip was made from, for the adapters that need more than its public methods. */
export const blueprints = new WeakMap<Cantrip, Blueprint>();

export function cantripOf(blueprint: Blueprint): Cantrip {
  const { identity, store } = blueprint;
  const made = Object.freeze<Cantrip>({
    identity,
    loom: loomOn(store),
    cast: (intent, options) => new LiveEntity(blueprint, { once: true }).send(intent, options),
    summon: (id) => new LiveEntity(blueprint, { id }),
    async resume(id, options = {}) {
      refuseStrayKeys('resume()', options, ['root']);
      if (options.root !== undefined) await loadState(store, options.root, id);
      return resume(blueprint, id);
    },
    async fork(turnId, options = {}) {
      refuseStrayKeys('fork()', options, ['llm', 'system', 'effort', 'extra', 'results']);
      return fork(blueprint, await sharedPath(store, turnId), options);
    },
  });
  blueprints.set(made, blueprint);
  return made;
}
