import { on } from 'node:events';
import { emitKeypressEvents, type Key } from 'node:readline';
import { ConclaveError } from '../base/errors.ts';
import { decodeText } from '../base/text.ts';

const MOST_INPUT_MIB = 64;

/** All of standard input, as text. */
export async function readWholeInput(input: AsyncIterable<Buffer> = process.stdin): Promise<string> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of input) {
    chunks.push(chunk);
    bytes += chunk.length;
    if (bytes <= MOST_INPUT_MIB * 2 ** 20) continue;
    throw new ConclaveError('too_large', `Standard input has over ${MOST_INPUT_MIB} MiB.`, {
      hint: 'Check what is piped in.',
    });
  }
  return decodeText(Buffer.concat(chunks), 'standard input');
}

/** All of standard input, without its last line end. */
export async function readInput(): Promise<string> {
  return (await readWholeInput()).replace(/\n$/, '');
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
