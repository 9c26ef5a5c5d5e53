import { configError } from '../errors.ts';
import type { Entity, Run } from '../run/types.ts';

/** The most entities kept open, since each may hold a sandbox. One that is closed to make room is resumed from the loom when next needed. */
const MAX_OPEN = 64;

/** The entities and runs that a server holds for its clients. */
export class EntityPool {
  /** The least recently used first. */
  readonly #entities = new Map<string, Promise<Entity>>();
  readonly #runs = new Map<string, Run<unknown>>();

  add(entity: Entity): Entity {
    this.#hold(entity.id, Promise.resolve(entity));
    return entity;
  }

  /** Two requests at once get the same entity, so that its thread cannot be written from two places. */
  async find(id: string, resume: () => Promise<Entity>): Promise<Entity> {
    const entity = this.#entities.get(id) ?? resume();
    this.#hold(id, entity);
    try {
      return await entity;
    } catch (error) {
      this.#entities.delete(id);
      throw error;
    }
  }

  track<T>(run: Run<T>): Run<T> {
    this.#runs.set(run.entityId, run);
    void run.result.then(() => this.#runs.get(run.entityId) === run && this.#runs.delete(run.entityId));
    return run;
  }

  runOf(id: string): Run<unknown> {
    const run = this.#runs.get(id);
    if (run) return run;
    throw configError('not_running', `The entity "${id}" is not running.`, 'Its run may have just ended.');
  }

  async dismiss(id: string): Promise<void> {
    await this.#runs.get(id)?.cancel();
    const entity = this.#entities.get(id);
    this.#entities.delete(id);
    await (await entity?.catch(() => undefined))?.close();
  }

  async close(): Promise<void> {
    await Promise.all([...this.#runs.keys(), ...this.#entities.keys()].map((id) => this.dismiss(id)));
  }

  #hold(id: string, entity: Promise<Entity>): void {
    this.#entities.delete(id);
    const idle =
      this.#entities.size >= MAX_OPEN && this.#entities.keys().find((other) => !this.#runs.has(other));
    if (idle) void this.dismiss(idle);
    this.#entities.set(id, entity);
  }
}
