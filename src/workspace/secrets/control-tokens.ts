import { randomBytes } from 'node:crypto';
import { ConclaveError } from '../../base/errors.ts';
import { ControlToken, HostName } from '../../model/cluster.ts';
import type { Secrets } from './secrets.ts';

/** The secret that holds the token which controls this host. */
export const OWN_TOKEN = 'CONCLAVE_CONTROL_TOKEN';
/** The secret, or variable, that holds the token of the agents that are served over A2A. */
export const A2A_TOKEN = 'CONCLAVE_A2A_TOKEN';
const OTHERS = 'CONCLAVE_TOKEN_';

export const newToken = (): string => randomBytes(32).toString('base64url');

/** The secret that holds another host's token. */
export const tokenSecret = (host: string): string => OTHERS + host.replaceAll('-', '_');

/** The environment's token comes first, so that a service manager can supply it. */
export const a2aToken = (secrets: Secrets): string | undefined =>
  process.env[A2A_TOKEN] || secrets.get(A2A_TOKEN);

export function ensureA2aToken(secrets: Secrets): string {
  const known = a2aToken(secrets);
  if (known) return known;
  const token = newToken();
  secrets.set(A2A_TOKEN, token);
  return token;
}

export function forgetToken(secrets: Secrets, host: string): void {
  if (!secrets.get(tokenSecret(host)))
    throw new ConclaveError('no_token', `No token for ${host} is stored here.`);
  secrets.delete(tokenSecret(host));
}

export function hostsWithTokens(secrets: Secrets): string[] {
  return secrets
    .names()
    .filter((name) => name.startsWith(OTHERS))
    .map((name) => name.slice(OTHERS.length).replaceAll('_', '-'))
    .filter((host) => HostName.safeParse(host).success);
}

/** Returns undefined for a token that is too short, since an eavesdropper can test guesses against a handshake offline. */
export function ownToken(secrets: Secrets): string | undefined {
  return ControlToken.safeParse(secrets.get(OWN_TOKEN)).data;
}

export function ensureOwnToken(secrets: Secrets): void {
  if (secrets.get(OWN_TOKEN) === undefined) secrets.set(OWN_TOKEN, newToken());
  if (ownToken(secrets)) return;
  throw new ConclaveError('weak_token', `The secret ${OWN_TOKEN} has fewer than 32 characters.`, {
    hint: 'Replace it with `conclave cluster token --new`.',
  });
}
