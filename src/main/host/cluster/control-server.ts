import { randomUUID } from 'node:crypto';
import type { Msg, NatsConnection, Subscription } from '@nats-io/transport-node';
import type { AnyRouter } from '@orpc/server';
import { RPCHandler } from '@orpc/server/websocket';
import { version } from '../../../base/node/version.ts';
import { parseMessage } from '../../../relay/nats/connection.ts';
import { ownToken } from '../../../workspace/secrets/control-tokens.ts';
import type { Core } from '../core.ts';
import { explainErrors } from '../rpc-errors.ts';
import { acceptSession, Offer, type OfferReply } from './handshake.ts';
import { Session } from './session.ts';
import { type Announcement, subjects } from './subjects.ts';

const MAX_SESSIONS = 256;

/** Answers discovery requests for this host, and serves its API to hosts that hold its token. */
export class ControlServer {
  readonly #id = randomUUID();
  readonly #core: Core;
  readonly #handler: RPCHandler<object>;
  /** The open sessions, each with the token that opened it. */
  readonly #sessions = new Map<Session, string>();
  #subscriptions: Subscription[] = [];

  constructor(core: Core, router: AnyRouter) {
    this.#core = core;
    this.#handler = new RPCHandler(router, { clientInterceptors: [explainErrors] });
    core.secrets.onChange(() => {
      for (const [session, token] of this.#sessions) if (token !== ownToken(core.secrets)) session.close();
    });
  }

  listen(nats: NatsConnection, name: string): void {
    const control = this.#core.options.allowControl === true;
    const announcement: Announcement = { name, id: this.#id, version, platform: process.platform, control };
    const answer = (subject: string, reply: (message: Msg) => object) =>
      nats.subscribe(subject, {
        callback: (error, message) => void (error || message.respond(JSON.stringify(reply(message)))),
      });
    this.#subscriptions = [
      answer(subjects.discovery, () => announcement),
      answer(subjects.handshake(name), (message) =>
        control ? this.#admit(nats, name, message) : { refused: 'closed' },
      ),
    ];
  }

  close(): void {
    for (const subscription of this.#subscriptions.splice(0)) subscription.unsubscribe();
    for (const session of this.#sessions.keys()) session.close();
  }

  #admit(nats: NatsConnection, name: string, message: Msg): OfferReply {
    const token = ownToken(this.#core.secrets);
    const offer = parseMessage(Offer, message);
    const accepted = token && offer && acceptSession(name, token, offer);
    if (!accepted) return { refused: 'refused' };
    if (this.#sessions.size >= MAX_SESSIONS) return { refused: 'full' };

    const session = new Session(nats, accepted.channels, 'host');
    const socket = session as unknown as WebSocket;
    this.#sessions.set(session, token);
    session.addEventListener('message', (event) => {
      // A stream that fails rejects here too, after its reader has been told.
      this.#handler.message(socket, (event as MessageEvent).data).catch(console.error);
    });
    session.addEventListener('close', () => {
      this.#sessions.delete(session);
      this.#handler.close(socket);
    });
    return accepted.reply;
  }
}
