import { join } from 'node:path';
import { z } from 'zod';
import { Limits } from '../base/limits.ts';
import { documentFile } from '../base/node/document.ts';
import { Listeners } from '../base/node/feed.ts';
import { validate } from '../base/validate.ts';
import type { Workspace } from './workspace.ts';

export interface Section<T> {
  get(): T;
  set(value: T): void;
  onChange(listener: () => void): () => void;
}

export interface Settings {
  /** One top-level key of `settings.json`. Its schema must accept `{}`, which gives the defaults. */
  section<T>(name: string, schema: z.ZodType<T>): Section<T>;
}

export function openSettings(workspace: Workspace): Settings {
  const path = join(workspace.data, 'settings.json');
  const file = documentFile(path, { version: 1, schema: z.record(z.string(), z.unknown()) });
  const sections = new Map<string, Section<unknown>>();

  function open<T>(name: string, schema: z.ZodType<T>): Section<T> {
    const check = (value: unknown) =>
      validate(z.record(z.string(), schema), { [name]: value }, path)[name] as T;
    const listeners = new Listeners();
    let current = check(file.read()?.[name] ?? {});
    return {
      get: () => current,
      set(value) {
        const next = check(value);
        // Read again, so that an edit made by hand to another section is kept.
        file.write({ ...file.read(), [name]: next });
        current = next;
        listeners.emit();
      },
      onChange: listeners.add,
    };
  }

  return {
    section<T>(name: string, schema: z.ZodType<T>) {
      if (!sections.has(name)) sections.set(name, open(name, schema));
      return sections.get(name) as Section<T>;
    },
  };
}

/** For what runs with no host around it. */
export function openLimits(workspace: Workspace): Section<Limits> {
  return openSettings(workspace).section('limits', Limits);
}
