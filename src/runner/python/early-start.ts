// This runs before the runtime is loaded, so it and all that it imports must do without zod.
import { existsSync, realpathSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { agentEnv } from '../../model/agents/reports.ts';
import { type PythonChild, startChild } from './child.ts';
import { workingFolder } from './working-folder.ts';

const names: Pick<typeof agentEnv, 'link' | 'linkToken' | 'interpreters' | 'entry'> = {
  link: 'CONCLAVE_LINK',
  linkToken: 'CONCLAVE_LINK_TOKEN',
  entry: 'CONCLAVE_ENTRY',
  interpreters: 'CONCLAVE_INTERPRETERS',
};

let early: { file: string; child: PythonChild } | undefined;

/** If `folder` is a Python agent whose launch has named its interpreter, starts that, to load while Node does. */
export async function startPythonEarly(folder: string, args: string[]): Promise<void> {
  // The link is this process's own, and Python must not be able to pass for it.
  const { [names.link]: _link, [names.linkToken]: _token, ...env } = process.env;
  if (!env[names.interpreters] || env[names.entry] || existsSync(join(folder, 'agent.ts'))) return;
  try {
    const file = realpathSync(join(folder, 'agent.py'));
    const python: string | undefined = JSON.parse(env[names.interpreters] ?? '')[dirname(file)];
    const source = { file, args, env, stdin: true };
    if (python) early = { file, child: await startChild(python, source, workingFolder(source)) };
  } catch {
    // The usual start meets the same fault, and reports it.
  }
}

/** The child that was started early for `file`, the first time that it is asked for. */
export function takeEarlyChild(file: string): PythonChild | undefined {
  const child = early?.file === file ? early.child : undefined;
  if (child) early = undefined;
  return child;
}
