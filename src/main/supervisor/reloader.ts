import { relative } from 'node:path';
import { launchSettings } from '../../launch/plan.ts';
import type { AgentFolder } from '../../workspace/agents/folders.ts';
import { changedSources, entryPaths, readSources } from '../../workspace/agents/sources.ts';

interface RunState {
  loading: boolean;
  trustEntry: boolean;
  hasEnded: boolean;
}

/** Tells a person's saves from an agent's own writes, for one run. */
export class Reloader {
  readonly #name: string;
  readonly #settings: string;
  readonly #instrument?: boolean;
  #sources: Map<string, string>;
  #loading = true;

  constructor(name: string, folder: AgentFolder) {
    this.#name = name;
    this.#settings = this.#settingsOf(folder);
    this.#instrument = folder.config.instrument;
    this.#sources = readSources(folder);
  }

  /**
   * The file, relative to the folder, that calls for a reload. What changes while an agent loads is taken for
   * its own writing, since reloading on that would never end; a save of an entry file counts if `trustEntry`.
   */
  check(folder: AgentFolder, { loading, trustEntry, hasEnded }: RunState) {
    // The switch for spans starts no program that has ended, since a run costs money.
    const isSwitched = !hasEnded && folder.config.instrument !== this.#instrument;
    if (isSwitched || this.#settingsOf(folder) !== this.#settings)
      return { file: 'agent.json', early: false };
    const early = this.#loading;
    const now = readSources(folder);
    const entries = trustEntry ? entryPaths(folder) : [];
    const file = changedSources(this.#sources, now).find((each) => !early || entries.includes(each));
    this.#loading = loading;
    this.#sources = now;
    return file === undefined ? undefined : { file: relative(folder.root, file), early };
  }

  #settingsOf(folder: AgentFolder): string {
    return JSON.stringify({ ...launchSettings(folder, this.#name), instrument: undefined });
  }
}
