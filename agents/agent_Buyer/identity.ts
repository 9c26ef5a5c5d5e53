// An Ed25519 identity, and the seal that it puts on messages.
// Handshake, Buyer and Seller each hold a copy of this file, since an agent's folder must run on its own.
import {
  createHash,
  createPrivateKey,
  createPublicKey,
  generateKeyPairSync,
  randomUUID,
  sign,
  verify,
} from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';

const Seal = z.object({
  key: z.string(),
  /** The peer that it is meant for; none for a broadcast. */
  to: z.string().optional(),
  /** Never used twice. A peer proves that it is live by quoting it in `answers`. */
  nonce: z.string(),
  answers: z.string().optional(),
  at: z.number(),
  signature: z.string(),
});

export const Sealed = z.looseObject({ from: z.string().max(40), kind: z.string(), seal: Seal });
export type Sealed = z.infer<typeof Sealed>;

/** What a sender returns. `to` and `answers` end up in the seal. */
export const Draft = z.looseObject({
  kind: z.string(),
  to: z.string().optional(),
  answers: z.string().optional(),
});

/** How old a message may be, and so how long its nonce must be remembered. */
const WINDOW_MS = 60_000;

/** A name is only a label. The key is what tells peers apart. */
export function peerOf({ from, seal }: { from: string; seal: { key: string } }): string {
  return `${from}@${createHash('sha256').update(seal.key).digest('hex').slice(0, 16)}`;
}

/** Keys in order, so that the signature does not depend on how a message was parsed. */
function signedBytes(message: object, seal: object): Buffer {
  const sorted = (_key: string, value: unknown) =>
    value && typeof value === 'object' && !Array.isArray(value)
      ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)))
      : value;
  return Buffer.from(JSON.stringify({ ...message, seal: { ...seal, signature: undefined } }, sorted));
}

export function isSigned(message: Sealed): boolean {
  try {
    const key = createPublicKey({ format: 'jwk', key: { kty: 'OKP', crv: 'Ed25519', x: message.seal.key } });
    return verify(
      null,
      signedBytes(message, message.seal),
      key,
      Buffer.from(message.seal.signature, 'base64url'),
    );
  } catch {
    return false;
  }
}

function note(nonces: Map<string, number>, nonce: string): void {
  const now = Date.now();
  for (const [old, at] of nonces) {
    if (now - at < 2 * WINDOW_MS) break;
    nonces.delete(old);
  }
  nonces.set(nonce, now);
}

/** Loads the key in `state/`, making it on the first run. */
export function loadIdentity(name: string, folder = join(import.meta.dirname, 'state')) {
  const file = join(folder, `${encodeURIComponent(name)}.key`);
  if (!existsSync(file)) {
    mkdirSync(folder, { recursive: true });
    const pem = generateKeyPairSync('ed25519').privateKey.export({ type: 'pkcs8', format: 'pem' });
    writeFileSync(file, pem, { mode: 0o600 });
  }
  const privateKey = createPrivateKey(readFileSync(file));
  const key = createPublicKey(privateKey).export({ format: 'jwk' }).x ?? '';
  const id = peerOf({ from: name, seal: { key } });
  const startedAt = Date.now();
  const issued = new Map<string, number>();
  const seen = new Map<string, number>();

  return {
    id,

    seal({ to, answers, ...body }: z.infer<typeof Draft>): Sealed {
      const message = { from: name, ...body };
      const seal = { key, to, answers, nonce: randomUUID(), at: Date.now() };
      note(issued, seal.nonce);
      const signature = sign(null, signedBytes(message, seal), privateKey).toString('base64url');
      return { ...message, seal: { ...seal, signature } };
    },

    isForUs: ({ seal }: Sealed) => seal.key !== key && (seal.to ?? id) === id,

    /** True once for each message. One from before this run is refused, since its nonce is forgotten. */
    isFresh({ seal: { nonce, at } }: Sealed): boolean {
      if (at < startedAt || Math.abs(Date.now() - at) > WINDOW_MS || seen.has(nonce)) return false;
      note(seen, nonce);
      return true;
    },

    /** Whether it quotes a nonce of ours, which shows that its sender holds the key right now. */
    answersUs: ({ seal }: Sealed) => issued.has(seal.answers ?? ''),
  };
}
