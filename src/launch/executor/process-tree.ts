import { setTimeout as sleep } from 'node:timers/promises';
import { markOf, type ProcessId, type ProcessRow, readProcessTable } from './process-table.ts';

const pollMs = 25;

/** A process and all that it started. It remembers what it has seen, since an orphan gets another parent. */
export class ProcessTree {
  members: ProcessId[];
  readonly marks: string[];
  /** A child of ours that leads its session. */
  root?: number;

  /** Recorded members are checked by start time. */
  constructor(from: { root?: number; members?: ProcessId[]; marks?: string[] }) {
    this.root = from.root;
    this.members = from.members ?? [];
    this.marks = from.marks ?? [];
  }

  update(table: ProcessRow[]): void {
    const known = new Map(this.members.map(({ pid, started }) => [pid, started]));
    const isRoot = ({ pid, parent, leader }: ProcessRow) =>
      this.root !== undefined && (leader === this.root || (pid === this.root && parent === process.pid));
    const found = new Set(table.filter((row) => isRoot(row) || known.get(row.pid) === row.started));
    // A set's iterator also visits what is added on the way.
    for (const { pid } of found) {
      for (const row of table) if (row.parent === pid || row.leader === pid) found.add(row);
    }
    this.members = [...found].map(({ pid, started }) => ({ pid, started }));
  }

  async refresh(): Promise<void> {
    this.update(await readProcessTable());
  }

  /** A daemon has left both its parent and its session, and is known only by the mark that it inherited. */
  async refreshWithDaemons(): Promise<void> {
    const table = await readProcessTable();
    const marked = this.marks.length > 0 ? table.filter((row) => this.marks.includes(markOf(row) ?? '')) : [];
    this.members = [...this.members, ...marked];
    this.update(table);
  }

  signal(signal: NodeJS.Signals): void {
    for (const { pid } of this.members) sendSignal(pid, signal);
  }

  /** Asks every member to end, kills those that outstay `graceMs`, and waits until they are gone. */
  async end(graceMs: number): Promise<void> {
    const killAt = Date.now() + graceMs;
    // A process stuck in the kernel survives even SIGKILL, and must not hold up the app.
    const giveUpAt = killAt + 2000;
    await this.refreshWithDaemons();
    this.signal('SIGTERM');
    while (this.members.length > 0 && Date.now() < giveUpAt) {
      if (Date.now() >= killAt) this.signal('SIGKILL');
      await sleep(pollMs);
      await this.refresh();
    }
  }
}

export function sendSignal(pid: number, signal: NodeJS.Signals): void {
  // A program that never started has the pid 0, which would name this process.
  if (pid === 0) return;
  try {
    process.kill(pid, signal);
  } catch {
    // It has just ended by itself.
  }
}
