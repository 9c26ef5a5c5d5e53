import { diff3Merge } from 'node-diff3';
import { MASK } from '../../base/mask.ts';
import type { RemergeChoice, RemergedFile } from '../../model/dna/views.ts';
import { lacking } from '../check/packages.ts';
import { renameStates } from '../edit/states.ts';
import { StrandEditor } from '../edit/strand-editor.ts';
import {
  BINARY_PREFIX,
  CONFIG_FILE,
  digest,
  type Fingerprints,
  fileText,
  fingerprints,
  type Genome,
  type InheritedSettings,
  type StrandDna,
  settingsOf,
  sortedByKey,
} from '../genome.ts';
import { graftsOf, withGraftFolder } from '../llm-genes/graft/record.ts';
import { withRequirements } from '../requirements.ts';
import { followHooks } from './follow-hooks.ts';
import { breaksSource, llmGeneLines, mergedByWords } from './gene-lines.ts';

/** The strand that `strand` came from, as it is now; undefined when its origin is gone. */
export type ParentOf = (strand: StrandDna) => StrandDna | undefined;

/** The parent's files now. A secret that the merge masked in its ancestor stays masked, and is no change. */
function parentNow({ ancestor }: StrandDna, parent: StrandDna): Fingerprints {
  const now = new Map(fingerprints(parent.files));
  for (const [path, text] of now) {
    const then = ancestor.get(path);
    if (!then?.includes(MASK)) continue;
    const lines = text.split('\n');
    const [earlier, present] = [new Set(then.split('\n')), new Set(lines)];
    // A mask may fit many lines, so only a masked line that the parent lacks can stand for one, and only for a new one.
    const masked = [...earlier.difference(present)].filter((line) => line.includes(MASK));
    const hides = (line: string) => (mask: string) =>
      line.startsWith(mask.slice(0, mask.indexOf(MASK))) &&
      line.endsWith(mask.slice(mask.lastIndexOf(MASK) + MASK.length));
    now.set(path, lines.map((line) => (!earlier.has(line) && masked.find(hides(line))) || line).join('\n'));
  }
  return now;
}

function changedPaths(strand: StrandDna, parent: StrandDna): string[] {
  const now = parentNow(strand, parent);
  const paths = new Set([...now.keys(), ...strand.ancestor.keys()]);
  // A database that the parent has written to since is not a change to its DNA.
  return [...paths]
    .filter((path) => now.get(path) !== strand.ancestor.get(path) && !/\.(db|sqlite3?)(-\w+)?$/.test(path))
    .sort();
}

/** The parents that have changed since the merge was made. `digest` is the same until one changes again. */
export function changedParents(
  { strands }: Genome,
  parentOf: ParentOf,
): { parents: string[]; digest: string } {
  const pairs = strands.flatMap((strand) => [
    { strand, parent: parentOf(strand) },
    ...graftsOf(strand, parentOf),
  ]);
  const changes = pairs.flatMap(({ strand, parent }) => {
    if (!parent) return [];
    const now = parentNow(strand, parent);
    const changed = [
      ...changedPaths(strand, parent).map((path) => [path, now.get(path)]),
      ...changedSettings(strand, parent).map(({ key, theirs }) => [key, theirs]),
    ];
    return changed.length > 0 ? [{ parent: strand.origin.name, changed }] : [];
  });
  return {
    parents: [...new Set(changes.map(({ parent }) => parent))],
    digest: digest(JSON.stringify(changes)),
  };
}

/** Carries the parents' changes into a merge, line by line, and keeps the merge's own edits. */
export function remerge(
  genome: Genome,
  parentOf: ParentOf,
  choices: Record<string, RemergeChoice>,
): { genome: Genome; files: RemergedFile[]; notes: string[] } {
  const files: RemergedFile[] = [];
  const notes: string[] = [];
  let { wiring, config } = genome;
  const strands = genome.strands.map((saved) => {
    const grafts = mergeGrafts(saved, parentOf, choices);
    files.push(...grafts.report);
    notes.push(...grafts.notes);
    const { strand } = grafts;
    const parent = parentOf(strand);
    if (!parent) {
      if (strand.origin.kind === 'agent')
        notes.push(
          `${strand.origin.name} is gone or cannot be read, so the strand ${strand.name} stays as it is.`,
        );
      return strand;
    }
    const code = mergeFiles(strand, parent, choices);
    const settings = mergeSettings(strand, parent, choices);
    const result = { ...strand, ...code.strand, ...settings.strand };
    const followed = followHooks(wiring, strand, result);
    wiring = followed.wiring;
    // The connection's config began as a copy of this strand's, so it follows that until it is edited.
    if (config === fileText(strand.files, CONFIG_FILE)) config = fileText(result.files, CONFIG_FILE);
    files.push(...code.report, ...settings.report);
    notes.push(...code.notes, ...followed.notes);
    return result;
  });
  return { genome: { ...genome, strands, wiring, config }, files, notes };
}

