import { createCipheriv, createDecipheriv, createHash, randomBytes } from 'node:crypto';
import { isRecord } from '../../base/json.ts';
import type { DeltaKind } from '../../model/engine/runs.ts';
import type { Preset } from '../../model/llm/providers.ts';
import type { Query } from '../../model/loom/context.ts';
import type { Reply, Usage } from '../../model/loom/entries.ts';

export interface Endpoint {
  preset: Preset;
  model: string;
  baseUrl: string;
  apiKey: string | undefined;
}

export interface Exchange {
  signal: AbortSignal;
  onDelta(kind: DeltaKind, text: string): void;
  /** Says that the provider has just been heard from. */
  alive(): void;
}

/** A reply as the provider gave it: ids may be missing or repeated, and so may the counts. */
export type Answer = Omit<Reply, 'usage' | 'estimated'> & { usage?: Usage };

export type Send = (query: Query, exchange: Exchange) => Promise<Answer>;

/** The SDKs read headers and accounts from the environment as they are made, and would send them anywhere. */
export function withoutEnvironment<T>(prefix: string, make: () => T): T {
  const hidden = Object.entries(process.env).filter(([name]) => name.startsWith(prefix));
  for (const [name] of hidden) delete process.env[name];
  try {
    return make();
  } finally {
    Object.assign(process.env, Object.fromEntries(hidden));
  }
}

/** Arguments for a history. Servers parse them, and refuse the whole request over text that a model garbled. */
export function objectOf(args: string): Record<string, unknown> | undefined {
  try {
    const value: unknown = JSON.parse(args);
    return isRecord(value) ? value : undefined;
  } catch {
    return undefined;
  }
}

/**
 * Signed reasoning must go back exactly as it came, and only to the same model. Sealing it under that model and
 * key keeps it from being masked or read on the way, and makes it drop out when either changes.
 */
export function sealerFor<T>({ baseUrl, model, apiKey }: Endpoint) {
  const key = createHash('sha256')
    .update(JSON.stringify([baseUrl, model, apiKey]))
    .digest();
  return {
    seal(value: T): string {
      const nonce = randomBytes(12);
      const cipher = createCipheriv('aes-256-gcm', key, nonce);
      const body = Buffer.concat([cipher.update(JSON.stringify(value)), cipher.final()]);
      return Buffer.concat([nonce, cipher.getAuthTag(), body]).toString('base64');
    },
    open(sealed: string | undefined): T | undefined {
      if (!sealed) return undefined;
      const bytes = Buffer.from(sealed, 'base64');
      try {
        const decipher = createDecipheriv('aes-256-gcm', key, bytes.subarray(0, 12));
        decipher.setAuthTag(bytes.subarray(12, 28));
        return JSON.parse(Buffer.concat([decipher.update(bytes.subarray(28)), decipher.final()]).toString());
      } catch {
        return undefined;
      }
    },
  };
}
