// What one start of an agent was given, so that a rerun can give it the same. A record is kept apart from the loom:
// typed input may hold a password, and an imported thread must not choose the arguments of a program here.

import { randomBytes } from 'node:crypto';
import { readdirSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import { z } from 'zod';
import { documentFile } from '../base/node/document.ts';
import type { WorkspaceConfig } from '../workspace/config.ts';
import { prepareWorkspace } from '../workspace/workspace.ts';

/** `prompt` is what the program had printed on the cursor's line when the first key came. */
const TypedLine = z.object({ at: z.number(), prompt: z.string(), keys: z.string() });
export type TypedLine = z.infer<typeof TypedLine>;

const Given = z.object({ args: z.array(z.string()), typed: z.array(TypedLine) });

const Stored = z.object({
  folder: z.string(),
  startedAt: z.number(),
  /** Whether `conclave run` started it, in a terminal whose input is not seen. */
  isForeground: z.boolean(),
  /** Whether it ended by itself, and so can be waited for. */
  exited: z.boolean(),
  /** When its input passed the limit, after which none was kept. */
  cutAt: z.number().optional(),
  /** Its arguments and typed input, encrypted. */
  sealed: z.base64(),
});

export type LaunchRecord = Omit<z.infer<typeof Stored>, 'sealed'> & z.infer<typeof Given>;

/** What is typed past this is not kept. */
export const MOST_TYPED_CHARS = 2_000_000;
/** Has room for that input with its escapes, its prompts and Base64. */
const MOST_RECORD_BYTES = 64 * 1024 * 1024;
/** The oldest records are removed once there are more than this. */
const MOST_RECORDS = 10_000;
const PROMPT_CHARS = 200;
/** What a terminal answers by itself: its cursor's place, its abilities, its colours and its focus. */
// biome-ignore lint/suspicious/noControlCharactersInRegex: these are escape sequences
const TERMINAL_REPLY = /^\x1b(?:\[[?>]?[\d;$]*[RcnyIO]$|[\]P])/;

const folderOf = ({ workspace }: WorkspaceConfig) => join(workspace.data, 'launches');
const fileOf = (config: WorkspaceConfig, id: string) =>
  documentFile(join(folderOf(config), `${id}.json`), {
    version: 1,
    schema: Stored,
    maxBytes: MOST_RECORD_BYTES,
  });

/** The line that the cursor is on, in what a program has printed. */
export const promptIn = (printed: string): string =>
  (
    stripVTControlCharacters(printed)
      .split(/[\r\n]/)
      .at(-1) ?? ''
  ).trim();

/** Follows one start of an agent. It writes nothing unless the agent calls a model. */
export class LaunchRecorder {
  readonly #id = randomBytes(9).toString('hex');
  readonly #config: WorkspaceConfig;
  readonly #record: LaunchRecord;
  #printed = '';
  #typedChars = 0;
  #state: 'unsaved' | 'saved' | 'changed' = 'unsaved';

  constructor(config: WorkspaceConfig, start: Pick<LaunchRecord, 'folder' | 'args' | 'isForeground'>) {
    this.#config = config;
    this.#record = { ...start, startedAt: Date.now(), exited: false, typed: [] };
  }

  printed(text: string): void {
    this.#printed = (this.#printed + text.slice(-PROMPT_CHARS)).slice(-PROMPT_CHARS);
  }

  typed(text: string): void {
    if (TERMINAL_REPLY.test(text) || this.#record.cutAt !== undefined) return;
    this.#typedChars += text.length;
    const { typed } = this.#record;
    const last = typed.at(-1);
    if (this.#typedChars > MOST_TYPED_CHARS) this.#record.cutAt = Date.now();
    else if (last && !/[\r\n]$/.test(last.keys)) last.keys += text;
    else typed.push({ at: Date.now(), prompt: promptIn(this.#printed), keys: text });
    if (this.#state === 'saved') this.#state = 'changed';
  }

  exited(): void {
    this.#record.exited = true;
    if (this.#state !== 'unsaved') this.#write();
  }

  /** Gives the record's id, or undefined while it cannot be written. */
  save(): string | undefined {
    if (this.#state !== 'saved') this.#write();
    return this.#state === 'saved' ? this.#id : undefined;
  }

  #write(): void {
    const { args, typed, ...start } = this.#record;
    try {
      const sealed = this.#config.secrets.seal(Buffer.from(JSON.stringify({ args, typed })));
      prepareWorkspace(this.#config.workspace);
      fileOf(this.#config, this.#id).write({ ...start, sealed: Buffer.from(sealed).toString('base64') });
      const isNew = this.#state === 'unsaved';
      this.#state = 'saved';
      if (isNew) removeOldest(folderOf(this.#config));
    } catch {
      // A model call must not fail for this. A rerun of its turn says that there is no record.
    }
  }
}

/** A tenth of the records are removed together, so that the files' times seldom need to be read. */
function removeOldest(folder: string): void {
  const names = readdirSync(folder);
  if (names.length <= MOST_RECORDS) return;
  const files = names.map((name) => ({ path: join(folder, name), at: statSync(join(folder, name)).mtimeMs }));
  for (const { path } of files.sort((a, b) => a.at - b.at).slice(0, MOST_RECORDS / 10))
    rmSync(path, { force: true });
}

/** Undefined when this workspace has no such record, as for a thread that was imported. */
export function readLaunchRecord(config: WorkspaceConfig, id: string): LaunchRecord | undefined {
  const stored = /^[0-9a-f]+$/.test(id) ? fileOf(config, id).read() : undefined;
  if (!stored) return undefined;
  const { sealed, ...start } = stored;
  const given = config.secrets.unseal(Buffer.from(sealed, 'base64')).toString();
  return { ...start, ...Given.parse(JSON.parse(given)) };
}
