import { lstatSync, realpathSync, statSync } from 'node:fs';
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from 'node:path';
import picomatch from 'picomatch';
import { configError, GateError, policyError } from '../errors.ts';

/** No gate may touch these paths: they hold keys, or run code when another program reads them. */
const alwaysForbidden = ['**/.git', '**/.conclave', '**/.env', '**/.env.!(example|sample)'];

export interface Place {
  /** With every symbolic link followed. */
  absolute: string;
  /** From the root, with forward slashes. */
  path: string;
}

/** Makes equal the spellings that some file system takes for the same name. */
function fold(path: string): string {
  return path
    .normalize('NFKC')
    .toUpperCase()
    .toLowerCase()
    .replace(/(?<=[^./ ])[. ]+(?=\/|$)|:[^/]*/g, '');
}

const within = (path: string, folder: string) =>
  folder === '' || path === folder || path.startsWith(`${folder}/`);

/** Decides which paths a gate may touch. It judges where a path really leads, and not only how it is written. */
export class PathGuard {
  readonly root: string;

  readonly #given: string;
  readonly #writeScope: string[];
  readonly #forbidden: string[];
  readonly #matchesForbidden: (path: string) => boolean;

  constructor(root: string, writeScope: readonly string[], forbidden: readonly string[]) {
    this.#given = resolve(root);
    if (!statSync(this.#given, { throwIfNoEntry: false })?.isDirectory())
      throw configError(
        'bad_root',
        `${this.#given} is not a folder.`,
        'Give the folder that the gates may see.',
      );
    this.root = realpathSync.native(this.#given);
    const inside = (path: string) => {
      const normal = isAbsolute(path) ? undefined : this.#relative(resolve(this.root, path));
      if (normal !== undefined) return normal;
      throw configError(
        'bad_scope',
        `"${path}" is not a path under the root.`,
        'Write it relative to the root.',
      );
    };
    // A symbolic link in the write scope or the forbidden list also covers its target.
    const both = (path: string) => [
      inside(path),
      this.#relative(follow(resolve(this.root, path))) ?? inside(path),
    ];
    const pattern = writeScope.find((path) => path.includes('*'));
    if (pattern) {
      const hint = 'Name a folder or a file. A folder covers all that is under it.';
      throw configError('bad_scope', `The write scope cannot hold a pattern such as "${pattern}".`, hint);
    }
    this.#writeScope = writeScope.flatMap(both);
    this.#forbidden = forbidden.flatMap(both).map(fold);
    const patterns = [...alwaysForbidden, ...this.#forbidden.filter(Boolean)];
    this.#matchesForbidden = picomatch(patterns, { dot: true, nonegate: true });
  }

  isForbidden(path: string): boolean {
    const folded = fold(path);
    const steps = folded.split('/');
    return (
      this.#forbidden.some((folder) => within(folded, folder)) ||
      steps.some((_, index) => this.#matchesForbidden(steps.slice(0, index + 1).join('/')))
    );
  }

  forReading(given: string): Place {
    if (given.includes('\0')) throw new GateError('bad_path', 'A path cannot hold a NUL character.');
    const written =
      this.#relative(resolve(this.#given, given), this.#given) ?? this.#relative(resolve(this.root, given));
    const absolute = written === undefined ? undefined : follow(join(this.root, written));
    const path = this.#relative(absolute);
    if (written === undefined || absolute === undefined || path === undefined)
      throw policyError(
        'outside_workspace',
        `${given} leads outside the workspace.`,
        'Use a path under its root.',
      );
    if (this.isForbidden(written) || this.isForbidden(path))
      throw policyError('forbidden_path', `${given} is forbidden.`, 'Work without it.');
    return { absolute, path };
  }

  forWriting(given: string): Place {
    const place = this.forReading(given);
    // The write scope is compared exactly: where `SRC` is another folder than `src`, it must not pass for it.
    if (this.#writeScope.some((folder) => within(place.path, folder))) return place;
    const scope = [...new Set(this.#writeScope)].map((path) => path || '.').join(', ');
    const hint = scope ? `It covers ${scope}.` : 'The workspace is read-only.';
    throw policyError('outside_write_scope', `${given} is outside the write scope.`, hint);
  }

  #relative(absolute: string | undefined, root = this.root): string | undefined {
    if (absolute === undefined) return undefined;
    const path = relative(root, absolute);
    return isAbsolute(path) || path.split(sep)[0] === '..' ? undefined : path.replaceAll(sep, '/');
  }
}

/** The real path, of a file that may not exist yet. Undefined for a link that leads nowhere. */
function follow(path: string): string | undefined {
  try {
    return realpathSync.native(path);
  } catch {
    if (exists(path) || dirname(path) === path) return undefined;
    const parent = follow(dirname(path));
    return parent && join(parent, basename(path));
  }
}

function exists(path: string): boolean {
  try {
    return !!lstatSync(path);
  } catch {
    return false;
  }
}
