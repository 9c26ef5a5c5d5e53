import { errorInfo } from '../base/errors.ts';
import { isRecord } from '../base/json.ts';
import type { Action } from '../model/agents/shape.ts';
import { accepts, type FlowNode, parseNode } from './node.ts';
import type { Route } from './route.ts';

/** What an upload reported. A lone state or a list has one entry, under the null key. */
export interface States {
  readonly keyed: boolean;
  readonly entries: readonly (readonly [key: string | null, nodes: readonly FlowNode[]])[];
  /** Why each value that is no state was left out. */
  readonly faults: readonly string[];
}

/** What a download gets: a list for a lone state or a list, else a list for each key. */
export type Proposals = string[] | Map<string | null, string[]>;

export interface Activation<Receiver> {
  readonly receiver: Receiver;
  readonly key: string | null;
}

/** Lower tuples come first, and a prefix comes before what extends it. */
export function comparePriorities(a: readonly number[], b: readonly number[]): number {
  for (const [index, value] of a.entries()) {
    const other = b[index];
    if (other !== undefined && other !== value) return value - other;
  }
  return a.length - b.length;
}

/** Reads an upload of any of the four shapes. One bad value does not void the rest. */
export function readStates(upload: unknown): States {
  const faults: string[] = [];
  const nodesOf = (value: unknown) => {
    const nodes: FlowNode[] = [];
    for (const item of Array.isArray(value) ? value : [value]) {
      try {
        if (typeof item === 'string') nodes.push(parseNode(item));
        else faults.push(`A state must be a string, not ${item === null ? 'null' : typeof item}.`);
      } catch (error) {
        faults.push(errorInfo(error).message);
      }
    }
    return nodes;
  };
  if (upload === null || upload === undefined) return { keyed: true, entries: [], faults };
  if (typeof upload === 'string' || Array.isArray(upload)) {
    return { keyed: false, entries: [[null, nodesOf(upload)]], faults };
  }
  if (!isRecord(upload))
    return { keyed: true, entries: [], faults: [`A state cannot be a ${typeof upload}.`] };
  const pairs: [string | null, unknown][] = upload instanceof Map ? [...upload] : Object.entries(upload);
  return { keyed: true, entries: pairs.map(([key, value]) => [key, nodesOf(value)]), faults };
}

/** One activation for each key, state and source node that accepts it; one in all for an initial route. */
export function activate<Receiver extends { readonly route: Route }>(
  receivers: readonly Receiver[],
  states: States,
): Activation<Receiver>[] {
  const activations: Activation<Receiver>[] = [];
  for (const receiver of receivers) {
    if (receiver.route.isInitial) activations.push({ receiver, key: null });
    for (const [key, nodes] of states.entries) {
      for (const state of nodes) {
        for (const gate of receiver.route.source)
          if (accepts(gate, state)) activations.push({ receiver, key });
      }
    }
  }
  return activations;
}

/** The nodes that a receiver on `route` proposes by returning `action`. */
export function proposedBy(route: Route, action: Action | undefined): readonly FlowNode[] {
  if (action === 'stay') return route.source;
  if (action === 'move') return route.isArrow ? [...route.label, ...route.target] : route.source;
  return action === 'test' ? route.label : [];
}

/** Gathers what one priority group proposed, in the shape of the upload. `actions` pairs with `activations`. */
export function propose(
  states: States,
  activations: readonly Activation<{ readonly route: Route }>[],
  actions: readonly (Action | undefined)[],
): Proposals {
  const nodesAt = (index: number, { route }: { route: Route }) => proposedBy(route, actions[index]);
  if (!states.keyed) {
    const own: string[] = [];
    const initial: string[] = [];
    activations.forEach(({ receiver }, index) => {
      for (const node of nodesAt(index, receiver)) (receiver.route.isInitial ? initial : own).push(node.text);
    });
    // What initial routes propose comes last, as it does under the null key of a map.
    return initial.length > 0 ? [...own, ...initial] : own;
  }
  const proposals = new Map<string | null, string[]>(states.entries.map(([key]) => [key, []]));
  for (const [index, { receiver, key }] of activations.entries()) {
    const list = proposals.get(key) ?? [];
    proposals.set(key, list);
    for (const node of nodesAt(index, receiver)) list.push(node.text);
  }
  return proposals;
}
