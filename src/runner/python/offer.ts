import { read } from 'node:fs';
import { isatty } from 'node:tty';
import { promisify } from 'node:util';
import { hostLink } from '../../link/host-link.ts';
import { agentEnv, installVariable } from '../../model/agents/reports.ts';

/** Whether the agent's terminal is one that the user may not be looking at, as in the app or a trial. */
export function isUnwatched(): boolean {
  return hostLink() !== undefined && !process.env[agentEnv.foreground];
}

/** Asks in the terminal whether to install a package that the agent imports and does not declare. */
export async function offerToInstall(name: string): Promise<boolean> {
  if (process.env[installVariable] === 'yes') return true;
  if (!isatty(0) || isUnwatched()) return false;
  process.stderr.write(`Install ${name}, and add it to requirements.txt? [y/N] `);
  // `process.stdin` would go on reading, and take the lines that are typed for the agent.
  const { buffer, bytesRead } = await promisify(read)(0, Buffer.alloc(256), 0, 256, null);
  return /^y(?:es)?$/i.test(buffer.toString('utf8', 0, bytesRead).trim());
}
