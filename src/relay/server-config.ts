import { ConclaveError, describePlace } from '../base/errors.ts';
import { isRecord } from '../base/json.ts';
import { readText } from '../base/node/files.ts';
import { didYouMean } from '../base/suggest.ts';
import { parseJson, placesInJson } from '../base/text.ts';
import type { RelayOptions } from './relay.ts';

const TOP_KEYS = ['host', 'port', 'hyper_parameters', 'version', 'logger'];
/** The first two keys take effect here. The rest only tune Summoner's Rust relay, and are accepted and ignored. */
const TUNING_KEYS = [
  'rate_limit_msgs_per_minute',
  'client_timeout_secs',
  'timeout_check_interval_secs',
  'backpressure_policy',
  'throttle_delay_ms',
  'flow_control_delay_ms',
  'quarantine_cooldown_secs',
  'quarantine_cleanup_interval_secs',
  'connection_buffer_size',
  'command_buffer_size',
  'control_channel_capacity',
  'queue_monitor_capacity',
  'accept_error_backoff_ms',
  'worker_threads',
];

interface ServerConfig {
  options: Pick<RelayOptions, 'host' | 'port' | 'messagesPerMinute' | 'idleSeconds'>;
  /** Has one warning for each unknown key. */
  warnings: string[];
}

/** Reads Summoner's `server_config.json`. A key that is missing or null leaves its option unset. */
export function readServerConfig(file: string, maxBytes?: number): ServerConfig {
  const text = readText(file, maxBytes);
  const json = parseJson(text, file);
  const warnings: string[] = [];
  const place = placesInJson(text, file);

  function refuse(path: string[], wanted: string): never {
    throw new ConclaveError(
      'bad_config',
      `${path.length > 0 ? `"${path.join('.')}"` : 'The file'} must be ${wanted}.`,
      {
        where: place(path),
        hint: 'Correct that line.',
        domain: 'config',
      },
    );
  }

  function group(value: unknown, path: string[], known: string[]): Record<string, unknown> {
    if (!isRecord(value)) return refuse(path, 'an object');
    for (const key of Object.keys(value).filter((each) => !known.includes(each))) {
      const unknown = `${describePlace(place([...path, key]))}: "${key}" is not a setting.`;
      warnings.push(`${unknown} ${didYouMean(key, known) ?? 'It is ignored.'}`);
    }
    return value;
  }

  function number(value: unknown, path: string[], wanted: string, fits: (value: number) => boolean) {
    if (value === undefined || value === null) return undefined;
    const read = typeof value === 'string' && /^\s*\d+(\.\d+)?\s*$/.test(value) ? Number(value) : value;
    return typeof read === 'number' && fits(read) ? read : refuse(path, wanted);
  }

  const top = group(json, [], TOP_KEYS);
  const tuning = group(top.hyper_parameters ?? {}, ['hyper_parameters'], TUNING_KEYS);
  const tuned = (key: string) =>
    number(tuning[key], ['hyper_parameters', key], 'a number above 0, or null', (n) => n > 0);
  const host = top.host ?? undefined;
  if (host !== undefined && (typeof host !== 'string' || !host.trim()))
    refuse(['host'], 'an address in quotes');
  const isPort = (n: number) => Number.isInteger(n) && n >= 0 && n <= 65535;
  const options = {
    host: host?.trim(),
    port: number(top.port, ['port'], 'a whole number from 0 to 65535', isPort),
    messagesPerMinute: tuned('rate_limit_msgs_per_minute'),
    idleSeconds: tuned('client_timeout_secs'),
  };
  return { options, warnings };
}
