import { z } from 'zod';
import type { ErrorInfo } from '../base/errors.ts';
import type { LeftOut } from './dna/views.ts';
import type { BridgeStatus } from './messages/relay.ts';

/** Fit for a NATS subject, a peer's address and, with `_` for `-`, the name of a secret. */
export const HostName = z
  .string()
  .regex(/^[A-Za-z0-9][A-Za-z0-9-]{0,31}$/, 'A host is named with up to 32 letters, digits and -');

export const ControlToken = z
  .string()
  .trim()
  .min(32, 'A token has at least 32 characters. `conclave cluster token` prints it on its host');

const optional = z.string().trim().optional();

/** How a workspace reaches its cluster. Files are named from the workspace's folder. */
export const Membership = z.object({
  /** One NATS server, or several with commas between. */
  url: z.string().trim().min(1),
  name: HostName.optional(),
  user: optional,
  credsFile: optional,
  caFile: optional,
  certFile: optional,
  keyFile: optional,
});
export type Membership = z.infer<typeof Membership>;

/** With no `user`, `password` is NATS's token. */
export const JoinRequest = Membership.extend({ password: z.string().optional() });
export type JoinRequest = z.infer<typeof JoinRequest>;

export type HostAccess =
  /** The host that answers this call. */
  | { type: 'self' }
  /** `session` changes whenever the link was made anew, which ends every stream that used the old one. */
  | { type: 'granted'; session: number }
  | { type: 'connecting' }
  /** It accepts control, and no token for it is stored here. */
  | { type: 'locked' }
  | { type: 'refused' }
  /** It was started without `--allow-control`. */
  | { type: 'closed' }
  | { type: 'offline' };

export interface ClusterHost {
  name: string;
  access: HostAccess;
  hasToken: boolean;
  /** What the host announces about itself to anyone on the NATS server. */
  about?: { version: string; platform: string };
  /** More than one host answers to this name. */
  clash: boolean;
}

export interface ClusterStatus {
  /** This host's name. */
  name: string;
  /** Undefined outside a cluster. */
  link?: BridgeStatus;
  /** `--nats` named the server, so it cannot be changed or left. */
  fixed: boolean;
  saved?: Membership;
  /** This host, then the others by name. */
  hosts: ClusterHost[];
}

export interface SentAgent {
  /** Its name on the host that took it. */
  agent: string;
  leftOut: LeftOut[];
}

export const accessWords = {
  self: 'This host',
  granted: 'Connected',
  connecting: 'Connecting',
  locked: 'Needs its token',
  refused: 'Wrong token',
  closed: 'Relay only',
  offline: 'Offline',
} as const satisfies Record<HostAccess['type'], string>;

/** Why `host` cannot be controlled, in the same words from every side. */
export function accessError(host: string, why: 'locked' | 'refused' | 'closed' | 'offline'): ErrorInfo {
  return {
    locked: {
      code: 'no_token',
      message: `No token for ${host} is stored here.`,
      hint: `Enter it in the Cluster view, or with \`conclave cluster unlock ${host}\`.`,
    },
    refused: {
      code: 'wrong_token',
      message: `${host} refused the token.`,
      hint: 'Enter the one that `conclave cluster token` prints there now.',
    },
    closed: {
      code: 'control_off',
      message: `${host} does not accept control.`,
      hint: 'Start it with `conclave serve --allow-control`.',
    },
    offline: {
      code: 'host_offline',
      message: `${host} does not answer.`,
      hint: 'Check its name, that it is running, and that both hosts reach NATS.',
    },
  }[why];
}

/** Whether a call failed because its host could not be reached, rather than because of what it asked. */
export function isOutOfReach({ code }: ErrorInfo): boolean {
  return ['no_cluster', 'no_token', 'wrong_token', 'control_off', 'host_offline'].includes(code);
}
