import { existsSync, statSync } from 'node:fs';
import { basename, dirname, isAbsolute, join, resolve } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { ConclaveError } from '../../base/errors.ts';
import { defaultLimits, type Limits } from '../../base/limits.ts';
import { readBytes, readText } from '../../base/node/files.ts';
import { decodeText } from '../../base/text.ts';
import { agentFolderPrefix } from '../../model/agents/agent.ts';
import type { AgentConfigFile } from '../../model/agents/config.ts';
import type { LeftOut, Origin } from '../../model/dna/views.ts';
import { readAgentConfig } from '../../workspace/agents/config.ts';
import { historyFrom } from '../format.ts';
import {
  CONFIG_FILE,
  freshStrand,
  type Genome,
  processSettings,
  type StrandDna,
  settingsOf,
  sideBySide,
  toStrandName,
  Wiring,
} from '../genome.ts';
import { isMergedFolder, readManifest, strandFolder } from '../manifest.ts';
import { servingFileOf } from '../serving.ts';
import type { RebuildOptions } from '../summoner/rebuild.ts';
import { readDocument } from './document.ts';
import { collectFiles } from './files.ts';
import { readCopyLineage, readMergeLineage } from './lineage.ts';
import { withIncludedRequirements } from './outside-requirements.ts';
import { readFolderStart } from './start.ts';

export interface ReadOptions extends RebuildOptions {
  limits?: Limits;
  /** If given, only the files whose paths it accepts are opened. */
  only?(path: string): boolean;
}

/** Reads an agent's folder or a DNA file, and runs none of it. */
export function readSource(path: string, options: ReadOptions = {}): Genome {
  if (statSync(path, { throwIfNoEntry: false })?.isDirectory()) return readFolder(path, options);
  const { limits = defaultLimits } = options;
  // Summoner's agents all call theirs dna.json, so the folder is the better name.
  const home = basename(dirname(resolve(path)));
  const generic = /^dna(_context)?\.json$/.test(basename(path)) && home.startsWith(agentFolderPrefix);
  const from = { kind: 'file' as const, name: generic ? agentNameOf(home) : basename(path) };
  return readDocument(readBytes(path, limits.dnaBytes), { ...options, file: path, from });
}

export const agentNameOf = (folder: string): string =>
  basename(resolve(folder))
    .replace(new RegExp(`^${agentFolderPrefix}(?=.)`), '')
    .normalize();

function readFolder(folder: string, options: ReadOptions): Genome {
  const { limits = defaultLimits } = options;
  const from = { kind: 'agent' as const, name: agentNameOf(folder) };
  const agentConfig = readAgentConfig(folder, limits.configBytes);
  const { root, entry, start } = readFolderStart(folder, limits.configBytes);
  const configFile = join(root, CONFIG_FILE);
  const config = existsSync(configFile) ? readText(configFile, limits.configBytes) : undefined;
  const withSettings = (genome: Genome): Genome => ({
    ...withAgentConfig(genome, agentConfig),
    name: from.name,
    config: config ?? genome.config,
  });
  if (isMergedFolder(root)) return withSettings(readMergedFolder(root, from, options));

  if (entry === 'dna.json') return withSettings(readDnaFolder(root, options));

  const name = toStrandName(from.name);
  const { files: own, leftOut } = ownFiles(root, entry, options, ['agent.json']);
  const files = withIncludedRequirements(root, own, limits.configBytes);
  requireEntry(files, root, entry);
  const strands = [freshStrand({ name, entry, files, ...(start && { start }) }, from)];
  const genome = withSettings({
    name,
    strands,
    wiring: sideBySide(),
    leftOut: leftOut.map((each) => ({ strand: name, ...each })),
  });
  return {
    ...genome,
    strands: genome.strands.map((strand) => ({
      ...strand,
      ancestorSettings: settingsOf(strand),
      ...(!options.only && readCopyLineage(root, limits)),
    })),
  };
}

