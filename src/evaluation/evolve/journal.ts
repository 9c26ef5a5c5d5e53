import { appendFileSync, existsSync, mkdirSync, readdirSync, rmSync, statSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import { ConclaveError, errorInfo, systemCode } from '../../base/errors.ts';
import { documentFile } from '../../base/node/document.ts';
import { readBytes } from '../../base/node/files.ts';
import { isLocked, tryLock } from '../../base/node/lock.ts';
import { decodeText, lineAt, parseJson } from '../../base/text.ts';
import { validate } from '../../base/validate.ts';
import { Origin } from '../../model/dna/views.ts';
import { SearchEvent } from '../../model/evolve/events.ts';
import { EvolutionRequest } from '../../model/evolve/evolution.ts';
import { Space } from '../../model/evolve/space.ts';
import { prepareWorkspace, type Workspace } from '../../workspace/workspace.ts';

/** What is settled when an evolution starts. Its version is that of the events too. */
const Start = z.object({
  startedAt: z.number(),
  request: EvolutionRequest,
  evaluation: z.object({
    name: z.string(),
    file: z.string(),
    /** The ids of the cases, by their numbers in the search. */
    cases: z.array(z.string()),
    /** Of those cases and the scorers. */
    digest: z.string(),
    /** What else bears on a score, as `conditionsOf` gives it. */
    conditions: z.record(z.string(), z.string()).default({}),
  }),
  split: z.object({ search: z.array(z.number()), heldOut: z.array(z.number()) }),
  parents: z.array(
    z.object({
      name: z.string(),
      kind: Origin.shape.kind,
      folder: z.string().optional(),
      /** Where its code came from, if the user has not trusted that in the app. */
      untrusted: z.string().optional(),
      dna: z.string(),
    }),
  ),
  space: Space,
});
export type Start = z.infer<typeof Start>;

const MOST_BYTES = 256 * 1024 * 1024;
const NEWLINE = 0x0a;

const rootOf = ({ data }: Workspace) => join(data, 'evolutions');
const numbersIn = (root: string) =>
  existsSync(root)
    ? readdirSync(root)
        .filter((name) => /^\d+$/.test(name))
        .map(Number)
    : [];

export const unknownEvolution = (id: number): ConclaveError =>
  new ConclaveError('unknown_evolution', `There is no evolution ${id}.`, {
    hint: 'List them with `conclave evolutions ls`.',
  });

/** One evolution on disk: `start.json`, and `events.jsonl`, which only grows. */
export class Journal {
  readonly id: number;
  readonly #folder: string;
  readonly #events: string;
  readonly #lock: string;
  /** How much of the events has been read or written here. */
  #bytes = 0;

  /** Newest first. */
  static ids(workspace: Workspace): number[] {
    const root = rootOf(workspace);
    return numbersIn(root)
      .filter((id) => existsSync(join(root, String(id), 'start.json')))
      .sort((a, b) => b - a);
  }

  static create(workspace: Workspace, start: Start, events: SearchEvent[]): Journal {
    prepareWorkspace(workspace);
    const root = rootOf(workspace);
    mkdirSync(root, { recursive: true });
    const journal = new Journal(workspace, Math.max(0, ...numbersIn(root)) + 1);
    try {
      mkdirSync(journal.#folder);
    } catch (error) {
      if (systemCode(error) === 'EEXIST') return Journal.create(workspace, start, events);
      throw error;
    }
    for (const event of events) journal.append(event);
    journal.#startFile().write(start);
    return new Journal(workspace, journal.id);
  }

  constructor(workspace: Workspace, id: number) {
    this.id = id;
    this.#folder = join(rootOf(workspace), String(id));
    this.#events = join(this.#folder, 'events.jsonl');
    this.#lock = join(workspace.data, 'locks', `evolution-${id}.lock`);
  }

  readStart(): Start {
    const start = this.#startFile().read();
    if (start) return start;
    throw unknownEvolution(this.id);
  }

  /** The events that this object has not seen yet. A line that is being written, or that a crash cut short, is not one. */
  readNew(): SearchEvent[] {
    if (this.#size() <= this.#bytes) return [];
    const bytes = readBytes(this.#events, MOST_BYTES);
    const end = bytes.lastIndexOf(NEWLINE) + 1;
    const lines = decodeText(bytes.subarray(this.#bytes, end), this.#events).split('\n');
    const file = this.#events;
    const events = lines.flatMap((line, at) => {
      try {
        return line.trim() ? validate(SearchEvent, parseJson(line, file), file) : [];
      } catch (cause) {
        const where = { file, line: lineAt(bytes.toString('latin1'), this.#bytes) + at };
        throw ConclaveError.from({
          ...errorInfo(cause),
          where,
          hint: 'Correct that line, or remove the evolution.',
        });
      }
    });
    this.#bytes = end;
    return events;
  }

  /** Call it only under `claim`, and once every event has been read. */
  append(event: SearchEvent): void {
    if (this.#size() > this.#bytes) truncateSync(this.#events, this.#bytes);
    const line = Buffer.from(`${JSON.stringify(event)}\n`);
    appendFileSync(this.#events, line, { mode: 0o600 });
    this.#bytes += line.length;
  }

  /** Whether a living process is running it. */
  get isClaimed(): boolean {
    return isLocked(this.#lock);
  }

  /** Makes the caller the only one that writes, until the result is called. */
  claim(): () => void {
    // A reader takes the lock for a moment, to learn whether it is free.
    const release = tryLock(this.#lock, 200);
    if (release) return release;
    throw new ConclaveError('already_running', `Evolution ${this.id} is running.`, {
      hint: 'Pause it first, where it was started.',
    });
  }

  /** The empty folder stays, so that its number is never another's. */
  remove(): void {
    const release = this.claim();
    try {
      for (const file of ['start.json', 'events.jsonl']) rmSync(join(this.#folder, file), { force: true });
    } finally {
      release();
    }
  }

  #size(): number {
    return statSync(this.#events, { throwIfNoEntry: false })?.size ?? 0;
  }

  #startFile() {
    return documentFile(join(this.#folder, 'start.json'), {
      version: 1,
      schema: Start,
      maxBytes: MOST_BYTES,
    });
  }
}
