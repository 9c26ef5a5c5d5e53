import { diff3Merge } from 'node-diff3';
import { MASK } from '../../base/mask.ts';
import type { RemergeChoice, RemergedFile } from '../../model/dna/views.ts';
import {
  BINARY_PREFIX,
  digest,
  type Fingerprints,
  fingerprints,
  type Genome,
  type StrandSource,
} from '../genome.ts';

/** The strand that `strand` came from, as it is now; undefined when its origin is gone. */
export type ParentOf = (strand: StrandSource) => StrandSource | undefined;

/** The parent's files now. A secret that the merge masked in its ancestor stays masked, and is no change. */
function parentNow({ ancestor }: StrandSource, parent: StrandSource): Fingerprints {
  const now = new Map(fingerprints(parent.files));
  for (const [path, text] of now) {
    const masked = (ancestor.get(path) ?? '').split('\n').filter((line) => line.includes(MASK));
    const hides = (line: string) => (mask: string) =>
      line.startsWith(mask.slice(0, mask.indexOf(MASK))) &&
      line.endsWith(mask.slice(mask.lastIndexOf(MASK) + MASK.length));
    const lines =
      masked.length > 0 ? text.split('\n').map((line) => masked.find(hides(line)) ?? line) : [text];
    now.set(path, lines.join('\n'));
  }
  return now;
}

function changedPaths(strand: StrandSource, parent: StrandSource): string[] {
  const now = parentNow(strand, parent);
  const paths = new Set([...now.keys(), ...strand.ancestor.keys()]);
  // A database that the parent has written to since is not a change to its DNA.
  return [...paths]
    .filter((path) => now.get(path) !== strand.ancestor.get(path) && !/\.(db|sqlite3?)(-\w+)?$/.test(path))
    .sort();
}

/** The parents that have changed since the merge was made. */
export function changedParents({ strands }: Genome, parentOf: ParentOf): string[] {
  const changed = strands.filter((strand) => {
    const parent = parentOf(strand);
    return parent && changedPaths(strand, parent).length > 0;
  });
  return [...new Set(changed.map(({ origin }) => origin.name))];
}

/** Carries the parents' changes into a merge, line by line, and keeps the merge's own edits. */
export function remerge(
  genome: Genome,
  parentOf: ParentOf,
  choices: Record<string, RemergeChoice>,
): { genome: Genome; files: RemergedFile[] } {
  const report: RemergedFile[] = [];
  const strands = genome.strands.map((strand) => {
    const parent = parentOf(strand);
    if (!parent) return strand;
    const files = new Map(strand.files);
    const [own, theirs] = [fingerprints(strand.files), parentNow(strand, parent)];
    for (const path of changedPaths(strand, parent)) {
      const versions = { base: strand.ancestor.get(path), ours: own.get(path), theirs: theirs.get(path) };
      const { file, taken } = mergeFile({ strand: strand.name, path }, versions, choices);
      report.push(file);
      const content = taken ? (taken === 'ours' ? strand : parent).files.get(path) : file.merged;
      if (content === undefined) files.delete(path);
      else files.set(path, content);
    }
    return { ...strand, files, ancestor: theirs };
  });
  return { genome: { ...genome, strands }, files: report };
}

type Versions = Record<'base' | 'ours' | 'theirs', string | undefined>;

const isText = (version: string | undefined) => version !== undefined && !version.startsWith(BINARY_PREFIX);
const shown = (version: string | undefined) =>
  version?.startsWith(BINARY_PREFIX) ? `(binary data ${version.slice(-8)})` : (version ?? '');

/** `taken` is set where one side's file is taken whole: it is not text, or one side has removed it. */
function mergeFile(
  place: Pick<RemergedFile, 'strand' | 'path'>,
  versions: Versions,
  choices: Record<string, RemergeChoice>,
): { file: RemergedFile; taken?: 'ours' | 'theirs' } {
  const whole = { base: shown(versions.base), ours: shown(versions.ours), theirs: shown(versions.theirs) };
  const conflicts: RemergedFile['conflicts'] = [];
  function conflict(sides: typeof whole): RemergeChoice {
    // The id follows the text, so a choice never lands on lines that the user has not seen.
    const id = `${place.strand}/${place.path}#${conflicts.length + 1}-${digest(JSON.stringify(sides)).slice(0, 8)}`;
    conflicts.push({ id, ...sides, choice: choices[id] });
    return choices[id] ?? 'ours';
  }

  if (!isText(versions.ours) || !isText(versions.theirs)) {
    const untouched = versions.ours === versions.base || versions.ours === versions.theirs;
    const taken = untouched || conflict(whole) === 'theirs' ? 'theirs' : 'ours';
    return { file: { ...place, ...whole, merged: whole[taken], conflicts }, taken };
  }
  const lines = (text: string) => text.split('\n');
  const merged = diff3Merge(lines(whole.ours), lines(whole.base), lines(whole.theirs)).flatMap((region) => {
    if (!region.conflict) return region.ok ?? [];
    const { a: ours, o: base, b: theirs } = region.conflict;
    const choice = conflict({ base: base.join('\n'), ours: ours.join('\n'), theirs: theirs.join('\n') });
    return { ours, theirs, both: [...ours, ...theirs] }[choice];
  });
  return { file: { ...place, ...whole, merged: merged.join('\n'), conflicts } };
}