/** Gives each strand what its folder's `agent.json` says, and lists what of that a copy elsewhere cannot use. */
function withAgentConfig(genome: Genome, config: AgentConfigFile): Genome {
  const { args = [], env = {}, python, restart, reload, instances = {} } = config;
  const isLocalPython = python !== undefined && /[/\\]/.test(python) && !isAbsolute(python);
  const reasons = [
    ...(isLocalPython ? [`Its interpreter, ${python}, is found from the agent's own folder.`] : []),
    ...(Object.keys(instances).length > 0 ? ['Its instances are further copies of the agent itself.'] : []),
  ];
  const own = Object.entries({ python: isLocalPython ? undefined : python, restart, reload });
  // A merged folder's file starts as a copy of its strands' settings, so only the values that differ are applied.
  const inherited: Record<string, unknown> = processSettings(genome.strands);
  const changed = own.filter(([key, value]) => !isDeepStrictEqual(value, inherited[key]));
  const strands = genome.strands.map((strand): StrandDna => {
    const settings = [...new Map([...Object.entries(strand.settings ?? {}), ...changed])].filter(
      ([, value]) => value !== undefined,
    );
    return {
      ...strand,
      args: [...strand.args, ...args],
      env: { ...strand.env, ...env },
      settings: settings.length > 0 ? Object.fromEntries(settings) : undefined,
    };
  });
  const strand = strands[0]?.name ?? genome.name;
  return {
    ...genome,
    strands,
    leftOut: [...genome.leftOut, ...reasons.map((reason) => ({ strand, path: 'agent.json', reason }))],
  };
}

function ownFiles(
  folder: string,
  entry: string | undefined,
  { limits = defaultLimits, only }: ReadOptions,
  except: string[],
) {
  return collectFiles(
    folder,
    entry,
    limits.dnaBytes,
    (path) => !except.includes(path) && (only?.(path) ?? true),
  );
}

/** The folder's `dna.json`. DNA that carries no files gets those beside it, such as helpers and TRIGGERS. */
export function readDnaFolder(folder: string, options: ReadOptions = {}): Genome {
  const { limits = defaultLimits } = options;
  const file = join(folder, 'dna.json');
  const from = { kind: 'agent' as const, name: agentNameOf(folder) };
  const beside = () => ownFiles(folder, undefined, options, ['agent.json', 'dna.json']).files;
  return {
    ...readDocument(readBytes(file, limits.dnaBytes), { ...options, file, from, beside }),
    name: from.name,
  };
}

function requireEntry(files: StrandDna['files'], folder: string, entry: string): void {
  const content = files.get(entry);
  if (content instanceof Uint8Array) decodeText(content, join(folder, entry));
  if (content !== undefined) return;
  throw new ConclaveError('no_entry', 'This file is missing, or links out of its folder.', {
    where: { file: join(folder, entry) },
    hint: 'Put the source itself there.',
  });
}

function readMergedFolder(
  folder: string,
  from: Omit<Origin, 'strand'>,
  { limits = defaultLimits, only }: ReadOptions,
): Genome {
  const manifest = readManifest(folder);
  const stored = only ? undefined : readMergeLineage(folder, limits);
  const ancestors = new Map(Object.entries(stored?.ancestors ?? {}));
  const histories = new Map(Object.entries(stored?.strands ?? {}));
  const leftOut: LeftOut[] = [];
  const strands = manifest.strands.map(({ name, entry, arguments: args, env, start, origin }): StrandDna => {
    const home = join(folder, strandFolder(name));
    const collected = collectFiles(home, entry, limits.dnaBytes, only);
    requireEntry(collected.files, home, entry);
    collected.files.delete(servingFileOf({ name, entry, start })?.file ?? '');
    leftOut.push(...collected.leftOut.map((each) => ({ strand: name, ...each })));
    const files = withIncludedRequirements(home, collected.files, limits.configBytes);
    const strand = freshStrand({ name, entry, files, args, env, ...(start && { start }) }, from);
    const ancestor = ancestors.get(name);
    return origin && ancestor
      ? {
          ...strand,
          origin,
          ancestor: new Map(Object.entries(ancestor)),
          ...historyFrom(histories.get(name)),
        }
      : strand;
  });
  return { name: manifest.name, strands, wiring: Wiring.parse(manifest), leftOut };
}
