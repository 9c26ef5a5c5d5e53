import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import { type DocumentFormat, documentFile } from '../base/node/document.ts';
import { Listeners } from '../base/node/feed.ts';
import { withLockSync } from '../base/node/lock.ts';
import { requireInPlace } from '../base/node/pinned-folders.ts';
import { lockPath, prepareWorkspace, type Workspace } from './workspace.ts';

/**
 * Runs `work` while no other process changes the workspace's settings, secrets or agents. One lock covers them
 * all, so a change may span several files and two changes cannot deadlock. `work` must not be async.
 */
export function whileLocked<T>(workspace: Workspace, work: () => T): T {
  prepareWorkspace(workspace);
  return withLockSync(lockPath(workspace, 'write'), work);
}

/** A document of the workspace that the host, commands and a text editor may all change. */
export class SharedFile<T extends object> {
  readonly path: string;
  readonly #workspace: Workspace;
  readonly #document;
  #stamp?: string;
  #content?: T;

  /** `name` is a file in `.conclave`, or a whole path. */
  constructor(workspace: Workspace, name: string, format: DocumentFormat<T>) {
    this.path = resolve(workspace.data, name);
    this.#workspace = workspace;
    this.#document = documentFile(this.path, format);
  }

  /** What the file holds now. While it is unchanged this costs one `stat`, and returns the same object. */
  read(): T | undefined {
    const stats = statSync(this.path, { bigint: true, throwIfNoEntry: false });
    const stamp = stats ? `${stats.ino}:${stats.ctimeNs}:${stats.size}` : '';
    if (!stats || stamp !== this.#stamp) {
      requireInPlace(this.path);
      this.#content = this.#document.read();
      this.#stamp = stamp;
    }
    return this.#content;
  }

  /** Takes the lock, reads the file afresh, and writes what `change` makes of it. */
  update(change: (current: T | undefined) => T): void {
    whileLocked(this.#workspace, () => {
      // Two writes within one tick of the file system's clock can leave the same stamp.
      this.#stamp = undefined;
      this.#document.write(change(this.read()));
      this.#stamp = undefined;
    });
  }
}

/** A value that is computed from a shared file, and follows it. */
export class FileValue<Content, Value> {
  readonly changes = new Listeners();
  readonly #read: () => Content;
  readonly #derive: (content: Content, before?: Value) => Value;
  #content: Content;
  #value: Value;

  /** `derive` returns `before` itself for a change that listeners need not hear of. Throws if the file is faulty. */
  constructor(read: () => Content, derive: (content: Content, before?: Value) => Value) {
    this.#read = read;
    this.#derive = derive;
    this.#content = read();
    this.#value = derive(this.#content);
  }

  /** The current value. While a slip made by hand leaves the file unreadable, the last good one. */
  get(): Value {
    try {
      // Listeners are called later, since the caller may be one of them.
      if (this.#load()) queueMicrotask(() => this.changes.emit());
    } catch {
      // `refresh` and every update report the fault.
    }
    return this.#value;
  }

  /** Tells listeners if the value has changed. Throws if the file is faulty. */
  refresh(): void {
    if (this.#load()) this.changes.emit();
  }

  #load(): boolean {
    const content = this.#read();
    if (content === this.#content) return false;
    const before = this.#value;
    this.#value = this.#derive(content, before);
    this.#content = content;
    return this.#value !== before;
  }
}
