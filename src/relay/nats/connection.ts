import {
  type ConnectionOptions,
  connect,
  credsAuthenticator,
  type Msg,
  type NatsConnection,
} from '@nats-io/transport-node';
import type { z } from 'zod';
import { ConclaveError, type ErrorInfo, errorInfo, systemCode } from '../../base/errors.ts';
import { readText } from '../../base/node/files.ts';

type Env = Record<string, string | undefined>;

/**
 * How to reach the servers in `urls`, which commas separate. Credentials come from the first URL, or from the
 * variables that the `nats` command reads.
 */
export function connectionOptions(urls: string, env: Env): ConnectionOptions & { servers: string[] } {
  const parsed = urls.split(',').map(parseUrl);
  const { user, password } = splitCredentials(urls);
  const file = (name: string) => (env[name] ? readText(env[name]) : undefined);
  const creds = file('NATS_CREDS');
  const tls = { ca: file('NATS_CA'), cert: file('NATS_CERT'), key: file('NATS_KEY') };
  const secure = parsed.some(({ protocol }) => protocol === 'tls:') || tls.ca || tls.cert;
  const fromUrl = user ? { user, pass: password } : { token: password };
  return {
    servers: parsed.map(({ hostname, port }) => `${hostname}:${port || 4222}`),
    ...(password ? fromUrl : { user: env.NATS_USER, pass: env.NATS_PASSWORD, token: env.NATS_TOKEN }),
    ...(creds && { authenticator: credsAuthenticator(Buffer.from(creds)) }),
    ...(secure && { tls }),
    timeout: 5000,
    pingInterval: 5000,
    // The bridge reconnects by itself, and resumes from the last acknowledged packet, so none is half delivered.
    reconnect: false,
  };
}

/** Connects, retrying after a reset: a server that refuses a certificate may close before its reason arrives. */
export async function dial(options: ConnectionOptions, tries = 8): Promise<NatsConnection> {
  try {
    return await connect(options);
  } catch (error) {
    if (tries > 1 && systemCode(error) === 'ECONNRESET') return dial(options, tries - 1);
    throw error;
  }
}

/** Separates `urls` from their credentials, keeping those of the first. A token is a `password` with no `user`. */
export function splitCredentials(urls: string): { url: string; user?: string; password?: string } {
  const parsed = urls.split(',').map(parseUrl);
  const url = parsed.map(({ protocol, host }) => `${protocol}//${host}`).join(',');
  const [first, second] = [parsed[0]?.username, parsed[0]?.password].map((part = '') =>
    decodeURIComponent(part),
  );
  if (!first) return { url };
  return second ? { url, user: first, password: second } : { url, user: undefined, password: first };
}

function parseUrl(text: string): URL {
  const url = URL.parse(text.includes('://') ? text.trim() : `nats://${text.trim()}`);
  if (url?.hostname && ['nats:', 'tls:'].includes(url.protocol) && !/%(?![\da-f]{2})/i.test(url.href))
    return url;
  // The text is not repeated, since it may hold a password.
  throw new ConclaveError('bad_address', 'That is not the address of a NATS server.', {
    hint: 'Write it as nats://host:4222, or tls://host:4222.',
  });
}

export function explainNatsFailure(error: unknown, servers: string[]): ErrorInfo {
  const { message } = errorInfo(error);
  // The host's name is left out of the match, since a name such as nats-tls says nothing about the failure.
  const said = servers.reduce((text, server) => text.replaceAll(server.replace(/:\d+$/, ''), ''), message);
  const detail = `${said} ${systemCode((error as Error).cause) ?? ''} ${(error as Error).name}`;
  const fault = (code: string, what: string, hint: string) => ({
    code,
    message: `NATS at ${servers.join(', ')} ${what}.`,
    hint,
  });
  if (/authoriz|authentic|permission/i.test(detail)) {
    return fault(
      'nats_refused',
      `refused this relay: ${message}`,
      'Check the user and password, the token or the credentials file.',
    );
  }
  if (/tls|cert|ssl/i.test(detail)) {
    return fault(
      'nats_tls',
      `failed the TLS handshake: ${message}`,
      "Check the authority's certificate (NATS_CA), and this host's own (NATS_CERT and NATS_KEY).",
    );
  }
  if (/jetstream.*not.?enabled/i.test(detail)) {
    return fault('nats_no_jetstream', 'has no JetStream', 'Start nats-server with -js.');
  }
  // A NATS cluster that is choosing its leader says so with an error of JetStream's.
  if (/JetStreamApiError/.test(detail) && !/temporarily unavailable|offline/.test(detail)) {
    return fault(
      'nats_stream',
      `cannot keep the stream: ${message}`,
      "Check JetStream's storage and limits.",
    );
  }
  return fault('nats_unreachable', `cannot be reached: ${message}`, 'Messages wait here until it is back.');
}

/** Returns undefined for a message that does not fit the schema, since anyone on the server can publish. */
export function parseMessage<T>(schema: z.ZodType<T>, message: Msg): T | undefined {
  try {
    return schema.parse(message.json());
  } catch {
    return undefined;
  }
}
