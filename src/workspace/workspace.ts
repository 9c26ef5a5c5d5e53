import {
  accessSync,
  chmodSync,
  constants,
  cpSync,
  existsSync,
  mkdirSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { homedir } from 'node:os';
import { basename, dirname, join, resolve } from 'node:path';
import { ConclaveError } from '../base/errors.ts';
import { fileError } from '../base/node/files.ts';
import { requireInPlace } from '../base/node/pinned-folders.ts';
import { agentEnv } from '../model/agents/reports.ts';
import { exampleNames, examplePath } from './agents/examples.ts';

export interface Workspace {
  root: string;
  /** Holds the `agent_*` folders. */
  agents: string;
  /** `.conclave`: the database, settings, logs and environments. */
  data: string;
  database: string;
}

const homeWorkspace = () => join(homedir(), 'Conclave');

/** The nearest folder above `from` that this user has opened as a workspace. Another user's could hold hostile agents. */
function workspaceAbove(from: string): string | undefined {
  const parent = dirname(from);
  if (parent === from) return undefined;
  const data = join(parent, '.conclave');
  const opened = existsSync(data) && existsSync(join(parent, 'agents'));
  return opened && statSync(data).uid === (process.getuid?.() ?? 0) ? parent : workspaceAbove(parent);
}

function nearestWorkspace(): string {
  const here = process.cwd();
  return existsSync(join(here, 'agents')) ? here : (workspaceAbove(here) ?? homeWorkspace());
}

/** Finds the workspace: the folder named, or the current one if it has `agents/`, or one above it, or the home one. */
export function locateWorkspace(named = process.env[agentEnv.workspace]): Workspace {
  const root = resolve(named ?? nearestWorkspace());
  const data = join(root, '.conclave');
  return { root, agents: join(root, 'agents'), data, database: join(data, 'conclave.db') };
}

export const lockPath = ({ data }: Workspace, name: string): string => join(data, 'locks', name);

/** Where the runs of evaluations are kept. It is made by the first of them. */
export const runsDatabase = ({ data }: Workspace): string => join(data, 'evaluations.db');

/** Finds the workspace that `named` gives, or that holds the agent's folder, or else the one nearest to this process. */
export function workspaceAround(folder: string, named = process.env[agentEnv.workspace]): Workspace {
  return locateWorkspace(named ?? workspaceAbove(folder));
}

/** Makes the workspace ready to be written to. A new home workspace starts with the examples. */
export function prepareWorkspace({ root, agents, data }: Workspace): void {
  requireInPlace(data);
  if (statSync(root, { throwIfNoEntry: false })?.isFile()) {
    throw new ConclaveError('bad_workspace', 'This is a file.', {
      where: { file: root },
      hint: 'A workspace is a folder, with its agents in agents/.',
    });
  }
  try {
    if (root === homeWorkspace() && !existsSync(agents)) copyExamples(agents);
    mkdirSync(agents, { recursive: true });
    if (!existsSync(data)) addIgnoreFile(root);
    mkdirSync(data, { recursive: true, mode: 0o700 });
    accessSync(data, constants.W_OK);
    keepPrivate(data);
  } catch (cause) {
    throw fileError(cause, root);
  }
}

const IGNORED = [
  '# Keys, installed packages, and what agents write as they run, stay out of git.',
  '.conclave/',
  '.env',
  '.env.*',
  '!.env.example',
  'node_modules/',
  '.venv/',
  'venv/',
  '__pycache__/',
  'agents/*/state/',
  'agents/*/logs/',
];

/** Gives the workspace a `.gitignore`, unless the user has one. */
export function addIgnoreFile(root: string): void {
  const file = join(root, '.gitignore');
  if (!existsSync(file)) writeFileSync(file, `${IGNORED.join('\n')}\n`);
}

/** Closes the folder to git and to other users. A copy or an archive may have left it open. */
function keepPrivate(data: string): void {
  const ignoreFile = join(data, '.gitignore');
  if (!statSync(ignoreFile, { throwIfNoEntry: false })?.size) writeFileSync(ignoreFile, '*\n');
  try {
    if (statSync(data).mode & 0o077) chmodSync(data, 0o700);
  } catch {
    // Some file systems have no permissions to set.
  }
}

function copyExamples(target: string): void {
  const leftOut = /\.test\.ts$|^\.env|^(state|logs|__pycache__|node_modules)$/;
  for (const example of exampleNames.map(examplePath).filter(existsSync)) {
    cpSync(example, join(target, basename(example)), {
      recursive: true,
      filter: (path) => !leftOut.test(basename(path)),
    });
  }
}
