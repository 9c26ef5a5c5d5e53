import { type ChildProcess, spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import { readJson, writeAtomically } from '../../base/node/files.ts';
import { modulePath } from '../../base/node/paths.ts';
import { ProcessTree } from './process-tree.ts';

const suffix = '.processes.json';

const Records = z.object({
  version: z.literal(1),
  processes: z.array(z.object({ pid: z.int().positive(), started: z.string() })),
  marks: z.array(z.uuid()).default([]),
});

/** Ends those of a record's processes that still run, and removes the record. */
export async function endRecorded(file: string): Promise<void> {
  try {
    const { processes, marks } = Records.parse(readJson(file));
    await new ProcessTree({ members: processes, marks }).end(500);
  } catch {
    // Another reaper was first, or the record says nothing that is safe to act on.
  }
  rmSync(file, { force: true });
}

/**
 * The agents' processes, on disk. If the host is killed, a reaper that outlives it ends them; if that is
 * killed too, the next host does. Each host has its own file, so a late reaper cannot end the next one's agents.
 */
export class RunRecords {
  readonly #folder: string;
  readonly #file: string;
  #written = '';
  #reaper?: ChildProcess;

  constructor(folder: string) {
    this.#folder = folder;
    this.#file = join(folder, randomUUID() + suffix);
  }

  async endLeftovers(): Promise<void> {
    const names = existsSync(this.#folder) ? readdirSync(this.#folder) : [];
    const records = names.filter((name) => name.endsWith(suffix));
    await Promise.all(records.map((name) => endRecorded(join(this.#folder, name))));
  }

  write(trees: ProcessTree[]): void {
    const processes = trees.flatMap(({ members }) => members);
    const text = JSON.stringify({ version: 1, processes, marks: trees.flatMap(({ marks }) => marks) });
    if (text === this.#written) return;
    try {
      if (processes.length > 0) writeAtomically(this.#file, text);
      else rmSync(this.#file, { force: true });
      this.#written = text;
      if (processes.length > 0) this.#reaper ??= startReaper(this.#file);
    } catch {
      // The record is only a fallback, since agents also end with their link or their terminal.
    }
  }

  /** Call it once the agents have ended. */
  async close(): Promise<void> {
    this.write([]);
    if (this.#reaper?.kill('SIGKILL')) await once(this.#reaper, 'exit');
  }
}

/** The reaper wakes when its standard input closes, which only the host's end does. */
function startReaper(file: string): ChildProcess {
  const node = [process.execPath, modulePath('launch/executor/reaper'), file];
  // A shell does the waiting where there is one: it takes 1 MB, and Node 40.
  const [program = '', ...args] =
    process.platform === 'win32' ? node : ['/bin/sh', '-c', 'read _; exec "$@"', 'conclave-reaper', ...node];
  return spawn(program, args, {
    detached: true,
    windowsHide: true,
    stdio: ['pipe', 'ignore', 'ignore'],
    env: { ...process.env, ELECTRON_RUN_AS_NODE: '1' },
  }).on('error', console.error);
}
