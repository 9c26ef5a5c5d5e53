import { createCipheriv, createDecipheriv } from 'node:crypto';

const NONCE_BYTES = 12;
const TAG_BYTES = 16;
const NUMBER_BYTES = 6;

export const FRAME_OVERHEAD = NONCE_BYTES + 1 + TAG_BYTES;

/** `part` is followed by more of the same message, and `last` ends it. */
const KINDS = ['part', 'last', 'ping', 'pong', 'bye'] as const;

export interface Frame {
  /** The frame's number, from 0 in each direction. It is also the nonce, so it cannot be changed in transit. */
  number: number;
  kind: (typeof KINDS)[number];
  body: Uint8Array;
}

export function sealFrame(key: Buffer, { number, kind, body }: Frame): Buffer {
  const nonce = Buffer.alloc(NONCE_BYTES);
  nonce.writeUIntBE(number, 0, NUMBER_BYTES);
  const cipher = createCipheriv('aes-256-gcm', key, nonce);
  const sealed = [cipher.update(Uint8Array.of(KINDS.indexOf(kind))), cipher.update(body), cipher.final()];
  return Buffer.concat([nonce, ...sealed, cipher.getAuthTag()]);
}

/** Decrypts a frame. Returns undefined for anything that was not sealed with `key`. */
export function openFrame(key: Buffer, bytes: Uint8Array): Frame | undefined {
  if (bytes.length < FRAME_OVERHEAD) return undefined;
  const nonce = Buffer.from(bytes.subarray(0, NONCE_BYTES));
  const decipher = createDecipheriv('aes-256-gcm', key, nonce);
  decipher.setAuthTag(bytes.subarray(-TAG_BYTES));
  const plain = decipher.update(bytes.subarray(NONCE_BYTES, -TAG_BYTES));
  try {
    decipher.final();
  } catch {
    return undefined;
  }
  const kind = KINDS[plain.readUInt8()];
  return kind && { number: nonce.readUIntBE(0, NUMBER_BYTES), kind, body: plain.subarray(1) };
}
