/** One way to start a project. */
export interface EntryChoice {
  /** A file, the name of a script, or `FILE:NAME` for an object to serve. */
  entry: string;
  /** What it is, in a few words. */
  about: string;
  /** Whether it is as likely as the best guess. Only when several are is the user asked. */
  likely: boolean;
}

/** An agent or a project that a source offers for import. */
export interface FoundProject {
  /** Its folder within the source, with `/`. The source itself is `.`. */
  path: string;
  /** The name that it would get. */
  name: string;
  /** The best guess first. Empty for an agent that says itself how it starts. */
  entries: EntryChoice[];
  /** The file that its packages are installed from. */
  installsFrom?: string;
  /** Whether an import that picks nothing takes it. */
  byDefault: boolean;
  /** Whether the workspace has an agent of its name already. */
  taken: boolean;
}

/** The only likely entry, which is taken with no question. */
export function clearEntry(entries: EntryChoice[]): string | undefined {
  const [only, ...others] = entries.filter(({ likely }) => likely);
  return others.length === 0 ? only?.entry : undefined;
}

/** Whether an entry names an object in a file, which is served and not run. */
export const isServed = (entry: string): boolean => /\.(?:py|[cm]?[jt]sx?):[^:/\\]+$/.test(entry);

export const isGitUrl = (source: string): boolean =>
  /^(?:(?:https?|ssh|git|file):\/\/|[\w.-]+@[\w.-]+:)/.test(source);

/** The lock files of Node projects, each with its package manager. The first that is there wins. */
export const lockFiles = {
  'pnpm-lock.yaml': 'pnpm',
  'yarn.lock': 'yarn',
  'bun.lock': 'bun',
  'bun.lockb': 'bun',
  'package-lock.json': 'npm',
} as const;
