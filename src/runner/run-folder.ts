import { existsSync, statSync } from 'node:fs';
import { resolve } from 'node:path';
import { ConclaveError } from '../base/errors.ts';
import { runStrands } from '../client/runtime/runtime.ts';
import { entryFiles } from '../model/agents/agent.ts';
import { agentEnv } from '../model/agents/reports.ts';
import { importEntry, realFile } from './import-hook.ts';

/** The file that makes `folder` an agent. */
function findEntry(folder: string): string {
  const where = { file: folder };
  const stats = statSync(folder, { throwIfNoEntry: false });
  if (!stats?.isDirectory()) {
    throw new ConclaveError('not_a_folder', stats ? 'This is a file.' : 'There is no such folder.', {
      where,
      hint: "Name the agent's folder.",
    });
  }
  const named = process.env[agentEnv.entry];
  const entry = (named ? [named] : Object.keys(entryFiles))
    .map((name) => resolve(folder, name))
    .find((file) => existsSync(file));
  if (entry) return realFile(entry);
  throw new ConclaveError('no_entry', 'This folder has no agent.ts, agent.py or dna.json.', {
    where,
    hint: 'Add one of them.',
  });
}

/** Runs the agent in `folder` as this process's program. */
export async function runFolder(folder: string, args: string[]): Promise<void> {
  const file = findEntry(folder);
  process.chdir(folder);
  process.argv = [process.execPath, file, ...args];
  if (/\.[cm]?[jt]s$/.test(file)) return importEntry(file);
  if (file.endsWith('.json')) return (await import('./run-dna.ts')).runDna(folder, args);

  const loaded = await (await import('./python/index.ts')).loadPythonStrand(
    {
      file,
      args,
      env: process.env,
      stdin: true,
    },
    folder,
  );
  if (!loaded) return;
  const { strand, options, finished } = loaded;
  // Both are awaited, so that the script's own clean-up runs even when the agent failed.
  const results = await Promise.allSettled([
    runStrands({ ...options, name: strand.name, strands: [strand], folder }),
    finished,
  ]);
  for (const result of results) if (result.status === 'rejected') throw result.reason;
}
