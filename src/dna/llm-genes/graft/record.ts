import { posix } from 'node:path';
import { z } from 'zod';
import { Origin } from '../../../model/dna/views.ts';
import {
  decodedText,
  type Files,
  type Fingerprints,
  fingerprints,
  type StrandDna,
  sortedByKey,
} from '../../genome.ts';
import { findGene } from '../edit/strand.ts';
import { GraftTarget, tryPackTools } from './package.ts';

export const GRAFT_FILE = 'graft.json';

/** Where a folder of grafted tools came from, and its files as they were made, which are the base of a re-merge. */
const GraftRecord = z.object({
  version: z.literal(1),
  origin: Origin,
  /** Their ids in the parent. */
  tools: z.array(z.string()),
  target: GraftTarget,
  ancestor: z.record(z.string(), z.string()),
});
type GraftRecord = z.infer<typeof GraftRecord>;

interface GraftFolder {
  folder: string;
  record: GraftRecord;
}

/** Puts a folder of tools among a strand's files, with its record, in place of all that was there. */
export function withGraftFolder(
  files: Files,
  folder: string,
  own: Files,
  { origin, tools, target }: Pick<GraftRecord, 'origin' | 'tools' | 'target'>,
  ancestor: Fingerprints = fingerprints(own),
): Files {
  const record: GraftRecord = {
    version: 1,
    origin,
    tools,
    target,
    ancestor: Object.fromEntries(sortedByKey(ancestor)),
  };
  return new Map([
    ...[...files].filter(([path]) => !path.startsWith(`${folder}/`)),
    ...[...own].map(([path, content]) => [`${folder}/${path}`, content] as const),
    [`${folder}/${GRAFT_FILE}`, `${JSON.stringify(record, null, 2)}\n`],
  ]);
}

/** A strand's folders of grafted tools. A file of the record's name that is no record is the project's own. */
export function graftFolders({ files }: Pick<StrandDna, 'files'>): GraftFolder[] {
  return [...files.keys()]
    .filter((path) => path.endsWith(`/${GRAFT_FILE}`))
    .flatMap((path) => {
      try {
        return {
          folder: posix.dirname(path),
          record: GraftRecord.parse(JSON.parse(decodedText(files, path) ?? '')),
        };
      } catch {
        return [];
      }
    });
}

/** The folder as a strand of its own, so that it is re-merged as any strand is. */
function graftAsStrand(strand: StrandDna, { folder, record }: GraftFolder): StrandDna {
  const inside = [...strand.files].filter(
    ([path]) => path.startsWith(`${folder}/`) && path !== `${folder}/${GRAFT_FILE}`,
  );
  const files = new Map(inside.map(([path, content]) => [path.slice(folder.length + 1), content]));
  const ancestor = new Map(Object.entries(record.ancestor));
  return { name: strand.name, entry: '', files, args: [], env: {}, origin: record.origin, ancestor };
}

/** The folder's files and packages as grafting would make them from the parent today, or why it could not. */
function graftedAgain(
  donor: StrandDna,
  { tools, target }: GraftRecord,
): { files: Files; requirements: string[] } | string {
  const found = tools.flatMap((id) => findGene(donor, id) ?? []);
  return found.length < tools.length
    ? 'It no longer has one of those tools.'
    : tryPackTools(donor, found, target);
}

/** Each folder of tools that was grafted onto a strand, with what grafting them would give today. */
export function graftsOf(owner: StrandDna, parentOf: (strand: StrandDna) => StrandDna | undefined) {
  // A folder that came with the strand's origin is updated there and not here, unless the strand is its own origin.
  const isOwn = ({ folder }: GraftFolder) =>
    !parentOf(owner) || ![...owner.ancestor.keys()].some((path) => path.startsWith(`${folder}/`));
  return graftFolders(owner)
    .filter(isOwn)
    .map((graft) => {
      const strand = graftAsStrand(owner, graft);
      const donor = parentOf(strand);
      const made = donor ? graftedAgain(donor, graft.record) : 'It is gone or cannot be read.';
      return typeof made === 'string'
        ? { ...graft, strand, parent: undefined, obstacle: made, requirements: [] }
        : {
            ...graft,
            strand,
            parent: { ...strand, files: made.files },
            obstacle: '',
            requirements: made.requirements,
          };
    });
}
