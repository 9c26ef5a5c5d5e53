import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { z } from 'zod';
import { ConclaveError, describeError, type SourcePlace } from '../base/errors.ts';
import { isRecord } from '../base/json.ts';
import { defaultLimits } from '../base/limits.ts';
import { readText } from '../base/node/files.ts';
import { didYouMean } from '../base/suggest.ts';
import { parseJson, placesInJson } from '../base/text.ts';
import { describeIssues } from '../base/validate.ts';
import { agentEnv } from '../model/agents/reports.ts';

export interface RunOptions {
  /** Defaults to 127.0.0.1. The config's `host` wins over it. */
  host?: string;
  /** Defaults to 8888. The config's `port` wins over it. */
  port?: number;
  /** A file in the format of `client_config.json`, or its contents. */
  config?: string | Record<string, unknown>;
  /** Stops the agent, letting it drain. */
  signal?: AbortSignal;
}

// Numbers and booleans are accepted in quotes too, since people often write them so.
const number = (schema: z.ZodNumber) =>
  z.preprocess(
    (value) =>
      typeof value === 'string' && value.trim() && Number.isFinite(Number(value)) ? Number(value) : value,
    schema,
  );
const flag = (fallback: boolean) =>
  z
    .preprocess((value) => (value === 'true' || value === 'false' ? value === 'true' : value), z.boolean())
    .default(fallback);
const count = (min: number) => number(z.number().int().min(min));
const seconds = number(z.number().min(0).max(86_400));
const host = z.string().trim().min(1).nullable().default(null);
const port = number(z.number().int().min(1).max(65_535)).nullable().default(null);
const unused = z.unknown().optional();

const levelNames = ['NOTSET', 'DEBUG', 'INFO', 'WARN', 'WARNING', 'ERROR', 'CRITICAL'] as const;

const LoggerConfig = z.object({
  log_level: z.string().trim().toUpperCase().pipe(z.enum(levelNames)).default('DEBUG'),
  enable_console_log: flag(true),
  enable_file_log: flag(false),
  enable_json_log: flag(false),
  log_file_path: z.string().nullable().default(null),
  max_file_size: count(0).default(1_000_000),
  backup_count: count(0).default(3),
  log_keys: z.array(z.string()).nullable().default(null),
  sample_rate: number(z.number().min(0).max(1)).default(1),
  log_decisions: flag(false),
  // These are in the language of Python's logging, and only a Python strand's own logger reads them.
  console_log_format: unused,
  log_format: unused,
  date_format: unused,
});
export type LoggerConfig = z.infer<typeof LoggerConfig>;

const Reconnection = z.object({
  retry_delay_seconds: seconds.default(3),
  max_retry_delay_seconds: seconds.default(30),
  primary_retry_limit: count(0).nullable().default(3),
  default_retry_limit: count(0).nullable().default(2),
  default_host: host,
  default_port: port,
});

/** The longest line that the relay is known to pass on: the workspace's setting, under a host. */
export const relayLineBytes = (): number =>
  Number(process.env[agentEnv.lineBytes]) || defaultLimits.lineBytes;

const Receiver = z.object({
  max_bytes_per_line: count(1).default(relayLineBytes),
  read_timeout_seconds: seconds.nullable().default(null),
});

const Sender = z.object({
  concurrency_limit: count(1).default(50),
  queue_maxsize: count(1).nullable().default(null),
  batch_drain: flag(true),
  event_bridge_maxsize: count(1).default(1000),
  max_worker_errors: count(1).default(3),
  drain_timeout_seconds: seconds.default(2),
});

/** `client_config.json`. */
export const ClientConfig = z.object({
  host,
  port,
  logger: LoggerConfig.prefault({}),
  hyper_parameters: z
    .object({
      reconnection: Reconnection.prefault({}),
      receiver: Receiver.prefault({}),
      sender: Sender.prefault({}),
    })
    .prefault({}),
  debugger: z.object({ read_back_states: flag(true) }).prefault({}),
});
export type ClientConfig = z.infer<typeof ClientConfig>;

export interface LoadedConfig {
  config: ClientConfig;
  /** One for each key that nothing reads. */
  warnings: string[];
}

/** Reads what `run()` was given, or else `configs/client_config.json` if `folder` has one. */
export function loadConfig(given: RunOptions['config'], folder: string): LoadedConfig {
  const usual = join(folder, 'configs', 'client_config.json');
  const source = given ?? (existsSync(usual) ? usual : {});
  if (typeof source !== 'string') return checkConfig(source, () => ({ file: 'config' }));

  const file = resolve(folder, source);
  const text = readText(file);
  return checkConfig(parseJson(text, file), placesInJson(text, file));
}

function checkConfig(raw: unknown, locate: (path: PropertyKey[]) => SourcePlace): LoadedConfig {
  const parsed = ClientConfig.safeParse(raw);
  if (!parsed.success) {
    const { issues } = parsed.error;
    throw new ConclaveError('bad_config', describeIssues(issues), {
      where: locate(issues[0]?.path ?? []),
      hint: 'Correct that setting, or remove it to get its default.',
      domain: 'config',
    });
  }
  const warnings: string[] = [];
  const known = keyPaths(ClientConfig);
  for (const path of unknownKeys(raw, known)) {
    const key = path.at(-1) ?? '';
    const siblings = known.filter((other) => other.slice(0, -1).join() === path.slice(0, -1).join());
    const elsewhere = known.find((other) => other.at(-1) === key);
    const hint = elsewhere
      ? `Did you mean "${elsewhere.join('.')}"?`
      : didYouMean(
          key,
          siblings.flatMap((other) => other.slice(-1)),
        );
    const message = `"${path.join('.')}" is not a setting, and is ignored.`;
    warnings.push(describeError({ code: 'unknown_key', message, hint, where: locate(path) }));
  }
  return { config: parsed.data, warnings };
}

function keyPaths(group: z.ZodObject, above: string[] = []): string[][] {
  return Object.entries(group.shape).flatMap(([key, field]) => {
    const path = [...above, key];
    return field instanceof z.ZodPrefault ? [path, ...keyPaths(field.unwrap() as z.ZodObject, path)] : [path];
  });
}

function unknownKeys(value: unknown, known: string[][], above: string[] = []): string[][] {
  if (!isRecord(value)) return [];
  return Object.entries(value).flatMap(([key, child]) => {
    const path = [...above, key];
    return known.some((other) => other.join() === path.join()) ? unknownKeys(child, known, path) : [path];
  });
}
