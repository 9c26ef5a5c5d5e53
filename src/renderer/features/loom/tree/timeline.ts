import type { TreeNode } from './tree.ts';

export interface Timeline {
  /** The time in which anything ran. */
  busyMs: number;
  /** Where a moment lies, from 0 to 1. */
  place(at: number): number;
  /** The model's time, the sandbox's and each gate's, longest first. */
  spent: { name: string; ms: number; kind: 'model' | 'medium' | 'gate' }[];
}

/** An axis without the time in which nothing ran, or a fork made a day later would squeeze all else to a dot. */
export function timelineOf(nodes: readonly TreeNode[]): Timeline {
  const stretches: { from: number; to: number; before: number }[] = [];
  const gates = new Map<string, number>();
  let busyMs = 0;
  let modelMs = 0;
  let codeMs = 0;
  for (const node of nodes.toSorted((a, b) => a.at - b.at)) {
    modelMs += node.modelMs;
    for (const { gate, durationMs, atMost } of node.gates) {
      const name = atMost ? `${gate} ≤` : gate;
      gates.set(name, (gates.get(name) ?? 0) + durationMs);
    }
    if (node.calls.includes('js'))
      codeMs += node.gates.reduce((ms, gate) => ms - gate.durationMs, node.durationMs - node.modelMs);
    let last = stretches.at(-1);
    if (!last || node.at > last.to) {
      last = { from: node.at, to: node.at, before: busyMs };
      stretches.push(last);
    }
    last.to = Math.max(last.to, node.at + node.durationMs);
    busyMs = last.before + last.to - last.from;
  }
  const spent: Timeline['spent'] = [...gates].map(([name, ms]) => ({ name, ms, kind: 'gate' }));
  spent.push({ name: 'Model', ms: modelMs, kind: 'model' });
  if (codeMs > 0) spent.push({ name: 'Sandbox', ms: codeMs, kind: 'medium' });
  return {
    busyMs,
    place(at) {
      const stretch = stretches.findLast(({ from }) => from <= at);
      return stretch ? (stretch.before + Math.min(at, stretch.to) - stretch.from) / (busyMs || 1) : 0;
    },
    spent: spent.sort((a, b) => b.ms - a.ms),
  };
}
