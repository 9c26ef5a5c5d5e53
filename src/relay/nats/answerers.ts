import { setTimeout as sleep } from 'node:timers/promises';
import { type Msg, type NatsConnection, RequestError } from '@nats-io/transport-node';
import { z } from 'zod';
import { Answerer } from '../../model/asking/wire.ts';
import type { Dispatcher } from '../dispatcher.ts';
import { parseMessage } from './connection.ts';

const SUBJECT = 'conclave.answerers.v1';
const CHECK_MS = 1000;

const Roster = z.object({
  relay: z.uuid(),
  answerers: z.array(Answerer),
  /** The relay has just connected, and wants every other's list. */
  joined: z.boolean(),
});

/** Keeps the relays of a cluster told of each other's answerers, so that an ask finds one on any of them. */
export class ClusterAnswerers {
  readonly #id: string;
  readonly #dispatcher: Dispatcher;
  /** The other relays that have had answerers. */
  readonly #others = new Set<string>();

  constructor(id: string, dispatcher: Dispatcher) {
    this.#id = id;
    this.#dispatcher = dispatcher;
  }

  /** Runs for as long as the connection lasts. */
  async share(connection: NatsConnection, signal: AbortSignal): Promise<void> {
    let published = '[]';
    const publish = (occasion: 'joined' | 'changed' | 'wanted') => {
      const answerers = this.#dispatcher.answerers().filter(({ address }) => address !== undefined);
      const list = JSON.stringify(answerers);
      if (connection.isClosed() || (occasion === 'changed' && list === published)) return;
      published = list;
      connection.publish(
        SUBJECT,
        JSON.stringify({ relay: this.#id, answerers, joined: occasion === 'joined' }),
      );
    };
    const onRoster = (message: Msg) => {
      const roster = parseMessage(Roster, message);
      if (!roster || roster.relay === this.#id) return;
      if (roster.answerers.length > 0) this.#others.add(roster.relay);
      this.#dispatcher.setRemote(roster.relay, roster.answerers);
      if (roster.joined) publish('wanted');
    };
    connection.subscribe(SUBJECT, { callback: (error, message) => void (error || onRoster(message)) });
    connection.subscribe(`${SUBJECT}.${this.#id}`, {
      callback: (error, message) => void (error || message.respond()),
    });
    const unsubscribe = this.#dispatcher.changes.add(() => publish('changed'));
    try {
      publish('joined');
      for (;;) {
        await sleep(CHECK_MS, undefined, { signal });
        for (const relay of this.#others) void this.#check(connection, relay);
      }
    } finally {
      unsubscribe();
    }
  }

  /** This relay has left the cluster. */
  forget(): void {
    for (const relay of this.#others) this.#dispatcher.left(relay);
    this.#others.clear();
  }

  /** NATS knows when nobody is subscribed. A relay that is only slow to reply is still there. */
  async #check(connection: NatsConnection, relay: string): Promise<void> {
    try {
      await connection.request(`${SUBJECT}.${relay}`, undefined, { timeout: CHECK_MS });
    } catch (error) {
      const isGone = error instanceof RequestError && error.isNoResponders();
      if (isGone && this.#others.delete(relay)) this.#dispatcher.left(relay);
    }
  }
}
