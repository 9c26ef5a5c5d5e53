import { statSync } from 'node:fs';
import { join } from 'node:path';
import { parseDotenv } from '../base/dotenv.ts';
import { readText } from '../base/node/files.ts';
import { agentEnv } from '../model/agents/reports.ts';

export type Env = Record<string, string>;

/** What the workspace's `.env` and then the agent's own set. */
export function folderEnv(folder: string, workspace: string, configBytes: number): Env {
  const files = [workspace, folder]
    .map((parent) => join(parent, '.env'))
    // Some people give that name to a virtual environment.
    .filter((file) => statSync(file, { throwIfNoEntry: false })?.isFile());
  const env: Env = {};
  for (const file of files) {
    Object.assign(env, parseDotenv(readText(file, configBytes), file, { ...process.env, ...env }));
  }
  return env;
}

const notInherited = new Set<string>([
  ...Object.values(agentEnv),
  'ELECTRON_RUN_AS_NODE',
  'FORCE_COLOR',
  'COLUMNS',
  'LINES',
]);

/** The host's environment as an agent inherits it, with `path` as its PATH. */
export function inheritedEnv(path: string): Env {
  const kept = Object.entries(process.env).filter(
    // Windows spells it Path, and two spellings in one environment leave the winner to chance.
    ([name, value]) => value !== undefined && !notInherited.has(name) && name.toUpperCase() !== 'PATH',
  );
  return { ...(Object.fromEntries(kept) as Env), PATH: path };
}
