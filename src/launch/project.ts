import { existsSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { parseDotenv } from '../base/dotenv.ts';
import { ConclaveError } from '../base/errors.ts';
import { isRecord } from '../base/json.ts';
import type { Limits } from '../base/limits.ts';
import { readJson, readText } from '../base/node/files.ts';
import type { AgentFolder } from '../workspace/agents/folders.ts';
import type { Workspace } from '../workspace/workspace.ts';
import type { Variables } from './environment.ts';
import type { ProjectSources, SourceFolder } from './strand-sources.ts';

/** All that a launch needs to know of an agent's folder, read without running any of it. */
export interface Project extends AgentFolder, ProjectSources {
  /** What the workspace's `.env` and then the agent's own set. */
  dotenv: Variables;
  /** The content of `configs/client_config.json`, for a command. */
  clientConfig: object;
}

/** Throws the folder's problem, if it has one. */
export async function readProject(
  folder: AgentFolder,
  workspace: Workspace,
  limits: Limits,
): Promise<Project> {
  const { path, kind, problem } = folder;
  if (problem) throw ConclaveError.from({ where: { file: path }, ...problem });
  return {
    ...folder,
    ...(await readSources(folder, limits)),
    dotenv: readDotenv([workspace.root, path], limits),
    clientConfig: kind === 'command' ? readClientConfig(path, limits) : {},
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
  { path, kind }: AgentFolder,
  limits: Limits,
): Promise<Pick<Project, 'sources' | 'packed'>> {
  const own: SourceFolder = { path, language: kind === 'python' ? 'python' : 'typescript' };
  const mayBeMerged = kind === 'typescript' && existsSync(join(path, 'strands'));
  if (kind !== 'dna' && !mayBeMerged) return { sources: [own] };
  // The DNA readers are large, and an ordinary agent's start must not wait for them.
  const { readStrandSources } = await import('./strand-sources.ts');
  const { sources, packed } = readStrandSources(path, kind === 'dna', limits);
  return { sources: [own, ...sources], packed };
}

function readClientConfig(folder: string, { configBytes }: Limits): object {
  const file = join(folder, 'configs', 'client_config.json');
  const config = existsSync(file) ? readJson(file, configBytes) : undefined;
  return isRecord(config) ? config : {};
}
