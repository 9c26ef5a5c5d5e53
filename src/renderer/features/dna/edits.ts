// Each edit that a drag makes is here, so that a menu or a key can make the very same one.

import { joinWords, splitWords } from '../../../base/words.ts';
import { withFused, withoutFused } from '../../../model/dna/changes.ts';
import { type GeneKey, splitGeneKey } from '../../../model/dna/plan.ts';
import type { GeneView, GroupView, MergePreview, StrandView } from '../../../model/dna/views.ts';
import { findGene, findingInFocus, openFindings } from './genes/genes.ts';
import { askQuestion, change, chooseFix, openDnaDialog, pickGene, useEditor } from './store.ts';

export function setDropped(gene: GeneKey, value: boolean): void {
  change({ type: 'drop', gene, value });
}

/** The chain that a hook runs in within `group`; empty for any other gene. */
export function chainOf(group: GroupView, { shape }: GeneView): GeneKey[] {
  return shape.kind === 'hook' ? group.hooks[shape.direction] : [];
}

export function moveHook(group: GroupView, gene: GeneView, place: number): void {
  const chain = chainOf(group, gene);
  if (gene.shape.kind !== 'hook' || place < 0 || place >= chain.length) return;
  const value = chain.filter((key) => key !== gene.key).toSpliced(place, 0, gene.key);
  change({ type: 'hookOrder', group: group.name, direction: gene.shape.direction, value });
}

export function setShared({ key, sharedWith }: GeneView, strands: string[], shared: boolean): void {
  const others = sharedWith.filter((strand) => !strands.includes(strand));
  change({ type: 'share', gene: key, value: shared ? [...others, ...strands] : others });
}

/** A gene dropped on a group is kept. A hook from elsewhere is shared with that group too. */
export function dropOnGroup(preview: MergePreview, group: GroupView, key: GeneKey): void {
  const gene = findGene(preview, key);
  if (!gene) return;
  const shares = gene.shape.kind === 'hook' && !group.strands.includes(splitGeneKey(key).strand);
  const value = shares ? [...gene.sharedWith, ...group.strands] : gene.sharedWith;
  change({ type: 'drop', gene: key, value: false }, { type: 'share', gene: key, value });
}

export function fuse({ fuses }: MergePreview, strands: string[]): void {
  change({ type: 'fuses', value: withFused(fuses, strands) });
}

export function unfuse({ fuses }: MergePreview, strand: string): void {
  change({ type: 'fuses', value: withoutFused(fuses, strand) });
}

export function askForReceiver(strand: string, initial = ''): void {
  chooseFix({
    label: `Add a receiver to ${strand}`,
    change: { type: 'addReceiver', strand, value: initial },
    ask: { label: 'Route', hint: 'Such as idle --[offer]--> bidding. A state that is new is made.', initial },
  });
}

/** Renames a state in all the strands of a flow, since one strand of a fuse may hold the state that another's routes name. */
export function askToRename(strands: StrandView[], state: string, initial?: string): void {
  if (strands.some(({ states }) => states.includes(state)))
    openDnaDialog({ type: 'rename', strands: strands.map(({ name }) => name), state, initial });
}

export function askForArguments({ name, arguments: now }: StrandView): void {
  askQuestion({
    title: `Arguments of ${name}`,
    label: 'Arguments',
    hint: 'As on a command line. Put quotes around one that has spaces.',
    initial: joinWords(now),
    answer: (text) => change({ type: 'arguments', strand: name, value: splitWords(text) }),
  });
}

/** Opens the next or the previous finding that is left. */
export function stepFinding(by: 1 | -1): void {
  const editor = useEditor.getState();
  const left = openFindings(editor.preview);
  const open = findingInFocus(editor);
  const at = open ? left.indexOf(open) : -1;
  const next = left.at(at === -1 ? Math.min(0, by) : (at + by) % left.length);
  useEditor.setState({ focus: next?.id });
  if (editor.picked && next?.genes[0]) pickGene(next.genes[0]);
}
