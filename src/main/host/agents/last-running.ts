import { join } from 'node:path';
import { z } from 'zod';
import { describeError, errorInfo } from '../../../base/errors.ts';
import { documentFile } from '../../../base/node/document.ts';
import { isActive } from '../../../model/agents/agent.ts';
import type { Workspace } from '../../../workspace/workspace.ts';
import type { Supervisor } from '../../supervisor/supervisor.ts';

const Running = z.object({ agents: z.array(z.string()) });

/** Starting fifty agents then writes the file a few times, not fifty. */
const WRITE_AFTER_MS = 200;

/** Keeps the names of the running agents on disk, so that after a quit or a crash they can be started again. */
export class LastRunning {
  readonly #file;
  readonly #supervisor: Supervisor;
  /** Those that an earlier host left, until each is started or the user declines. */
  #offered: string[] = [];
  #running: string[] = [];
  #written = '';
  #timer?: NodeJS.Timeout;

  constructor(workspace: Workspace, supervisor: Supervisor) {
    this.#file = documentFile(join(workspace.data, 'running.json'), { version: 1, schema: Running });
    this.#supervisor = supervisor;
    // The list is only a convenience, so a fault in it must not keep the workspace from opening.
    this.#attempt(() => {
      this.#offered = this.#file.read()?.agents ?? [];
    });
    this.#written = this.#offered.join('/');
    supervisor.changes.add(() => this.#follow());
  }

  /** In the order in which they were started. */
  offered(): string[] {
    return this.#offered.filter((name) => this.#supervisor.find(name));
  }

  decline(): void {
    this.#offered = [];
    this.#supervisor.changes.emit();
  }

  close(): void {
    clearTimeout(this.#timer);
    this.#write();
  }

  #follow(): void {
    if (this.#supervisor.closing.aborted) return;
    // A process that was started only to fork a thread has no `run`, and is not one that the user left running.
    const now = this.#supervisor.instances
      .filter(({ run, status }) => status.type === 'restarting' || (run && isActive(status)))
      .map(({ name }) => name);
    this.#running = [...new Set([...this.#running.filter((name) => now.includes(name)), ...now])];
    this.#offered = this.#offered.filter((name) => !now.includes(name));
    this.#timer ??= setTimeout(() => this.#write(), WRITE_AFTER_MS);
  }

  #write(): void {
    this.#timer = undefined;
    const agents = [...this.#running, ...this.#offered];
    if (agents.join('/') === this.#written) return;
    this.#written = agents.join('/');
    this.#attempt(() => this.#file.write({ agents }));
  }

  #attempt(work: () => void): void {
    try {
      work();
    } catch (error) {
      console.error(describeError(errorInfo(error)));
    }
  }
}
