import { existsSync, mkdtempSync, readdirSync, renameSync, rmSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { ConclaveError } from '../../base/errors.ts';
import { fileError } from '../../base/node/files.ts';
import { makeFolder } from '../../base/node/pinned-folders.ts';
import type { TrashedAgent } from '../../model/agents/agent.ts';
import { logFilesOf, logFolder } from '../logs/log-file.ts';
import { whileLocked } from '../shared-file.ts';
import type { Workspace } from '../workspace.ts';
import { agentName } from './folders.ts';
import { moveFolder, withStaging } from './staging.ts';

/**
 * Removed agents, whole, each as `trash/TIME-RANDOM/agent_Name` with its logs in `logs` beside it. Not the
 * system's trash, which a headless machine lacks and nothing can restore from. Of a linked folder, only the link
 * is moved.
 */
export class Trash {
  readonly #workspace: Workspace;
  readonly #folder: string;
  readonly #logs: string;

  constructor(workspace: Workspace) {
    this.#workspace = workspace;
    this.#folder = join(workspace.data, 'trash');
    this.#logs = logFolder(workspace);
  }

  /** The latest first. */
  list(): TrashedAgent[] {
    return this.#entries().map(({ folder: _, ...trashed }) => trashed);
  }

  add(path: string): TrashedAgent {
    const removedAt = Date.now();
    const agent = agentName(basename(path));
    return whileLocked(this.#workspace, () => {
      try {
        makeFolder(this.#folder);
        const place = mkdtempSync(join(this.#folder, `${removedAt}-`));
        moveFolder(path, join(place, basename(path)));
        moveLogs(agent, this.#logs, join(place, 'logs'));
        return { id: basename(place), agent, removedAt };
      } catch (cause) {
        throw fileError(cause, path);
      }
    });
  }

  /** Takes an id, or the name of the agent that was removed last under it. */
  restore(wanted: string): TrashedAgent {
    return whileLocked(this.#workspace, () => {
      const entry = this.#entries().find(({ id, agent }) => id === wanted || agent === agentName(wanted));
      if (!entry) {
        throw new ConclaveError('not_in_trash', `"${wanted}" is not in the trash.`, {
          hint: '`conclave trash` lists what is.',
        });
      }
      const { id, agent, removedAt, folder } = entry;
      const target = join(this.#workspace.agents, folder);
      if (existsSync(target)) {
        throw new ConclaveError('name_taken', `There is another agent named ${agent} now.`, {
          hint: 'Rename its folder or remove it first.',
        });
      }
      moveFolder(join(this.#folder, id, folder), target);
      moveLogs(agent, join(this.#folder, id, 'logs'), this.#logs);
      rmSync(join(this.#folder, id), { recursive: true });
      return { id, agent, removedAt };
    });
  }

  /** Deletes the removed agents and their logs for good. */
  empty(): Promise<void> {
    return withStaging(this.#workspace, async (staging) => {
      const emptied = join(staging, 'trash');
      whileLocked(this.#workspace, () => {
        // The first release left the logs of a removed agent among those of the others.
        for (const { agent, folder } of this.#entries())
          if (!existsSync(join(this.#workspace.agents, folder))) this.discardLogs(agent);
        if (existsSync(this.#folder)) renameSync(this.#folder, emptied);
      });
      await rm(emptied, { recursive: true, force: true });
    });
  }

  /** Deletes the logs that an earlier agent of this name left behind, and returns whether there were any. */
  discardLogs(agent: string): boolean {
    const files = logFilesOf(agent, this.#logs);
    for (const file of files) rmSync(join(this.#logs, file));
    return files.length > 0;
  }

  #entries(): (TrashedAgent & { folder: string })[] {
    const ids = existsSync(this.#folder) ? readdirSync(this.#folder).filter((id) => /^\d+-/.test(id)) : [];
    return ids
      .sort()
      .reverse()
      .flatMap((id) =>
        readdirSync(join(this.#folder, id))
          .filter((name) => name.startsWith('agent_'))
          .map((folder) => ({ id, agent: agentName(folder), removedAt: Number.parseInt(id, 10), folder })),
      );
  }
}

function moveLogs(agent: string, from: string, to: string): void {
  for (const file of logFilesOf(agent, from)) {
    makeFolder(to);
    renameSync(join(from, file), join(to, file));
  }
}
