// An agent's prompt, model and tools often share a line, or lie on neighbouring ones. A merge by lines would call
// a parent's new prompt and a child's new model a conflict, so those lines are merged word by word.

import { diff3Merge } from 'node-diff3';
import { isCode, languageOf, type StrandDna } from '../genome.ts';
import { llmAgentsOf } from '../llm-genes/find.ts';
import { child, parseSyntax } from '../parse/syntax.ts';
import { keyOf } from '../parse/values.ts';

/** For each file, the numbers of the lines that make an LLM agent or hold one of its genes. */
export function llmGeneLines(strand: Pick<StrandDna, 'entry' | 'files'>): Map<string, Set<number>> {
  const lines = new Map<string, Set<number>>();
  const places = llmAgentsOf(strand).flatMap(({ site, genes }) => [
    site.call,
    ...genes.map(({ expr }) => expr),
  ]);
  for (const { file, node } of places) {
    const own = lines.get(file.path) ?? new Set();
    for (const index of node.text.split('\n').keys()) own.add(node.line + index);
    lines.set(file.path, own);
  }
  return lines;
}

/** A string on one line and a number are one word each, so two changes of one value always conflict. */
const WORD = /"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|[\p{L}\p{N}_.]+|\s+|./gsu;
const MAX_WORDS = 2000;

/** It is undefined when both sides have changed the same words. */
export function mergedByWords(ours: string, base: string, theirs: string): string | undefined {
  const [a = [], o = [], b = []] = [ours, base, theirs].map((text): string[] => text.match(WORD) ?? []);
  if (Math.max(a.length, o.length, b.length) > MAX_WORDS) return undefined;
  const regions = diff3Merge(a, o, b);
  return regions.some(({ conflict }) => conflict) ? undefined : regions.flatMap(({ ok = [] }) => ok).join('');
}

/** Counts a syntax error, and each option that one call or object has twice. */
function faultCount(path: string, text: string): number {
  const { nodes, errorLine } = parseSyntax(languageOf(path), text);
  const repeats = nodes
    .filter(({ type }) => /^(argument_list|dictionary|object)$/.test(type))
    .map(({ children }) => {
      const keys = children.flatMap(
        (each) => (each.type === 'keyword_argument' ? child(each, 'name')?.text : keyOf(each)) ?? [],
      );
      return keys.length - new Set(keys).size;
    });
  return repeats.reduce((sum, count) => sum + count, Number(errorLine !== undefined));
}

/** Whether a merge of source has a fault that neither side had, as when both add one option in different places. */
export const breaksSource = (path: string, merged: string, sides: string[]): boolean =>
  isCode(path) &&
  !sides.includes(merged) &&
  faultCount(path, merged) > Math.max(...sides.map((side) => faultCount(path, side)));
