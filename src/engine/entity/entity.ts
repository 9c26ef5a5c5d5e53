import { z } from 'zod';
import type { Json } from '../../base/json.ts';
import { interrupted } from '../../model/loom/context.ts';
import type { IdentityEntry, IntentEntry } from '../../model/loom/entries.ts';
import type { Blueprint } from '../config/blueprint.ts';
import { configError } from '../errors.ts';
import { nameOf } from '../gates/gate.ts';
import { running } from '../host/host.ts';
import { newId } from '../ids.ts';
import { type NewEntry, ThreadWriter } from '../loom/thread-writer.ts';
import type { MediumSession } from '../mediums/medium.ts';
import { openMedium } from '../mediums/open.ts';
import { refuseStrayKeys } from '../options.ts';
import { ActiveRun, type RunOwner } from '../run/active-run.ts';
import type { Entity, SendOptions } from '../run/types.ts';
import { delegationGatesOf } from './children.ts';
import type { EntityOptions } from './entity-options.ts';
import { checkEntityId, writeState } from './saved.ts';

export class LiveEntity implements Entity {
  readonly id: string;

  readonly #blueprint: Blueprint;
  readonly #options: EntityOptions;
  readonly #thread: ThreadWriter;
  #medium: MediumSession | undefined;
  #run: ActiveRun<unknown> | undefined;
  /** The output schema of the latest intent, which holds for as long as that intent does. */
  #output: z.ZodType | undefined;
  #closed = false;

  constructor(blueprint: Blueprint, options: EntityOptions = {}) {
    const { id, path = [], parent, medium } = options;
    this.id = id === undefined ? newId() : checkEntityId(id);
    this.#blueprint = blueprint;
    this.#options = options;
    this.#medium = medium;
    this.#thread = new ThreadWriter(blueprint.store, this.id, path);
    if (parent) Object.assign(this.#thread, { head: parent.turnId, lastTurnId: parent.turnId });
    const schema = path.findLast((entry): entry is IntentEntry => entry.kind === 'intent')?.output;
    if (schema) this.#output = z.fromJSONSchema(schema as z.core.JSONSchema.JSONSchema);
  }

  get usage() {
    return this.#thread.usage;
  }

  send<T = Json>(intent: string, options: SendOptions<T> = {}): ActiveRun<T> {
    if (typeof intent !== 'string' || !intent.trim()) throw intentRequired();
    return this.#start(intent, options);
  }

  proceed<T = Json>(options: SendOptions<T> = {}): ActiveRun<T> {
    const last = this.#thread.context.query().messages.at(-1);
    if (!last || last.role === 'system') throw intentRequired();
    const output = options.output ?? (this.#output as z.ZodType<T> | undefined);
    // Providers refuse a history that ends with the model's own words, or take them as a reply to finish.
    return this.#start(last.role === 'assistant' || options.images?.length ? 'Go on.' : undefined, {
      ...options,
      output,
    });
  }

  async save(root: string): Promise<string> {
    if (!this.#run && !this.#isRecorded()) await this.#thread.commit(...(await this.#opening()));
    await this.#run?.begun;
    return writeState(this.#blueprint.store, root, this.id, this.#thread.head);
  }

  async close(): Promise<void> {
    this.#closed = true;
    await this.#run?.cancel();
    await this.#medium?.close();
  }

  #start<T>(intent: string | undefined, options: SendOptions<T>): ActiveRun<T> {
    refuseStrayKeys('A run', options, ['output', 'images', 'signal', 'approve']);
    if (this.#closed) throw configError('entity_closed', 'This entity is closed.', 'Resume it by its id.');
    if (this.#run || (this.#blueprint.host && running.has(this.id)))
      throw configError('entity_busy', 'This entity is already running.', 'Await its result, or cancel it.');
    const { depth = 0, context, parent, once } = this.#options;
    const owner: RunOwner = {
      blueprint: this.#blueprint,
      thread: this.#thread,
      depth,
      parent,
      opening: () => this.#opening(),
      medium: async () => {
        this.#medium ??= await openMedium(this.#blueprint.circle, context);
        return this.#medium;
      },
      delegation: (scope) => delegationGatesOf(scope, (...args) => new LiveEntity(...args)),
      release: async () => {
        this.#run = undefined;
        if (once) await this.close();
      },
    };
    const run = new ActiveRun(owner, intent, options);
    this.#run = run;
    this.#output = options.output;
    return run;
  }

  #isRecorded(): boolean {
    return this.#thread.self?.entityId === this.id;
  }

  async #opening(): Promise<NewEntry[]> {
    const { name, spec, host, identity, circle, store } = this.#blueprint;
    if (this.#isRecorded()) {
      const newer = await store.list({ entityId: this.id, after: this.#thread.head ?? undefined, limit: 1 });
      if (newer.length === 0) return this.#closeDeadRun();
      throw configError('entity_moved', 'This entity has since gone on elsewhere.', 'Resume it by its id.');
    }
    const { id, origin = { type: 'root' }, depth = 0, context, amendment } = this.#options;
    if (id !== undefined && (await store.list({ entityId: id, limit: 1 })).length > 0) {
      const hint = 'Resume it, or summon with another id.';
      throw configError('entity_exists', `The loom already has an entity "${id}".`, hint);
    }
    const self: NewEntry<IdentityEntry> = {
      kind: 'identity',
      origin,
      depth,
      context,
      identity,
      spec,
      cantrip: name,
      agent: host?.agent,
      medium: circle.medium,
      wards: circle.wards,
      gates: circle.gates.map(nameOf),
    };
    return amendment ? [self, amendment] : [self];
  }

  /** A process that died between a turn's two halves may have run its gates, so they are never run again. */
  #closeDeadRun(): NewEntry[] {
    const { openTurnId: turnId, context } = this.#thread;
    if (!turnId) return [];
    const open = context.parts.findLast((part) => 'utterance' in part)?.utterance;
    const calls = open?.id === turnId ? open.reply.calls : [];
    const outputs = calls.map(({ id }) => ({ callId: id, text: interrupted, isError: true }));
    const message = 'The process ended in the middle of this turn.';
    const error = { code: 'interrupted', message, domain: 'internal', retry: 'yes' } as const;
    return [
      { kind: 'observation', turnId, gates: [], outputs, durationMs: 0 },
      { kind: 'end', turnId, ending: { status: 'failed', error } },
    ];
  }
}

function intentRequired() {
  return configError('intent_required', 'An intent is required.', 'Say in words what the entity is to do.');
}
