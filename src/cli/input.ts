import { on } from 'node:events';
import { emitKeypressEvents, type Key } from 'node:readline';
import { buffer } from 'node:stream/consumers';
import { decodeText } from '../base/text.ts';

/** All of standard input, without its last line end. */
export async function readInput(): Promise<string> {
  return decodeText(await buffer(process.stdin), 'standard input').replace(/\n$/, '');
}

/** A value that is typed or pasted unseen, or piped in. */
export async function readSecret(name: string): Promise<string> {
  const { stdin, stderr } = process;
  if (!stdin.isTTY) return readInput();
  emitKeypressEvents(stdin);
  stdin.setRawMode(true);
  stderr.write(`${markPastes(true)}Value of ${name}: `);
  const typed = await readUnseen();
  stdin.setRawMode(false).pause();
  stderr.write(`${markPastes(false)}\n`);
  return typed ?? process.exit(130);
}

/** Asks the terminal to mark where a paste starts and ends. */
const markPastes = (on: boolean) => (process.stderr.isTTY ? `\x1b[?2004${on ? 'h' : 'l'}` : '');

/** Reads keys up to an Enter that is not part of a paste. Undefined after Ctrl+C. */
async function readUnseen(): Promise<string | undefined> {
  let text = '';
  let pasting = false;
  let previous: string | undefined;
  for await (const [char = '', { name, ctrl }] of on(process.stdin, 'keypress') as AsyncIterable<
    [string | undefined, Key]
  >) {
    const endsCrLf = previous === 'return' && name === 'enter';
    previous = name;
    if (ctrl && name === 'c') return undefined;
    if (ctrl && name === 'd') break;
    if (name === 'paste-start' || name === 'paste-end') pasting = name === 'paste-start';
    else if (name === 'backspace') text = text.replace(/.$/su, '');
    else if (ctrl && name === 'u') text = '';
    else if (name !== 'return' && name !== 'enter') text += ctrl ? '' : char;
    // Not every terminal marks a paste, but a PEM block says itself where it ends.
    else if (pasting || text.lastIndexOf('-----BEGIN ') > text.lastIndexOf('-----END '))
      text += endsCrLf ? '' : '\n';
    else break;
  }
  return text.replace(/\n$/, '');
}
