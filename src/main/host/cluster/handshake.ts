import {
  createHmac,
  createPublicKey,
  diffieHellman,
  generateKeyPairSync,
  hkdfSync,
  timingSafeEqual,
} from 'node:crypto';
import { z } from 'zod';

/** A new X25519 public key, and the proof that a holder of the token made it. */
export const Offer = z.object({ key: z.base64url().length(43), proof: z.base64url().length(43) });
export type Offer = z.infer<typeof Offer>;

export const OfferReply = z.union([Offer, z.object({ refused: z.enum(['refused', 'closed', 'full']) })]);
export type OfferReply = z.infer<typeof OfferReply>;

/** One direction of a session: its AES key, and the random word that its subject ends in. */
export interface DirectionKeys {
  key: Buffer;
  id: string;
}

export interface Channels {
  send: DirectionKeys;
  receive: DirectionKeys;
}

/** Starts a handshake as the controller. `finish` returns nothing unless the host proves that it holds the token. */
export function offerSession(host: string, token: string) {
  const own = newKey();
  return {
    offer: { key: own.key, proof: prove(token, ['offer', host, own.key]) },
    finish(reply: Offer): Channels | undefined {
      const transcript = [host, own.key, reply.key];
      if (!proves(reply, token, ['reply', ...transcript])) return undefined;
      const channel = channelsOf(own.agree(reply.key), token, transcript);
      return { send: channel('to host'), receive: channel('from host') };
    },
  };
}

/** Answers a handshake as the host. Its key is new each time, so a replayed offer leads to keys that no one has. */
export function acceptSession(host: string, token: string, offer: Offer) {
  if (!proves(offer, token, ['offer', host, offer.key])) return undefined;
  const own = newKey();
  const transcript = [host, offer.key, own.key];
  const channel = channelsOf(own.agree(offer.key), token, transcript);
  return {
    reply: { key: own.key, proof: prove(token, ['reply', ...transcript]) },
    channels: { send: channel('from host'), receive: channel('to host') },
  };
}

function newKey() {
  const { publicKey, privateKey } = generateKeyPairSync('x25519');
  const imported = (x: string) => createPublicKey({ key: { kty: 'OKP', crv: 'X25519', x }, format: 'jwk' });
  return {
    key: publicKey.export({ type: 'spki', format: 'der' }).subarray(-32).toString('base64url'),
    agree: (other: string) => diffieHellman({ privateKey, publicKey: imported(other) }),
  };
}

const label = (words: string[]) => JSON.stringify(['conclave control 1', ...words]);

function prove(token: string, words: string[]): string {
  return createHmac('sha256', token).update(label(words)).digest('base64url');
}

function proves({ proof }: Offer, token: string, words: string[]): boolean {
  return timingSafeEqual(Buffer.from(proof), Buffer.from(prove(token, words)));
}

function channelsOf(shared: Buffer, token: string, transcript: string[]) {
  return (direction: string): DirectionKeys => {
    const bytes = Buffer.from(hkdfSync('sha256', shared, token, label([direction, ...transcript]), 48));
    return { key: bytes.subarray(0, 32), id: bytes.toString('hex', 32) };
  };
}
