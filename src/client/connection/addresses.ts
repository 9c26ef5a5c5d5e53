import { ConclaveError } from '../../base/errors.ts';
import { agentEnv } from '../../model/agents/reports.ts';
import type { Endpoint } from '../../model/messages/relay.ts';
import type { ClientConfig, RunOptions } from '../config.ts';
import type { RelayChoice } from './connection.ts';

export function checkAddress(host: unknown, port: unknown): Endpoint {
  const number = typeof port === 'string' ? Number(port) : port;
  const valid = typeof number === 'number' && Number.isInteger(number) && number >= 1 && number <= 65_535;
  if (valid && typeof host === 'string' && host.trim()) return { host: host.trim(), port: number };
  throw new ConclaveError('bad_address', `"${host}:${port}" is not a relay's address.`, {
    hint: 'Give a host, and a port from 1 to 65535.',
  });
}

/** The environment wins over the config, and the config over the arguments of `run()`. */
export function chooseRelays(
  options: RunOptions,
  config: ClientConfig,
  env: NodeJS.ProcessEnv,
  hosted: boolean,
): RelayChoice {
  const [host, port] = [env[agentEnv.host] || undefined, env[agentEnv.port] || undefined];
  const primary = checkAddress(
    host ?? config.host ?? options.host ?? '127.0.0.1',
    port ?? config.port ?? options.port ?? 8888,
  );
  if (host ?? port) return { primary, fallback: primary, hosted };
  const { default_host, default_port } = config.hyper_parameters.reconnection;
  return {
    primary,
    fallback: { host: default_host ?? primary.host, port: default_port ?? primary.port },
    hosted: false,
  };
}
