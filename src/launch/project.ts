import { existsSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { parseDotenv } from '../base/dotenv.ts';
import { ConclaveError } from '../base/errors.ts';
import { isRecord } from '../base/json.ts';
import type { Limits } from '../base/limits.ts';
import { readJson, readText } from '../base/node/files.ts';
import type { AgentFolder } from '../workspace/agents/folders.ts';
import { entryPaths } from '../workspace/agents/sources.ts';
import { isPython } from '../workspace/projects/entries.ts';
import { usesRelay } from '../workspace/projects/imports.ts';
import { nodeScripts, readInlineMetadata } from '../workspace/projects/manifests.ts';
import type { Workspace } from '../workspace/workspace.ts';
import type { Variables } from './environment.ts';
import type { ProjectSources, SourceFolder } from './strand-sources.ts';

/** All that a launch needs to know of an agent's folder, read without running any of it. */
export interface Project extends AgentFolder, ProjectSources {
  /** What the `.env` of the workspace, of the agent's folder and then of its project set. */
  dotenv: Variables;
  /** The content of `configs/client_config.json`, for a command. */
  clientConfig: object;
  /** The scripts of its `package.json`, when it starts from one. */
  scripts: ReadonlyMap<string, string>;
}

/** Throws the folder's problem, if it has one. */
export async function readProject(
  folder: AgentFolder,
  workspace: Workspace,
  limits: Limits,
): Promise<Project> {
  const { path, root, kind, problem } = folder;
  if (problem) throw ConclaveError.from({ where: { file: path }, ...problem });
  const cloned =
    kind === 'dna' ? (await import('./strand-sources.ts')).clonedProject(folder, limits) : undefined;
  if (cloned) return readProject(cloned, workspace, limits);
  return {
    ...folder,
    ...(await readSources(folder, limits)),
    dotenv: readDotenv([...new Set([workspace.root, path, root])], limits),
    clientConfig: kind === 'command' ? readClientConfig(root, limits) : {},
    scripts: folder.program?.type === 'node_script' ? nodeScripts(root) : new Map(),
  };
}

/** What the `.env` files of these folders set. A later one wins, and may refer to an earlier one's variables. */
export function readDotenv(folders: string[], { configBytes }: Limits): Variables {
  const variables: Variables = {};
  for (const file of folders.map((folder) => join(folder, '.env'))) {
    // Some people name a virtual environment `.env`, so the path may be a folder.
    if (!statSync(file, { throwIfNoEntry: false })?.isFile()) continue;
    Object.assign(
      variables,
      parseDotenv(readText(file, configBytes), file, { ...process.env, ...variables }),
    );
  }
  return variables;
}

async function readSources(
  folder: AgentFolder,
  limits: Limits,
): Promise<Pick<Project, 'sources' | 'packed'>> {
  const { root: path, kind, program } = folder;
  if (kind === 'command') return { sources: commandSources(folder) };
  const language = kind === 'python' || (program && isPython(program)) ? 'python' : 'typescript';
  const own: SourceFolder = {
    path,
    language,
    script: language === 'python' ? entryPaths(folder)[0] : undefined,
  };
  const mayBeMerged = kind === 'typescript' && existsSync(join(path, 'strands'));
  if (kind !== 'dna' && !mayBeMerged) return { sources: [own] };
  // The DNA readers are large, and an ordinary agent's start must not wait for them.
  const { readStrandSources } = await import('./strand-sources.ts');
  const { sources, packed } = readStrandSources(path, kind === 'dna', limits);
  return { sources: [own, ...sources], packed };
}

/** These bring an environment of their own, as does a Python that is named by its path. */
const MANAGES_PYTHON =
  /(?:^|[\\/])(?:uvx?|poetry|pipenv|pdm|hatch|pixi|(?:micro)?mamba|conda|docker)(?:\.exe)?$|[\\/]python[\d.]*(?:\.exe)?$/;

function commandSources(folder: AgentFolder): SourceFolder[] {
  const { root: path, config } = folder;
  const scripts = entryPaths(folder).filter((file) => file.endsWith('.py'));
  const hasNeeds = ['requirements.txt', 'pyproject.toml'].some((name) => existsSync(join(path, name)));
  // A command that imports Summoner runs on the user's own copy of its SDK, wherever that is installed.
  const bringsOwn =
    MANAGES_PYTHON.test(config.command?.[0] ?? '') || scripts.some((file) => usesRelay(file, path));
  const needsPython = (hasNeeds || config.packages || scripts.some(readInlineMetadata)) && !bringsOwn;
  const python: SourceFolder[] = needsPython ? [{ path, language: 'python', script: scripts[0] }] : [];
  return [{ path, language: 'typescript' }, ...python];
}

function readClientConfig(folder: string, { configBytes }: Limits): object {
  const file = join(folder, 'configs', 'client_config.json');
  const config = existsSync(file) ? readJson(file, configBytes) : undefined;
  return isRecord(config) ? config : {};
}
