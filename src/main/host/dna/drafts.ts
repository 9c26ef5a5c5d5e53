import { existsSync, readdirSync, rmSync } from 'node:fs';
import { basename, join } from 'node:path';
import { describeError, errorInfo } from '../../../base/errors.ts';
import { mapStrings } from '../../../base/map-strings.ts';
import { documentFile } from '../../../base/node/document.ts';
import { MergePlan } from '../../../model/dna/plan.ts';
import { Draft } from '../../../model/dna/views.ts';
import type { Core } from '../core.ts';

/** The ids of the JSON files in a folder that may not exist yet. */
export function jsonFileIds(folder: string): string[] {
  const names = existsSync(folder) ? readdirSync(folder) : [];
  return names.filter((name) => name.endsWith('.json')).map((name) => basename(name, '.json'));
}

/** Unsaved merges, a file each. A draft is on the disk by the time its save is acknowledged. */
export class Drafts {
  readonly #core: Core;
  readonly #folder: string;

  constructor(core: Core) {
    this.#core = core;
    this.#folder = join(core.workspace.data, 'dna', 'drafts');
  }

  ids(): string[] {
    return jsonFileIds(this.#folder);
  }

  /** Newest first. A file that cannot be read stays where it is, and hides no other. */
  list(): Draft[] {
    const drafts = this.ids().flatMap((id) => {
      try {
        const draft = this.#file(id).read();
        return draft ? [{ id, ...draft }] : [];
      } catch (error) {
        console.error(describeError(errorInfo(error)));
        return [];
      }
    });
    return drafts.sort((a, b) => b.savedAt - a.savedAt);
  }

  save(id: string, plan: MergePlan): void {
    const masked = MergePlan.parse(mapStrings(plan, this.#core.secrets.mask));
    this.#file(id).write({ plan: masked, savedAt: Date.now() });
  }

  delete(id: string): void {
    rmSync(join(this.#folder, `${id}.json`), { force: true });
  }

  #file(id: string) {
    const maxBytes = this.#core.limits.get().dnaBytes;
    return documentFile(join(this.#folder, `${id}.json`), {
      version: 1,
      schema: Draft.omit({ id: true }),
      maxBytes,
    });
  }
}
