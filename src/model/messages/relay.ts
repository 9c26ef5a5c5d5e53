import { z } from 'zod';
import type { ErrorInfo } from '../../base/errors.ts';

const Port = z.int().min(0).max(65535);
const Host = z.string().trim().min(1).default('127.0.0.1');

export const RelaySettings = z.object({
  host: Host,
  port: Port.default(8888),
  /** Someone else's relay, as `host:port`, to use in place of our own. */
  join: z.string().optional(),
  messagesPerMinute: z.int().positive().optional(),
  idleSeconds: z.number().positive().optional(),
  webSocket: z
    .object({
      host: Host,
      port: Port,
      /** The name of the stored secret that peers must present. */
      tokenSecret: z.string().optional(),
      certFile: z.string().optional(),
      keyFile: z.string().optional(),
    })
    .optional(),
});
export type RelaySettings = z.infer<typeof RelaySettings>;

export type RelayState =
  | { type: 'listening'; address: string; webSocketUrl?: string; warnings: string[] }
  /** On someone else's relay. */
  | { type: 'joined'; address: string }
  /** Trying that relay again and again; `error` is why the last try failed. */
  | { type: 'joining'; address: string; error?: ErrorInfo }
  /** For a taken port, `error.context.freePort` offers another. */
  | { type: 'down'; error: ErrorInfo };

export interface PeerInfo {
  address: string;
  name?: string;
  /** Messages since it connected. */
  sent: number;
  received: number;
}

export interface BridgeStatus {
  /** The NATS servers, without credentials. */
  servers: string;
  connected: boolean;
  /** Relayed here, and not yet taken by NATS. */
  waitingBytes: number;
  error?: ErrorInfo;
}

export interface RelayStatus {
  state: RelayState;
  peers: PeerInfo[];
  messagesPerSecond: number;
  /** Why messages are not being stored. They are still relayed. */
  recordingError?: ErrorInfo;
  bridge?: BridgeStatus;
}

export const RuleAction = z.discriminatedUnion('type', [
  z.object({ type: z.literal('hold') }),
  z.object({ type: z.literal('drop') }),
  z.object({ type: z.literal('delay'), ms: z.int().min(1).max(3_600_000) }),
  z.object({ type: z.literal('duplicate'), copies: z.int().min(1).max(100) }),
  /** Sets one field of the payload, named as in a filter, to `value`, which is JSON text. */
  z.object({ type: z.literal('edit'), field: z.string().trim().min(1), value: z.string() }),
]);
export type RuleAction = z.infer<typeof RuleAction>;

/** What the relay does with a line that matches `filter`. The first rule that matches decides. */
export const Rule = z.object({
  id: z.string().min(1),
  enabled: z.boolean().default(true),
  filter: z.string().max(2000),
  action: RuleAction,
});
export type Rule = z.infer<typeof Rule>;

export interface HeldMessage {
  id: number;
  at: number;
  sender: string;
  /** With secrets masked. */
  content: string;
}

export interface RulesStatus {
  rules: Rule[];
  /** By rule id, since the host started. */
  hits: Record<string, number>;
  /** By rule id, the matching lines that passed unchanged, since they had no place for the rule's field. */
  misses: Record<string, number>;
  /** The oldest of the held messages, and how many there are in all. */
  held: HeldMessage[];
  heldCount: number;
  /** So much is held or delayed that senders are paused. */
  full: boolean;
}

/** Where a relay listens. */
export interface Endpoint {
  host: string;
  port: number;
}
