import { existsSync, realpathSync, rmSync } from 'node:fs';
import { dirname, join, sep } from 'node:path';
import { createTwoFilesPatch } from 'diff';
import { diff3Merge } from 'node-diff3';
import { ConclaveError } from '../../base/errors.ts';
import { MASK } from '../../base/mask.ts';
import { writeAtomically } from '../../base/node/files.ts';
import { projectRoot } from '../../workspace/agents/folders.ts';
import { markUntrusted } from '../../workspace/agents/trust.ts';
import { runnerEntry } from '../../workspace/projects/start.ts';
import { type Files, fileText, type Genome } from '../genome.ts';
import { isMergedFolder } from '../manifest.ts';
import { breaksSource, mergedByWords } from '../merge/gene-lines.ts';
import { asContent } from '../read/files.ts';
import { mergedFolder } from './merged-folder.ts';
import { loneStrand } from './result-folder.ts';
import { asSaved, savedBytes } from './saved-text.ts';

/** One file of an agent, as it is on the disk and as it would be. Null stands for no file. */
export interface FileChange {
  path: string;
  before: string | null;
  after: string | null;
  /** `after` is in Base64, since the file is not text. */
  binary?: boolean;
}

const refusal = (message: string, hint: string, file: string) =>
  new ConclaveError('cannot_save_in_place', message, { where: { file }, hint });

const changedMeanwhile = (file: string) =>
  new ConclaveError('changed_meanwhile', 'This file has changed since the edit began.', {
    where: { file },
    hint: 'Open the agent again and repeat the edit, or save it as a new agent.',
  });

/**
 * What saving `after` into the agent whose code is in `root` would change. `before` is that agent as it was read.
 * Any other difference on the disk is kept, such as a later edit, or a secret that reading has masked.
 */
export function changesInPlace(root: string, before: Genome, after: Genome): FileChange[] {
  const asNew = 'Save it as a new agent.';
  if (runnerEntry(root)?.kind === 'dna')
    throw refusal('This agent is a DNA file, and has no source of its own.', asNew, root);
  const filesOf = (genome: Genome): Files => {
    if (isMergedFolder(root)) return mergedFolder({ ...genome, name: before.name });
    const strand = loneStrand(genome);
    if (strand && strand.name === before.strands[0]?.name) return strand.files;
    throw refusal('The result is a merge, and no longer this one agent.', asNew, root);
  };
  const [old, wanted] = [filesOf(before), filesOf(after)];
  if (!isMergedFolder(root) && String(before.strands[0]?.args) !== String(after.strands[0]?.args))
    throw refusal("An agent's own arguments are set in its agent.json.", asNew, root);

  return [...new Set([...old.keys(), ...wanted.keys()])].sort().flatMap((path): FileChange[] => {
    const [base, content] = [old.get(path), wanted.get(path)];
    if (base === content) return [];
    const file = join(root, path);
    const now = textAt(root, path);
    if (content instanceof Uint8Array) {
      if (now !== null) throw changedMeanwhile(file);
      return [{ path, before: null, after: Buffer.from(content).toString('base64'), binary: true }];
    }
    const merged = withChange(fileText(old, path) ?? null, content ?? null, now, file);
    const masks = (text: string | null) => text?.split(MASK).length ?? 1;
    if (masks(merged) > masks(now))
      throw refusal(
        'The change holds a stored secret, which would be saved masked.',
        'Read it from a variable instead.',
        file,
      );
    return merged === now ? [] : [{ path, before: now, after: merged }];
  });
}

/** The change as a unified diff. */
export function patchOf({ path, before, after, binary }: FileChange): string {
  if (binary) return `Binary file ${path} is added\n`;
  const [from, to] = [
    before === null ? '/dev/null' : `a/${path}`,
    after === null ? '/dev/null' : `b/${path}`,
  ];
  return createTwoFilesPatch(from, to, before ?? '', after ?? '').replace(/^=+\n/, '');
}

function textAt(root: string, path: string): string | null {
  const bytes = savedBytes(join(root, path));
  const content = bytes && asContent(path, bytes);
  return content === undefined
    ? null
    : typeof content === 'string'
      ? content
      : Buffer.from(content).toString();
}

function withChange(
  base: string | null,
  ours: string | null,
  now: string | null,
  file: string,
): string | null {
  if (now === base || now === ours) return ours;
  if (base === null || ours === null || now === null) throw changedMeanwhile(file);
  const regions = diff3Merge(ours.split('\n'), base.split('\n'), now.split('\n'));
  // A masked secret differs from the disk's, and often stands on the line of the model or next to it.
  const parts = regions.flatMap(({ ok = [], conflict }) =>
    conflict ? mergedByWords(conflict.a.join('\n'), conflict.o.join('\n'), conflict.b.join('\n')) : ok,
  );
  const merged = parts.join('\n');
  if (parts.includes(undefined) || breaksSource(file, merged, [ours, now])) throw changedMeanwhile(file);
  return merged;
}

/**
 * Writes the changes into the code of the agent in `folder`, unless a file is no longer as their diff showed it. New
 * files come first, so no import dangles. `outside` names the untrusted sources that the changes take from, if any.
 */
export function writeInPlace(folder: string, changes: FileChange[], outside?: string): void {
  const root = projectRoot(folder);
  for (const { path, before } of changes) {
    if (textAt(root, path) !== before) throw changedMeanwhile(join(root, path));
    let existing = join(root, path);
    while (!existsSync(existing)) existing = dirname(existing);
    if (!(realpathSync(existing) + sep).startsWith(realpathSync(root) + sep))
      throw refusal("This links out of the agent's folder.", 'Save it as a new agent.', existing);
  }
  // The mark comes first, so that a running agent never reloads with a stranger's tool.
  if (outside) markUntrusted(folder, outside);
  for (const { path, after, binary } of changes.toSorted(
    (a, b) => Number(b.before === null) - Number(a.before === null),
  )) {
    const file = join(root, path);
    if (after === null) rmSync(file);
    else
      writeAtomically(file, binary ? Buffer.from(after, 'base64') : asSaved(path, after, savedBytes(file)));
  }
}
