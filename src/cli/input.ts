import { createInterface } from 'node:readline/promises';
import { Writable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { decodeText } from '../base/text.ts';

/** All of standard input, without its last line end. */
export async function readInput(): Promise<string> {
  return decodeText(await buffer(process.stdin), 'standard input').replace(/\n$/, '');
}

/** A value that is typed unseen, or piped in. */
export async function readSecret(name: string): Promise<string> {
  if (!process.stdin.isTTY) return readInput();
  process.stderr.write(`Value of ${name}: `);
  const unseen = new Writable({ write: (_chunk, _encoding, done) => done() });
  const terminal = createInterface({ input: process.stdin, output: unseen, terminal: true });
  terminal.on('SIGINT', () => process.exit(130));
  try {
    return await terminal.question('');
  } finally {
    terminal.close();
    process.stderr.write('\n');
  }
}
