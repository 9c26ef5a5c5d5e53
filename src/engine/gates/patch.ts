import { randomUUID } from 'node:crypto';
import { chmodSync, existsSync, mkdirSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { createTwoFilesPatch, FILE_HEADERS_ONLY } from 'diff';
import { z } from 'zod';
import { decodeExactly, encodeLike } from '../../base/text.ts';
import { GateError } from '../errors.ts';
import { gateFileError, readStart, tooLarge } from './files.ts';
import type { PathGuard, Place } from './path-guard.ts';

/** Replaces `old_text`, creates a file when there is none, or deletes one. */
export interface Edit {
  path: string;
  old_text?: string;
  new_text?: string;
  delete?: boolean;
}
/** @internal */
export const Edit = z.toZod<Edit>()(
  z.strictObject({
    path: z.string().describe('The file, from the root'),
    old_text: z
      .string()
      .optional()
      .describe('Text that occurs exactly once. Leave it out to create the file'),
    new_text: z.string().optional().describe('What replaces it, or the text of a new file'),
    delete: z.boolean().optional().describe('Delete the file instead'),
  }),
);

/** A file's text with its own line ends. Undefined where there is no file. */
interface Change {
  place: Place;
  /** The file's bytes before the change, whose encoding it keeps. */
  stored: Uint8Array;
  before: string | undefined;
  after: string | undefined;
}

const toLf = (text: string) => text.replace(/\r\n?/g, '\n');

/** Works out every file's new text, and touches nothing. */
export function planPatch(guard: PathGuard, edits: readonly Edit[], maxBytes: number): Change[] {
  const changes = new Map<string, Change>();
  for (const [index, edit] of edits.entries()) {
    const place = guard.forWriting(edit.path);
    const change = changes.get(place.path) ?? load(place, maxBytes);
    changes.set(place.path, change);
    const refuse = (problem: string, hint: string) =>
      new GateError(
        'patch_mismatch',
        `Nothing was changed. Edit ${index + 1}: ${place.path} ${problem}.`,
        hint,
      );
    change.after = edited(change, edit, refuse);
    if (encodeLike(change.stored, change.after ?? '').length > maxBytes)
      throw tooLarge(place, maxBytes, 'Nothing was changed. Write less.');
  }
  return [...changes.values()].filter(({ before, after }) => before !== after);
}

function load(place: Place, maxBytes: number): Change {
  if (!existsSync(place.absolute))
    return { place, stored: new Uint8Array(), before: undefined, after: undefined };
  const { bytes, whole } = readStart(place, maxBytes);
  if (!whole) throw tooLarge(place, maxBytes, 'Nothing was changed.');
  try {
    const text = decodeExactly(bytes, place.path);
    return { place, stored: bytes, before: text, after: text };
  } catch (cause) {
    throw gateFileError(cause, place);
  }
}

function edited(
  { before, after: text }: Change,
  edit: Edit,
  refuse: (problem: string, hint: string) => Error,
) {
  const { old_text: old, new_text: replacement } = edit;
  if (text === undefined && (old || edit.delete)) throw refuse('does not exist', 'Check the path.');
  if (edit.delete) return undefined;
  if (replacement === undefined) throw refuse('has no new_text', 'Give it, or set delete.');
  if (!text) {
    if (old) throw refuse('is empty', 'Leave out old_text.');
    // To delete a file and create it again is how a patch rewrites it, and it stays the kind of file it was.
    if (!before) return replacement;
    return withLineEnds(replacement, before);
  }
  if (!old) throw refuse('already exists', 'Give the old_text to replace.');

  const plain = toLf(text);
  // An accent is one character or two, and a model cannot see which the file has.
  const sought = [old, old.normalize('NFC'), old.normalize('NFD')]
    .map(toLf)
    .find((form) => plain.includes(form));
  if (!sought) throw refuse('does not hold old_text', 'Read the file, and copy the text exactly.');
  const at = plain.indexOf(sought);
  if (plain.includes(sought, at + 1))
    throw refuse('holds old_text more than once', 'Include more lines around it.');
  const start = storedOffset(text, at);
  const end = storedOffset(text, at + sought.length);
  return text.slice(0, start) + withLineEnds(replacement, text, start) + text.slice(end);
}

/** `text` with the line ends that `file` has at `offset`, or failing that on its first line. */
function withLineEnds(text: string, file: string, offset = 0): string {
  const [lineEnd] = /\r\n?|\n/.exec(file.slice(offset)) ?? /\r\n?|\n/.exec(file) ?? ['\n'];
  return toLf(text).replaceAll('\n', lineEnd);
}

/** Where an offset into the text with LF line ends falls in the text as stored. */
function storedOffset(text: string, offset: number): number {
  let at = 0;
  for (let seen = 0; seen < offset; seen++) at += text.startsWith('\r\n', at) ? 2 : 1;
  return at;
}

export function diffOf(changes: readonly Change[]): string {
  const diff = ({ place: { path }, before, after }: Change) => {
    const from = before === undefined ? '/dev/null' : `a/${path}`;
    const to = after === undefined ? '/dev/null' : `b/${path}`;
    const options = { context: 3, headerOptions: FILE_HEADERS_ONLY };
    return createTwoFilesPatch(
      from,
      to,
      toLf(before ?? ''),
      toLf(after ?? ''),
      undefined,
      undefined,
      options,
    );
  };
  return changes.map(diff).join('');
}

/** Writes every new file beside its place, then swaps them in. A failure at any step undoes the steps before it. */
export function applyPatch(changes: readonly Change[]): void {
  const undo: (() => void)[] = [];
  const beside = ({ absolute }: Place) => join(dirname(absolute), `.${randomUUID()}.tmp`);
  const steps = changes.map((change) => ({
    ...change,
    temporary: beside(change.place),
    old: beside(change.place),
  }));
  const attempt = (place: Place, work: () => void) => {
    try {
      work();
    } catch (cause) {
      for (const step of undo.reverse()) step();
      throw gateFileError(cause, place);
    }
  };
  const move = (from: string, to: string) => {
    renameSync(from, to);
    undo.push(() => renameSync(to, from));
  };

  for (const { place, before, after, stored, temporary } of steps) {
    if (after === undefined) continue;
    attempt(place, () => {
      const made = mkdirSync(dirname(temporary), { recursive: true });
      undo.push(() => rmSync(made ?? temporary, { recursive: true, force: true }));
      writeFileSync(temporary, encodeLike(stored, after), { flag: 'wx', flush: true });
      if (before !== undefined) chmodSync(temporary, statSync(place.absolute).mode);
    });
  }
  for (const { place, before, after, temporary, old } of steps) {
    attempt(place, () => {
      if (before !== undefined) move(place.absolute, old);
      // Two edits can name one new file in different letter cases, or one as a folder of the other.
      else if (existsSync(place.absolute))
        throw new GateError('patch_mismatch', `Nothing was changed. The patch makes ${place.path} twice.`);
      if (after !== undefined) move(temporary, place.absolute);
    });
  }
  for (const { old } of steps) rmSync(old, { force: true });
}