function mergeGrafts(saved: StrandDna, parentOf: ParentOf, choices: Record<string, RemergeChoice>) {
  let owner = saved;
  const [report, notes]: [RemergedFile[], string[]] = [[], []];
  for (const { folder, record, strand, parent, obstacle, requirements } of graftsOf(saved, parentOf)) {
    if (!parent) {
      if (record.origin.kind === 'agent')
        notes.push(`The tools of ${record.origin.name} in ${folder} stay as they are. ${obstacle}`);
      continue;
    }
    const merged = mergeFiles(strand, parent, choices, `${folder}/`);
    owner = {
      ...owner,
      files: withGraftFolder(owner.files, folder, merged.strand.files, record, merged.strand.ancestor),
    };
    owner = { ...owner, files: withRequirements(owner, lacking(requirements, owner)) };
    report.push(...merged.report);
  }
  return { strand: owner, report, notes };
}

/** `folder` is put before each path that is reported. */
function mergeFiles(
  strand: StrandDna,
  parent: StrandDna,
  choices: Record<string, RemergeChoice>,
  folder = '',
) {
  const ancestor = parentNow(strand, parent);
  // With the merge's names for the states on all three sides, what the parent has added gets those names too.
  const base = withRenamedStates(strand, strand.ancestor);
  const theirs = withRenamedStates({ ...strand, entry: parent.entry }, ancestor);
  const own = fingerprints(strand.files);
  const geneLines = llmGeneLines({ entry: strand.entry, files: base.files });
  const files = new Map(strand.files);
  const report = changedPaths(strand, parent).map((path) => {
    const versions = { base: base.files.get(path), ours: own.get(path), theirs: theirs.files.get(path) };
    const { file, taken } = mergeFile(
      { strand: strand.name, path: folder + path },
      versions,
      choices,
      geneLines.get(path),
    );
    const whole = {
      ours: strand.files.get(path),
      theirs: isText(versions.theirs) ? versions.theirs : parent.files.get(path),
    };
    const content = taken ? whole[taken] : file.merged;
    if (content === undefined) files.delete(path);
    else files.set(path, content);
    return file;
  });
  const notes = theirs.collisions
    .filter(([from]) => !base.collisions.some(([earlier]) => earlier === from))
    .map(
      ([from, to]) =>
        `${strand.origin.name} now has a state ${to}, which is also your name for ${from}. The two become one.`,
    );
  const entry = files.has(parent.entry) ? parent.entry : strand.entry;
  return { strand: { entry, files, ancestor }, report, notes };
}

function withRenamedStates(strand: StrandDna, files: Fingerprints) {
  if (!strand.renamedStates) return { files, collisions: [] };
  const editor = new StrandEditor({ ...strand, files });
  const { collisions } = renameStates(editor, { names: strand.renamedStates });
  return { files: fingerprints(editor.source.files), collisions };
}

const VARIABLE_PREFIX = 'env.';

/** Each setting as JSON text. Every variable is a setting of its own, so changes to different ones never conflict. */
function flattened({ env = {}, ...rest }: InheritedSettings): Map<string, string> {
  const variables = Object.entries(env).map(([name, value]) => [VARIABLE_PREFIX + name, value] as const);
  const given = [...Object.entries(rest), ...variables].filter(([, value]) => value !== undefined);
  return new Map(given.map(([key, value]) => [key, JSON.stringify(value)]));
}

function nested(settings: Map<string, string>): InheritedSettings {
  const all = sortedByKey(settings).map(([key, json]) => [key, JSON.parse(json)] as const);
  const isVariable = ([key]: (typeof all)[number]) => key.startsWith(VARIABLE_PREFIX);
  const env = all.filter(isVariable).map(([key, value]) => [key.slice(VARIABLE_PREFIX.length), value]);
  return {
    ...Object.fromEntries(all.filter((each) => !isVariable(each))),
    ...(env.length > 0 && { env: Object.fromEntries(env) }),
  };
}

/** The settings of `agent.json` that the parent has changed. */
function changedSettings(strand: StrandDna, parent: StrandDna): (Versions & { key: string })[] {
  const base = flattened(strand.ancestorSettings ?? {});
  const own = flattened(settingsOf(strand));
  // Where the earlier settings are not on record, only the arguments and variables that differ now can tell.
  const now = flattened(settingsOf(strand.ancestorSettings ? parent : { ...parent, settings: undefined }));
  return [...new Set([...base.keys(), ...now.keys()])]
    .sort()
    .map((key) => ({ key, base: base.get(key), ours: own.get(key), theirs: now.get(key) }))
    .filter((versions) => versions.theirs !== (strand.ancestorSettings ? versions.base : versions.ours));
}

