import { existsSync, mkdirSync, mkdtempSync, readdirSync, rmdirSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { ConclaveError } from '../../base/errors.ts';
import { fileError } from '../../base/node/files.ts';
import type { TrashedAgent } from '../../model/agents/agent.ts';
import type { Workspace } from '../workspace.ts';
import { agentName } from './folders.ts';
import { moveFolder } from './staging.ts';

/**
 * Removed agents, whole, each as `trash/TIME-RANDOM/agent_Name`. Not the system's trash, which a headless
 * machine lacks and nothing can restore from. Of a linked folder, only the link is moved.
 */
export class Trash {
  readonly #folder: string;
  readonly #agents: string;

  constructor({ data, agents }: Workspace) {
    this.#folder = join(data, 'trash');
    this.#agents = agents;
  }

  /** The latest first. */
  list(): TrashedAgent[] {
    return this.#entries().map(({ id, folder }) => ({
      id,
      agent: agentName(folder),
      removedAt: Number.parseInt(id, 10),
    }));
  }

  add(path: string): TrashedAgent {
    const removedAt = Date.now();
    try {
      mkdirSync(this.#folder, { recursive: true });
      const place = mkdtempSync(join(this.#folder, `${removedAt}-`));
      moveFolder(path, join(place, basename(path)));
      return { id: basename(place), agent: agentName(basename(path)), removedAt };
    } catch (cause) {
      throw fileError(cause, path);
    }
  }

  /** Takes an id, or the name of the agent that was removed last under it. Returns the agent's name. */
  restore(wanted: string): string {
    const entry = this.#entries().find(
      ({ id, folder }) => id === wanted || agentName(folder) === agentName(wanted),
    );
    if (!entry) {
      throw new ConclaveError('not_in_trash', `"${wanted}" is not in the trash.`, {
        hint: '`conclave trash` lists what is.',
      });
    }
    const name = agentName(entry.folder);
    const target = join(this.#agents, entry.folder);
    if (existsSync(target)) {
      throw new ConclaveError('name_taken', `There is another agent named ${name} now.`, {
        hint: 'Rename its folder or remove it first.',
      });
    }
    moveFolder(join(this.#folder, entry.id, entry.folder), target);
    rmdirSync(join(this.#folder, entry.id));
    return name;
  }

  empty(): Promise<void> {
    return rm(this.#folder, { recursive: true, force: true });
  }

  #entries(): { id: string; folder: string }[] {
    const ids = existsSync(this.#folder) ? readdirSync(this.#folder).filter((id) => /^\d+-/.test(id)) : [];
    return ids
      .sort()
      .reverse()
      .flatMap((id) =>
        readdirSync(join(this.#folder, id))
          .filter((name) => name.startsWith('agent_'))
          .map((folder) => ({ id, folder })),
      );
  }
}
