import { appendFileSync, existsSync, readdirSync, renameSync, statSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { systemCode } from '../../base/errors.ts';
import { fileError } from '../../base/node/files.ts';
import { makeFolder } from '../../base/node/pinned-folders.ts';
import type { LogLine } from '../../model/agents/agent.ts';
import type { Workspace } from '../workspace.ts';
import { asLeftOnScreen } from './screen-line.ts';

const maxFileBytes = 4 * 1024 * 1024;
const maxLineChars = 16_384;
const flushMs = 200;

export const logFolder = ({ data }: Workspace): string => join(data, 'logs');

/** The names of the files in `folder` that hold the logs of an agent and of its instances. */
export function logFilesOf(agent: string, folder: string): string[] {
  const files = existsSync(folder) ? readdirSync(folder) : [];
  return files.filter((file) => /^(.*?)(?:#[^#.]+)?\.log(?:\.1)?$/.exec(file)?.[1]?.normalize() === agent);
}

/** An agent's output as plain lines, each after its time and a tab. The file before the current one is kept. */
export class LogFile {
  readonly #name: string;
  readonly #file: string;
  readonly #mask: (text: string) => string;
  readonly #onFault: (error: unknown) => void;
  #openLine = '';
  #unwritten = '';
  #timer?: NodeJS.Timeout;

  constructor(
    folder: string,
    name: string,
    mask: (text: string) => string,
    onFault: (error: unknown) => void,
  ) {
    this.#name = name;
    this.#file = join(folder, `${name}.log`);
    this.#mask = mask;
    this.#onFault = onFault;
  }

  write(text: string): void {
    const end = text.lastIndexOf('\n');
    if (end !== -1) {
      this.#unwritten += this.#format(this.#openLine + text.slice(0, end));
      this.#openLine = '';
      this.#timer ??= setTimeout(() => this.flush(), flushMs);
    }
    if (this.#openLine.length <= maxLineChars) this.#openLine += text.slice(end + 1);
  }

  flush(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    const text = this.#unwritten;
    this.#unwritten = '';
    if (!text) return;
    try {
      makeFolder(dirname(this.#file));
      const size = statSync(this.#file, { throwIfNoEntry: false })?.size ?? 0;
      if (size >= maxFileBytes) renameSync(this.#file, `${this.#file}.1`);
      appendFileSync(this.#file, text, { mode: 0o600 });
    } catch (cause) {
      this.#onFault(fileError(cause, this.#file));
    }
  }

  /** The last `limit` lines that contain `search` in any case, as they stand at the call, and how many do. */
  async read(search: string, limit: number): Promise<{ lines: LogLine[]; total: number }> {
    this.flush();
    const size = statSync(this.#file, { throwIfNoEntry: false })?.size ?? 0;
    const openLine = this.#openLine && this.#format(this.#openLine);
    const [older, newer] = await Promise.all([readIfThere(`${this.#file}.1`), readIfThere(this.#file)]);
    // The lines are masked again, in case a secret was stored after it had been printed.
    const text = this.#mask(`${older}${newer.subarray(0, size)}${openLine}`);
    const needle = search.toLowerCase();
    const body = (line: string) => line.slice(line.indexOf('\t') + 1);
    const found = text.split('\n').filter((line) => line && body(line).toLowerCase().includes(needle));
    const lines = found
      .slice(-limit)
      .map((line) => ({ name: this.#name, at: Date.parse(line.split('\t', 1)[0] ?? ''), text: body(line) }));
    return { lines, total: found.length };
  }

  #format(lines: string): string {
    const time = new Date().toISOString();
    // The line is masked again, since removing colours or a corrected letter may join the halves of a secret.
    return this.#mask(lines.split('\n').map(asLeftOnScreen).join('\n'))
      .split('\n')
      .map(
        (line) =>
          `${time}\t${line.length > maxLineChars ? `${line.slice(0, maxLineChars)} [line cut]` : line}\n`,
      )
      .join('');
  }
}

async function readIfThere(file: string): Promise<Buffer> {
  try {
    return await readFile(file);
  } catch (cause) {
    if (systemCode(cause) === 'ENOENT') return Buffer.alloc(0);
    throw fileError(cause, file);
  }
}
