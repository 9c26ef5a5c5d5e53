import { basename, join } from 'node:path';
import { makeScratchFolder, type ScratchFolder } from '../../base/node/scratch-folder.ts';
import type { Workspace } from '../workspace.ts';
import { moveFolder } from './staging.ts';

const KEPT_MS = 10 * 60_000;

/** Keeps the clone whose projects were listed last, so that the import which follows need not download it again. */
export class ListedClone {
  readonly #workspace: Workspace;
  #kept?: { url: string; root: string; scratch: ScratchFolder; timer: NodeJS.Timeout };

  constructor(workspace: Workspace) {
    this.#workspace = workspace;
  }

  /** Takes over the folder `clone`, in place of any earlier one. */
  keep(url: string, clone: string): void {
    this.#drop();
    const scratch = makeScratchFolder(this.#workspace.data);
    const root = join(scratch.path, basename(clone));
    this.#kept = { url, root, scratch, timer: setTimeout(this.#drop, KEPT_MS).unref() };
    process.once('exit', this.#drop);
    moveFolder(clone, root);
  }

  /** Moves the clone of `url` under `staging`, and gives its folder. Undefined when it is no longer kept. */
  take(url: string, staging: string): string | undefined {
    if (this.#kept?.url !== url) return undefined;
    const root = join(staging, 'clone', basename(this.#kept.root));
    try {
      moveFolder(this.#kept.root, root);
    } finally {
      this.#drop();
    }
    return root;
  }

  readonly #drop = (): void => {
    clearTimeout(this.#kept?.timer);
    process.off('exit', this.#drop);
    this.#kept?.scratch.remove();
    this.#kept = undefined;
  };
}
