import { ConclaveError } from '../base/errors.ts';

/** A state, or a gate that accepts several: `A`, `/all`, `/oneof(A,B)` or `/not(A,B)`. */
export interface FlowNode {
  readonly kind: 'plain' | 'all' | 'oneof' | 'not';
  readonly values: readonly string[];
  /** The canonical form. Two nodes are equal when their texts are. */
  readonly text: string;
}

const plainName = /^[A-Za-z_][\p{L}\p{N}_]*$/u;
const gate = /^\/(oneof|not)\(([^)]*)\)$/;

export function parseNode(token: string): FlowNode {
  const text = token.trim();
  if (plainName.test(text)) return { kind: 'plain', values: [text], text };
  if (text === '/all') return { kind: 'all', values: [], text };
  const [, kind, items = ''] = gate.exec(text) ?? [];
  if (kind === 'oneof' || kind === 'not') {
    const values = items
      .split(',')
      .map((item) => item.trim())
      .filter(Boolean);
    return { kind, values, text: `/${kind}(${values.join(',')})` };
  }
  throw new ConclaveError('bad_node', `"${text}" is not a state.`, {
    hint: 'Use a name of letters, digits and _ that starts with A-Z, a-z or _, or /all, /oneof(a,b) or /not(a,b).',
  });
}

export function accepts(gate: FlowNode, state: FlowNode): boolean {
  if (gate.kind === 'all' || state.kind === 'all') return true;
  if (gate.kind === 'not') return state.kind !== 'plain' || !gate.values.includes(state.text);
  const listed = state.kind !== 'not';
  return gate.values.some((value) => state.values.includes(value) === listed);
}
