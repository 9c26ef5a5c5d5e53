import { appendFileSync, existsSync, mkdirSync, renameSync, rmSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { inspect, styleText } from 'node:util';
import { describeError, errorInfo } from '../base/errors.ts';
import { fileError } from '../base/node/files.ts';
import { printable } from '../base/printable.ts';
import { stringifyPayload } from '../protocol/encode.ts';
import type { LoggerConfig } from './config.ts';

type Level = 'debug' | 'info' | 'warn' | 'error';

/** Writes one event a line. `fields` become `key=value` pairs, or keys of the line in a JSON log. */
export type Logger = Record<Level, (message: string, fields?: object) => void>;

const ranks = { debug: 1, info: 2, warn: 3, error: 4 };
const thresholds = { NOTSET: 1, DEBUG: 1, INFO: 2, WARN: 3, WARNING: 3, ERROR: 4, CRITICAL: 5 };
const colours = { debug: 'gray', info: 'cyan', warn: 'yellow', error: 'red' } as const;

export function makeLogger(write: (level: Level, message: string, fields?: object) => void): Logger {
  const at = (level: Level) => (message: string, fields?: object) => write(level, message, fields);
  return { debug: at('debug'), info: at('info'), warn: at('warn'), error: at('error') };
}

/** An agent's log: the console, and a file that rotates. */
export class LogWriter {
  readonly #config: LoggerConfig;
  #file: RotatingFile | undefined;
  #credit = 1;

  constructor(config: LoggerConfig, file?: string) {
    this.#config = config;
    if (file && config.enable_file_log) this.#file = new RotatingFile(file, config);
  }

  named(name: string): Logger {
    return makeLogger((level, message, fields) => this.#write(name, level, message, fields));
  }

  #write(name: string, level: Level, message: string, given: object = {}): void {
    const { log_level, log_keys, enable_console_log, enable_json_log } = this.#config;
    if (ranks[level] < thresholds[log_level] || (ranks[level] < ranks.warn && !this.#sample())) return;
    const fields = Object.entries(given instanceof Error ? { error: given } : (given ?? {})).filter(
      ([key, value]) => value !== undefined && (log_keys?.includes(key) ?? true),
    );
    const now = new Date();
    const label = level.toUpperCase().padEnd(5);
    const text = `${name} ${oneLine(message)}${fields.map(showField).join('')}\n`;
    if (enable_console_log) {
      const time = styleText('gray', now.toTimeString().slice(0, 8), { stream: process.stderr });
      process.stderr.write(`${time} ${styleText(colours[level], label, { stream: process.stderr })} ${text}`);
    }
    if (!this.#file) return;
    const head = { time: now.toISOString(), level, name, message };
    const rest = fields.map(([key, value]) => `,${toJson(key in head ? `_${key}` : key)}:${toJson(value)}`);
    try {
      this.#file.append(
        enable_json_log ? `${toJson(head).slice(0, -1)}${rest.join('')}}\n` : `${head.time} ${label} ${text}`,
      );
    } catch (error) {
      this.#file = undefined;
      this.#write(name, 'error', `The log file is now off. ${describeError(errorInfo(error))}`);
    }
  }

  /** Keeps an even share of the lines, starting with the first. */
  #sample(): boolean {
    const rate = this.#config.sample_rate;
    const keep = rate > 0 && this.#credit >= 1 - 1e-9;
    this.#credit += keep ? rate - 1 : rate;
    return keep;
  }
}

function toJson(value: unknown): string {
  try {
    return stringifyPayload(value instanceof Error ? value.message : value);
  } catch {
    return JSON.stringify(inspect(value, { breakLength: Infinity }));
  }
}

function showField([key, value]: [string, unknown]): string {
  // A traceback is the only field that may span several lines.
  if (key === 'traceback') return `\n${printable(String(value).trimEnd())}`;
  return ` ${oneLine(`${key}=${typeof value === 'string' && /^[^\s"]+$/.test(value) ? value : toJson(value)}`)}`;
}

/** Peers choose much of what is logged, so it must not break the line or steer the terminal. */
function oneLine(text: unknown): string {
  return printable(String(text)).replaceAll('\n', '\\n');
}

/** Rotates as Python's logging does: `NAME.log.1` is the newest backup, and 0 for either limit never rotates. */
class RotatingFile {
  readonly #path: string;
  readonly #config: LoggerConfig;
  #size: number | undefined;

  constructor(path: string, config: LoggerConfig) {
    this.#path = path;
    this.#config = config;
  }

  append(line: string): void {
    const { max_file_size, backup_count } = this.#config;
    try {
      if (this.#size === undefined) mkdirSync(dirname(this.#path), { recursive: true });
      this.#size ??= statSync(this.#path, { throwIfNoEntry: false })?.size ?? 0;
      const bytes = Buffer.byteLength(line);
      if (max_file_size && backup_count && this.#size > 0 && this.#size + bytes > max_file_size) {
        this.#rotate(backup_count);
        this.#size = 0;
      }
      appendFileSync(this.#path, line);
      this.#size += bytes;
    } catch (cause) {
      throw fileError(cause, this.#path);
    }
  }

  #rotate(backups: number): void {
    const numbered = (index: number) => (index === 0 ? this.#path : `${this.#path}.${index}`);
    rmSync(numbered(backups), { force: true });
    for (let index = backups; index > 0; index--) {
      if (existsSync(numbered(index - 1))) renameSync(numbered(index - 1), numbered(index));
    }
  }
}
