import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import { Limits } from '../base/limits.ts';
import { validate } from '../base/validate.ts';
import { FileValue, SharedFile, whileLocked } from './shared-file.ts';
import { moveTeamFromSettings, openTeamFile, type TeamFile } from './team-file.ts';
import type { Workspace } from './workspace.ts';

export interface SettingsSection<T> {
  /** The value as the file has it now, whichever process wrote it. */
  get(): T;
  /** Stores what `change` makes of the current value, with no other writer in between. */
  update(change: (current: T) => T): void;
  /** Replaces the whole value. One that depends on the current value must go through `update`. */
  set(value: T): void;
  onChange(listener: () => void): () => void;
}

export interface Settings {
  /** One top-level key of `settings.json`. Its schema must accept `{}`, which gives the defaults. */
  section<T>(name: string, schema: z.ZodType<T>): SettingsSection<T>;
  /** The groups, providers and budgets, which are in `conclave.json`. */
  team(): TeamFile;
  /** Makes one change of several updates, also of secrets: no other writer comes between them. */
  atomically<T>(work: () => T): T;
  /** Tells listeners of what other processes have changed. Throws if the file has become faulty. */
  refresh(): void;
}

export function openSettings(workspace: Workspace): Settings {
  const file = new SharedFile(workspace, 'settings.json', {
    version: 1,
    schema: z.record(z.string(), z.unknown()),
  });
  const sections = new Map<string, SettingsSection<unknown> & { refresh(): void }>();
  let team: TeamFile | undefined;

  function open<T>(name: string, schema: z.ZodType<T>) {
    const wrapped = z.record(z.string(), schema);
    const check = (given: unknown) => validate(wrapped, { [name]: given ?? {} }, file.path)[name] as T;
    const value = new FileValue<unknown, T>(
      () => file.read()?.[name],
      (stored, before) => {
        const next = check(stored);
        return isDeepStrictEqual(next, before) ? (before as T) : next;
      },
    );
    function update(change: (current: T) => T): void {
      file.update((all) => ({ ...all, [name]: check(change(check(all?.[name]))) }));
      value.refresh();
    }
    return {
      get: () => value.get(),
      update,
      set: (next: T) => update(() => next),
      onChange: value.changes.add,
      refresh: () => value.refresh(),
    };
  }

  return {
    section<T>(name: string, schema: z.ZodType<T>) {
      if (!sections.has(name)) sections.set(name, open(name, schema as z.ZodType<unknown>));
      return sections.get(name) as SettingsSection<T>;
    },
    team() {
      if (team) return team;
      team = openTeamFile(workspace);
      moveTeamFromSettings(file, team);
      return team;
    },
    atomically: (work) => whileLocked(workspace, work),
    refresh() {
      for (const section of sections.values()) section.refresh();
      team?.refresh();
    },
  };
}

/** The workspace's limits, for a command that needs no other setting. */
export function openLimits(workspace: Workspace): SettingsSection<Limits> {
  return openSettings(workspace).section('limits', Limits);
}
