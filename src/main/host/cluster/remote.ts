import type { NatsConnection } from '@nats-io/transport-node';
import { ORPCError } from '@orpc/client';
import { RPCLink } from '@orpc/client/websocket';
import { type ApiLink, carriedError, isStream } from '../../../api/client.ts';
import { ConclaveError, type ErrorInfo, errorInfo } from '../../../base/errors.ts';
import { accessError } from '../../../model/cluster.ts';
import { parseMessage } from '../../../relay/nats/connection.ts';
import { OfferReply, offerSession } from './handshake.ts';
import { Session } from './session.ts';
import { subjects } from './subjects.ts';

const HANDSHAKE_MS = 10_000;

/** Another host's API, for as long as one session lasts. */
export interface Remote {
  session: Session;
  link: ApiLink;
}

export async function openRemote(nats: NatsConnection, host: string, token: string): Promise<Remote> {
  const { offer, finish } = offerSession(host, token);
  const answer = await nats
    .request(subjects.handshake(host), JSON.stringify(offer), { timeout: HANDSHAKE_MS })
    .catch(() => Promise.reject(ConclaveError.from(accessError(host, 'offline'))));
  const reply = parseMessage(OfferReply, answer);
  if (reply && 'refused' in reply) {
    if (reply.refused !== 'full') throw ConclaveError.from(accessError(host, reply.refused));
    throw new ConclaveError('host_busy', `${host} has too many controllers.`, { hint: 'Try again later.' });
  }
  const channels = reply && finish(reply);
  if (!channels) {
    throw new ConclaveError('wrong_host', `What answered as ${host} does not hold its token.`, {
      hint: 'Check who else can publish on the NATS server.',
    });
  }
  const session = new Session(nats, channels, 'controller');
  const link = new RPCLink({ websocket: session as unknown as WebSocket });

  function explain(error: unknown): ErrorInfo {
    const carried = carriedError(error);
    if (carried) return carried;
    if (!session.isOpen) {
      const hint = 'What was asked of it may or may not have been done.';
      return { code: 'host_offline', message: `The link to ${host} broke.`, hint };
    }
    if (!(error instanceof ORPCError && error.code === 'NOT_FOUND')) return errorInfo(error);
    const hint = 'Run the same version of Conclave on both hosts.';
    return { code: 'unknown_route', message: `${host} does not offer this to other hosts.`, hint };
  }

  async function* follow(stream: AsyncIterable<unknown>) {
    try {
      yield* stream;
    } catch (error) {
      // oRPC keeps an error's data at the end of a stream only if it is an `ORPCError`.
      const info = explain(error);
      throw new ORPCError('CONCLAVE', { message: info.message, data: info });
    }
  }

  const call: ApiLink['call'] = (...request) =>
    link.call(...request).then(
      (output) => (isStream(output) ? follow(output) : output),
      (error: unknown) => Promise.reject(ConclaveError.from(explain(error))),
    );
  return { session, link: { call } };
}
