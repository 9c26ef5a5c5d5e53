// A provider's signed reasoning must go back exactly as it came, and only to the model that made it.

import { createCipheriv, createDecipheriv, createHash, randomBytes } from 'node:crypto';
import { parseExact } from '../../base/exact-json.ts';
import { isRecord } from '../../base/json.ts';
import type { Message, Query } from '../../model/loom/context.ts';

/** What a provider wants back with one of its replies. */
export interface Signed<T> {
  data: T;
  /** Claude refuses its thinking once the system prompt, the tools or any earlier message has changed. */
  boundToPrefix: boolean;
}

export type OpenedMessage<T> = Message & { signed?: T };

interface Envelope<T> {
  version: 2;
  data: T;
  /** The digest of all that was sent before the reply, where the data is bound to that. */
  prefix?: string;
}

/** Encrypts signed data for the loom, so that it is neither masked nor shown, and drops out for another model. */
export class Sealer<T> {
  readonly #key: Buffer;
  readonly #fromVersion1: (stored: unknown) => T | undefined;

  /** `owner` is whatever identifies the model and the account. Version 1 stored the data with no envelope. */
  constructor(owner: unknown[], fromVersion1: (stored: unknown) => T | undefined = () => undefined) {
    this.#key = createHash('sha256').update(JSON.stringify(owner)).digest();
    this.#fromVersion1 = fromVersion1;
  }

  /** The query's messages, each reply with its signed data while that is valid; and how to seal the next reply's. */
  open({ messages, tools }: Query): { messages: OpenedMessage<T>[]; seal(signed: Signed<T>): string } {
    const sent = createHash('sha256').update(JSON.stringify(tools));
    const prefix = () => sent.copy().digest('base64');
    const opened = messages.map((message): OpenedMessage<T> => {
      const envelope =
        message.role === 'assistant' && message.sealed ? this.#decrypt(message.sealed) : undefined;
      const valid = envelope && (envelope.prefix === undefined || envelope.prefix === prefix());
      sent.update(JSON.stringify(valid ? message : { ...message, sealed: undefined }));
      return valid ? { ...message, signed: envelope.data } : message;
    });
    return {
      messages: opened,
      seal: ({ data, boundToPrefix }) =>
        this.#encrypt({ version: 2, data, prefix: boundToPrefix ? prefix() : undefined }),
    };
  }

  #encrypt(envelope: Envelope<T>): string {
    const nonce = randomBytes(12);
    const cipher = createCipheriv('aes-256-gcm', this.#key, nonce);
    const body = Buffer.concat([cipher.update(JSON.stringify(envelope)), cipher.final()]);
    return Buffer.concat([nonce, cipher.getAuthTag(), body]).toString('base64');
  }

  #decrypt(sealed: string): Envelope<T> | undefined {
    const bytes = Buffer.from(sealed, 'base64');
    let stored: unknown;
    try {
      const decipher = createDecipheriv('aes-256-gcm', this.#key, bytes.subarray(0, 12));
      decipher.setAuthTag(bytes.subarray(12, 28));
      stored = parseExact(Buffer.concat([decipher.update(bytes.subarray(28)), decipher.final()]).toString());
    } catch {
      // It was sealed for another model or key.
      return undefined;
    }
    if (isRecord(stored) && stored.version === 2) return stored as unknown as Envelope<T>;
    const data = this.#fromVersion1(stored);
    return data === undefined ? undefined : { version: 2, data };
  }
}
