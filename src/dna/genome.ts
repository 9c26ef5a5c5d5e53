import { createHash } from 'node:crypto';
import { z } from 'zod';
import { decodeText } from '../base/text.ts';
import { AgentConfigFile } from '../model/agents/config.ts';
import type { Language } from '../model/agents/shape.ts';
import type { LeftOut, Origin } from '../model/dna/views.ts';

/** A strand's files by path, with `/` as the separator. A text file is a string, and any other is bytes. */
export type Files = ReadonlyMap<string, string | Uint8Array>;

/** Files as they once were: text in full, anything else as its digest. */
export type Fingerprints = ReadonlyMap<string, string>;

/** One strand, with all that it takes to run it elsewhere. */
export interface StrandDna {
  name: string;
  entry: string;
  files: Files;
  args: string[];
  env: Record<string, string>;
  /** The rest of its `agent.json`. A merged agent takes each setting from the first strand that has it. */
  settings?: ProcessSettings;
  /** How it starts, unless it is an `agent.ts` or `agent.py` that our runner starts. */
  start?: StartSettings;
  origin: Origin;
  /** Its files when it left its origin: the base of a three-way merge. */
  ancestor: Fingerprints;
  /** What its origin's `agent.json` said then. The first release did not record it. */
  ancestorSettings?: InheritedSettings;
  /** For each of the ancestor's states that a merge has renamed, its name now. */
  renamedStates?: Record<string, string>;
}

/** The settings of `agent.json` that hold for a whole agent, and so for all the strands of a merge. */
export const ProcessSettings = AgentConfigFile.pick({ python: true, restart: true, reload: true });
export type ProcessSettings = z.infer<typeof ProcessSettings>;

/** What `agent.json` says of how a project starts. With none of it, the start is found from the project's files. */
export const StartSettings = z.object(
  AgentConfigFile.pick({ entry: true, serve: true, packages: true, command: true, cwd: true, relay: true })
    .shape,
);
export type StartSettings = z.infer<typeof StartSettings>;

/** All that a strand takes from `agent.json`. */
export const InheritedSettings = AgentConfigFile.pick({ args: true, env: true }).extend(
  ProcessSettings.shape,
);
export type InheritedSettings = z.infer<typeof InheritedSettings>;

export const settingsOf = ({ args, env, settings }: StrandDna): InheritedSettings => ({
  ...(args.length > 0 && { args }),
  ...(Object.keys(env).length > 0 && { env }),
  ...settings,
});

export const processSettings = (strands: StrandDna[]): ProcessSettings =>
  Object.assign({}, ...strands.map(({ settings }) => settings).reverse());

/** How strands are joined. Genes are named `strand/id`. The fields are spelled as they are stored. */
export const Wiring = z.object({
  fuses: z.array(z.array(z.string())).default([]),
  /** For a clash in a fuse, the strand that wins, or `*` for all. */
  winners: z.record(z.string(), z.string()).default({}),
  /** For a hook, the other strands whose traffic it sees. */
  shared_hooks: z.record(z.string(), z.array(z.string())).default({}),
  /** Chains that do not run in the order of their priorities. */
  hook_order: z.record(z.string(), z.array(z.string())).default({}),
  hearing: z.boolean().default(true),
  stdin: z.string().nullable().default(null),
});
export type Wiring = z.infer<typeof Wiring>;

export const sideBySide = (): Wiring => Wiring.parse({});

/** An agent as data, whether it came from a folder, a DNA file or a merge. */
export interface Genome {
  name: string;
  strands: StrandDna[];
  wiring: Wiring;
  /** The text of the connection's config. */
  config?: string;
  leftOut: LeftOut[];
}

export const CONFIG_FILE = 'configs/client_config.json';

export const languageOf = (path: string): Language => (path.endsWith('.py') ? 'python' : 'typescript');

export const isCode = (path: string): boolean => /\.(py|[cm]?[jt]s)$/.test(path);

/** Why `path` cannot be written below a folder on every system; undefined when it can. */
export function pathFault(path: string): string | undefined {
  const parts = path.split('/');
  if (/^([/\\]|[a-z]:)/i.test(path) || path.split(/[/\\]/).includes('..'))
    return "is outside its strand's folder";
  const odd = (part: string) =>
    /^$|[\p{Cc}\\:*?"<>|]|[. ]$|^(con|prn|aux|nul|com\d|lpt\d)(\.|$)/iu.test(part) ||
    Buffer.byteLength(part) > 255;
  return parts.some(odd) || parts.length > 32 ? 'is not a name that every system can store' : undefined;
}

export function fileText(files: Files, path: string): string | undefined {
  const content = files.get(path);
  return typeof content === 'string' ? content : undefined;
}

/** A file as its reader will see it, though it is carried exactly as it was saved. Throws `bad_encoding`. */
export function decodedText(files: Files, path: string, shownAs = path): string | undefined {
  const content = files.get(path);
  return content === undefined ? undefined : decodeText(Buffer.from(content), shownAs);
}

/** Turns any content into text to search for secrets. Zero bytes are removed, so that ASCII saved as UTF-16 matches. */
export function searchable(content: string | Uint8Array): string {
  return typeof content === 'string' ? content : Buffer.from(content).toString().replaceAll('\0', '');
}

export const digest = (content: string | Uint8Array): string =>
  createHash('sha256').update(content).digest('hex');

export const BINARY_PREFIX = '\0sha256:';

export function fingerprints(files: Files): Fingerprints {
  return new Map(
    [...files].map(([path, data]) => [path, typeof data === 'string' ? data : BINARY_PREFIX + digest(data)]),
  );
}

/** Orders by code unit, which unlike `localeCompare` is the same on every machine. */
export function sortedByKey<Value>(
  entries: Iterable<readonly [string, Value]>,
): (readonly [string, Value])[] {
  return [...entries].sort(([a], [b]) => (a < b ? -1 : Number(a > b)));
}

/** A strand's name is also a folder's name, and is joined into keys with `/`, `+` and `:`, so it has none of those. */
export const StrandName = z
  .string()
  .regex(
    /^[\p{L}\p{N}_][\p{L}\p{M}\p{N}_-]{0,99}$/u,
    'A strand is named with up to 100 letters, digits, - and _',
  );

export function toStrandName(name: string): string {
  const plain = name.normalize().replace(/[^\p{L}\p{M}\p{N}_-]+/gu, '_');
  return [...plain.replace(/^[\p{M}-]+/u, '')].slice(0, 80).join('') || 'Agent';
}

/** Hands out names that differ in more than case, as folders must on macOS and Windows. */
export function uniqueNames(): (wanted: string) => string {
  const taken = new Set<string>();
  return (wanted) => {
    let name = wanted;
    for (let count = 2; taken.has(name.toLowerCase()); count++) name = `${wanted}_${count}`;
    taken.add(name.toLowerCase());
    return name;
  };
}

/** Makes a strand that is its own origin, as one is before any merge. */
export function freshStrand(
  strand: Pick<StrandDna, 'name' | 'entry' | 'files'> & Partial<Pick<StrandDna, 'args' | 'env' | 'start'>>,
  from: Omit<Origin, 'strand'>,
): StrandDna {
  const origin = { ...from, strand: strand.name };
  return { args: [], env: {}, ...strand, origin, ancestor: fingerprints(strand.files) };
}
