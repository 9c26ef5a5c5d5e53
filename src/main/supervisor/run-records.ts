import { rmSync } from 'node:fs';
import { z } from 'zod';
import { readJson, writeAtomically } from '../../system/files.ts';
import type { ProcessId } from './process-table.ts';
import { ProcessTree } from './process-tree.ts';

const Records = z.object({
  version: z.literal(1),
  processes: z.array(z.object({ pid: z.int().positive(), started: z.string() })),
});

/** The agents' processes, on disk, so that the next host can end any that outlive a killed one. */
export class RunRecords {
  readonly #file: string;
  #written = '';

  constructor(file: string) {
    this.#file = file;
  }

  async endLeftovers(): Promise<void> {
    const members = this.#read();
    if (members.length > 0) await new ProcessTree({ members }).end(500);
    this.write([]);
  }

  write(processes: ProcessId[]): void {
    const text = JSON.stringify({ version: 1, processes });
    if (text === this.#written) return;
    try {
      if (processes.length > 0) writeAtomically(this.#file, text);
      else rmSync(this.#file, { force: true });
      this.#written = text;
    } catch {
      // Only a second line of defence: agents also end with their link or their terminal.
    }
  }

  #read(): ProcessId[] {
    try {
      return Records.parse(readJson(this.#file)).processes;
    } catch {
      return [];
    }
  }
}