function mergeSettings(strand: StrandDna, parent: StrandDna, choices: Record<string, RemergeChoice>) {
  const place = { strand: strand.name, path: 'agent.json' };
  const changes = changedSettings(strand, parent);
  const { conflicts, choose } = conflictList(place, choices);
  const merged = flattened(
    settingsOf(strand.ancestorSettings ? strand : { ...strand, settings: parent.settings }),
  );
  for (const { key, base, ours, theirs } of changes) {
    const line = (value: string | undefined) => (value === undefined ? '' : `${key}: ${value}`);
    const untouched = ours === base || ours === theirs;
    if (!untouched && choose({ base: line(base), ours: line(ours), theirs: line(theirs) }, true) !== 'theirs')
      continue;
    if (theirs === undefined) merged.delete(key);
    else merged.set(key, theirs);
  }
  const { args = [], env = {}, ...settings } = nested(merged);
  const text = (all: InheritedSettings = {}) => `${JSON.stringify(nested(flattened(all)), null, 2)}\n`;
  const file = {
    ...place,
    base: text(strand.ancestorSettings),
    ours: text(settingsOf(strand)),
    theirs: text(settingsOf(parent)),
    merged: text(nested(merged)),
    conflicts,
  };
  return {
    strand: {
      args,
      env,
      settings: Object.keys(settings).length > 0 ? settings : undefined,
      ancestorSettings: settingsOf(parent),
    },
    report: changes.length > 0 || file.merged !== file.ours ? [file] : [],
  };
}

type FilePlace = Pick<RemergedFile, 'strand' | 'path'>;

/** Collects a file's conflicts. `choose` gives the user's choice for one, and `ours` until there is one. */
function conflictList({ strand, path }: FilePlace, choices: Record<string, RemergeChoice>) {
  const conflicts: RemergedFile['conflicts'] = [];
  function choose(sides: Record<keyof Versions, string>, exclusive = false): RemergeChoice {
    // The id follows the text, so a choice never lands on lines that the user has not seen.
    const id = `${strand}/${path}#${conflicts.length + 1}-${digest(JSON.stringify(sides)).slice(0, 8)}`;
    const choice = exclusive && choices[id] === 'both' ? undefined : choices[id];
    conflicts.push({ id, ...sides, exclusive, choice });
    return choice ?? 'ours';
  }
  return { conflicts, choose };
}

type Versions = Record<'base' | 'ours' | 'theirs', string | undefined>;

const isText = (version: string | undefined) => version !== undefined && !version.startsWith(BINARY_PREFIX);
const shown = (version: string | undefined) =>
  version?.startsWith(BINARY_PREFIX) ? `(binary data ${version.slice(-8)})` : (version ?? '');

/** `taken` is set where one side's file is taken whole: it is not text, one side has removed it, or no merge is sound. */
function mergeFile(
  place: FilePlace,
  versions: Versions,
  choices: Record<string, RemergeChoice>,
  geneLines?: Set<number>,
): { file: RemergedFile; taken?: 'ours' | 'theirs' } {
  const whole = { base: shown(versions.base), ours: shown(versions.ours), theirs: shown(versions.theirs) };
  const { conflicts, choose } = conflictList(place, choices);

  if (!isText(versions.ours) || !isText(versions.theirs)) {
    const untouched = versions.ours === versions.base || versions.ours === versions.theirs;
    const taken = untouched || choose(whole, true) === 'theirs' ? 'theirs' : 'ours';
    return { file: { ...place, ...whole, merged: whole[taken], conflicts }, taken };
  }
  const lines = (text: string) => text.split('\n');
  const byLines = diff3Merge(lines(whole.ours), lines(whole.base), lines(whole.theirs));
  const byWords = byLines.map((region): (typeof byLines)[number] => {
    if (!region.conflict) return region;
    const { a: ours, o: base, b: theirs, oIndex } = region.conflict;
    const hasGenes = base.some((_, index) => geneLines?.has(oIndex + index + 1));
    const text = hasGenes ? mergedByWords(ours.join('\n'), base.join('\n'), theirs.join('\n')) : undefined;
    return text === undefined ? region : { ok: [text] };
  });
  const regions = [byWords, byLines].find((each) => {
    const text = each.flatMap(({ ok = [], conflict }) => conflict?.a ?? ok).join('\n');
    return !geneLines || !breaksSource(place.path, text, [whole.ours, whole.theirs]);
  });
  if (!regions) {
    const taken = choose(whole, true) === 'theirs' ? 'theirs' : 'ours';
    return { file: { ...place, ...whole, merged: whole[taken], conflicts }, taken };
  }
  const merged = regions.flatMap((region) => {
    if (!region.conflict) return region.ok ?? [];
    const { a: ours, o: base, b: theirs } = region.conflict;
    const choice = choose({ base: base.join('\n'), ours: ours.join('\n'), theirs: theirs.join('\n') });
    return { ours, theirs, both: [...ours, ...theirs] }[choice];
  });
  return { file: { ...place, ...whole, merged: merged.join('\n'), conflicts } };
}
