import { randomUUID } from 'node:crypto';
import { existsSync, readdirSync, rmSync } from 'node:fs';
import { basename, join } from 'node:path';
import { z } from 'zod';
import { ConclaveError, describeError, errorInfo } from '../../../base/errors.ts';
import { mapStrings } from '../../../base/map-strings.ts';
import { documentFile } from '../../../base/node/document.ts';
import { Listeners } from '../../../base/node/feed.ts';
import { canonicalPlan, withRenaming } from '../../../model/dna/changes.ts';
import { MergePlan } from '../../../model/dna/plan.ts';
import type { MergeDraft } from '../../../model/dna/views.ts';
import type { Core } from '../core.ts';

/** The ids of the JSON files in a folder that may not exist yet. */
export function jsonFileIds(folder: string): string[] {
  const names = existsSync(folder) ? readdirSync(folder) : [];
  return names.filter((name) => name.endsWith('.json')).map((name) => basename(name, '.json'));
}

const DRAFT_VERSION = 2;

/** In version 1, a strand had one set of `renamedStates`, which applied after everything that was typed. */
const Version1Renames = z.object({
  strands: z
    .record(z.string(), z.object({ renamedStates: z.record(z.string(), z.string()).optional() }))
    .default({}),
});

/** Reads a plan of either version, and gives it in the current form. */
const StoredPlan = z.unknown().transform((json, context) => {
  const [plan, old] = [MergePlan.safeParse(json), Version1Renames.safeParse(json)];
  for (const { message, path } of (plan.error ?? old.error)?.issues ?? [])
    context.addIssue({ code: 'custom', message, path });
  if (!plan.data || !old.data) return z.NEVER;
  const renamed = Object.entries(old.data.strands).reduce(
    (current, [strand, { renamedStates: names }]) =>
      names ? withRenaming(current, strand, { names }) : current,
    plan.data,
  );
  return canonicalPlan(renamed);
});

const StoredDraft = z.object({
  plan: StoredPlan,
  savedAt: z.number(),
  revision: z.string().default('first'),
});

/** Stores each unsaved merge in a file. A draft is on the disk by the time its save is acknowledged. */
export class Drafts {
  readonly #core: Core;
  readonly #folder: string;
  readonly #listeners = new Listeners();
  readonly onChange = this.#listeners.add;

  constructor(core: Core) {
    this.#core = core;
    this.#folder = join(core.workspace.data, 'dna', 'drafts');
  }

  ids(): string[] {
    return jsonFileIds(this.#folder);
  }

  /** Lists the drafts, newest first. A file that cannot be read is left in place, and the others are still listed. */
  list(): MergeDraft[] {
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

  /** With `from`, it does not overwrite what another window has saved since that revision. */
  save(id: string, plan: MergePlan, from?: { window: string; revision?: string }): { revision: string } {
    const stored = from && this.#file(id).read();
    // A window does not know the revision of its own last save if the answer was lost.
    if (stored && stored.revision !== from.revision && !stored.revision.startsWith(`${from.window}:`)) {
      throw new ConclaveError('changed_elsewhere', 'This draft has been changed in another window.', {
        hint: 'Save your version as a new draft.',
      });
    }
    const masked = MergePlan.parse(mapStrings(plan, this.#core.secrets.mask));
    const revision = `${from?.window ?? ''}:${randomUUID()}`;
    this.#file(id).write({ plan: masked, savedAt: Date.now(), revision });
    this.#listeners.emit();
    return { revision };
  }

  delete(id: string): void {
    rmSync(join(this.#folder, `${id}.json`), { force: true });
    this.#listeners.emit();
  }

  #file(id: string) {
    const maxBytes = this.#core.limits.get().dnaBytes;
    return documentFile(join(this.#folder, `${id}.json`), {
      version: DRAFT_VERSION,
      schema: StoredDraft,
      maxBytes,
    });
  }
}
