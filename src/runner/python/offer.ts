import { read } from 'node:fs';
import { isatty } from 'node:tty';
import { promisify } from 'node:util';
import { installVariable } from '../../model/agents/reports.ts';

/** Asks in the terminal whether to install a package that the agent imports and does not declare. */
export async function offerToInstall(name: string): Promise<boolean> {
  if (process.env[installVariable] === 'yes') return true;
  if (!isatty(0)) return false;
  process.stderr.write(`Install ${name}, and add it to requirements.txt? [y/N] `);
  // `process.stdin` would go on reading, and take the lines that are typed for the agent.
  const { buffer, bytesRead } = await promisify(read)(0, Buffer.alloc(256), 0, 256, null);
  return /^y(?:es)?$/i.test(buffer.toString('utf8', 0, bytesRead).trim());
}
