import { geneKey, occurrenceId, type StateRenaming } from '../../model/dna/plan.ts';
import type { StateOccurrence } from '../../model/dna/views.ts';
import { strandFolder } from '../manifest.ts';
import { type Analysis, analyse } from '../read/analyse.ts';
import { namesInRoutes, statesOf } from '../read/routes.ts';
import { findStateNames, type StateName } from '../read/state-names.ts';
import type { StrandEditor } from './strand-editor.ts';
import { replace } from './text.ts';

/** What one renaming met. */
export interface RenamingReport {
  occurrences: StateOccurrence[];
  /** Pairs of an old name and a new one that the strand's routes already used. */
  collisions: [from: string, to: string][];
}

/** The most of a line that is shown on either side of a name. */
const CONTEXT = 45;

/** Renames states in the routes, and wherever else their names are ticked. */
export function renameStates(
  editor: StrandEditor,
  { names, ticks = {} }: Pick<StateRenaming, 'names' | 'ticks'>,
): RenamingReport {
  const { analysis } = editor;
  const renames = new Map(Object.entries(names));
  const found = findStateNames(analysis, new Set([...statesOf(analysis.shape), ...renames.keys()])).filter(
    ({ state }) => renames.has(state),
  );
  const counts = new Map<string, number>();
  const chosen: StateName[] = [];
  const occurrences = found.map((name): StateOccurrence => {
    const { file, node, role } = name;
    const gene = editor.geneAt(file.path, node);
    // Routes are counted apart, so that a route which is edited later leaves the other ids as they are.
    const owner =
      (role === 'route' ? 'route:' : '') +
      (gene === undefined ? file.path : geneKey(analysis.source.name, gene));
    counts.set(owner, (counts.get(owner) ?? 0) + 1);
    const id = occurrenceId(owner, counts.get(owner) ?? 1);
    const ticked = role === 'route' || (ticks[id] ?? (role === 'state' || editor.isMarked(file.path, name)));
    if (ticked) chosen.push(name);
    return { id, strand: analysis.source.name, role, ticked, ...lineAround(name, analysis) };
  });

  // Labels count as well as states, since a move proposes its label as a state.
  const used = namesInRoutes(analysis.shape, ['source', 'label', 'target']);
  // The marks keep an occurrence selected when its state is renamed again.
  for (const name of chosen) editor.mark(name.file.path, name);
  editor.edit(chosen.map((name) => replace(name.file.path, name, renames.get(name.state) ?? name.state)));
  const collisions = [...renames].filter(([from, to]) => used.has(from) && used.has(to) && !renames.has(to));
  return { occurrences, collisions };
}

function lineAround({ file: { path, text }, node, start, end }: StateName, { source }: Analysis) {
  const lineEnd = text.indexOf('\n', end);
  const head = text.slice(text.lastIndexOf('\n', start) + 1, start).trimStart();
  const tail = text.slice(end, lineEnd === -1 ? undefined : lineEnd);
  const before = head.length > CONTEXT ? `…${head.slice(-CONTEXT)}` : head;
  const after = tail.length > CONTEXT ? `${tail.slice(0, CONTEXT)}…` : tail;
  return {
    where: { file: `${strandFolder(source.name)}/${path}`, line: node.line },
    before,
    after,
  };
}

/** What each of `names` is called after the renamings. A name that ends as it began is not listed. */
export function finalNames(
  names: Record<string, string>,
  renamings: StateRenaming[],
): Record<string, string> {
  const steps = renamings.map((renaming) => new Map(Object.entries(renaming.names)));
  const ends = Object.entries(names).map(([first, name]) => [
    first,
    steps.reduce((now, step) => step.get(now) ?? now, name),
  ]);
  return Object.fromEntries(ends.filter(([first, last]) => first !== last).sort());
}

/** The states of a strand, each mapped to itself. */
export const unrenamed = (source: Analysis['source']): Record<string, string> =>
  Object.fromEntries(statesOf(analyse(source).shape).map((state) => [state, state]));
