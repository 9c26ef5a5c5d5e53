import { describeError, errorInfo } from '../../base/errors.ts';
import type { Masker } from '../../base/mask.ts';
import { Listeners, until } from '../../base/node/feed.ts';
import { SecretFilter } from '../../base/secret-filter.ts';
import type { OutputChunk } from '../../model/agents/agent.ts';
import { LogFile } from './log-file.ts';

const keptChars = 200_000;
const earlierLines = 200;

/** Returns to the main screen and shows the cursor, which a program that was killed had no chance to do. */
const restoreScreen = '\x1b[?1047l\x1b[?25h';

const dim = (text: string) => `\x1b[0;2m${text}\x1b[0m`;

/** All that one agent prints, masked: the recent part for terminals, and the rest in its log. */
export class AgentOutput {
  readonly log: LogFile;
  readonly #secrets: Masker;
  readonly #filter: SecretFilter;
  readonly #changes = new Listeners();
  readonly onChange = this.#changes.add;
  #recent = '';
  #cursor = 0;
  #atLineStart = true;
  #logFault = '';

  constructor(logFolder: string, name: string, secrets: Masker) {
    this.#secrets = secrets;
    this.#filter = new SecretFilter(secrets);
    this.log = new LogFile(
      logFolder,
      name,
      (text) => secrets.mask(text),
      (error) => this.#showLogFault(error),
    );
  }

  get cursor(): number {
    return this.#cursor;
  }

  write(text: string): void {
    this.#append(this.#filter.write(text));
  }

  /** A line from the supervisor, between those of the agent's processes. */
  note(text: string): void {
    this.#append(this.#filter.end());
    const line = dim(`── ${this.#secrets.mask(text).replace(/\s*\n\s*/g, ' ')}`);
    this.#append(`${restoreScreen}${this.#atLineStart ? '' : '\r\n'}${line}\r\n`);
  }

  since(after: number): OutputChunk {
    const fresh = Math.min(this.#cursor - after, keptChars);
    const text = fresh > 0 ? this.#recent.slice(-fresh) : '';
    return { text, cursor: this.#cursor, skipped: Math.max(0, this.#cursor - after - text.length) };
  }

  /** With `after`, waits for output past it. Without, answers at once with what a new terminal should show. */
  async read(after?: number, signal?: AbortSignal): Promise<OutputChunk> {
    if (after === undefined) return this.#cursor > 0 ? this.#screen() : this.#earlier();
    await until(this.#changes.add, () => after !== this.#cursor, signal);
    return this.since(after > this.#cursor ? 0 : after);
  }

  #screen(): OutputChunk {
    const chunk = this.since(0);
    return { ...chunk, text: this.#secrets.mask(chunk.text) };
  }

  /** The end of the log, for an agent that has printed nothing since the host started. */
  async #earlier(): Promise<OutputChunk> {
    const { lines } = await this.log.read('', earlierLines);
    return { text: lines.map(({ text }) => `${dim(text)}\r\n`).join(''), cursor: 0, skipped: 0 };
  }

  #append(text: string): void {
    if (!text) return;
    this.log.write(text);
    this.#show(text);
  }

  #show(text: string): void {
    this.#recent += text;
    if (this.#recent.length > 2 * keptChars) this.#recent = this.#recent.slice(-keptChars);
    this.#cursor += text.length;
    this.#atLineStart = text.endsWith('\n');
    this.#changes.emit();
  }

  #showLogFault(error: unknown): void {
    const fault = describeError(errorInfo(error));
    if (fault !== this.#logFault) this.#show(`\r\n${dim(`── The log is not being kept. ${fault}`)}\r\n`);
    this.#logFault = fault;
  }
}
