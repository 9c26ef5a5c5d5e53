import type { Module } from './module.ts';
import { callArguments, callee, child, isCall, lastName, type Syntax, spansWithin } from './syntax.ts';
import { elements, keyOf, memberValue, operator, stringValue } from './values.ts';

/** A test of one field against one literal, such as `body.get("op") == "ping"`. */
export interface Condition {
  field: string;
  value: string;
}

/** `op` for `x.op`, `x["op"]`, `x.get("op")` and `op`. */
function fieldOf(node: Syntax | undefined): string | undefined {
  if (node?.type === 'pair') return keyOf(node);
  if (node?.type === 'parenthesized_expression') return fieldOf(node.children[0]);
  if (node && isCall(node))
    return lastName(callee(node)) === 'get' ? stringValue(callArguments(node)[0]) : undefined;
  return node?.type.startsWith('subscript') ? stringValue(node.children.at(-1)) : lastName(node);
}

type Pair = [subject: Syntax | undefined, literal: Syntax | undefined];

/** Each literal with what it is compared to, in comparisons, `switch`, `match` and `z.literal` schemas. */
export function comparedPairs(node: Syntax): Pair[] {
  const [left, right] = node.children;
  const isComparison = node.type === 'comparison_operator' || node.type === 'binary_expression';
  if (isComparison && /^([!=]==?|(not )?in)$/.test(operator(node))) {
    const options = elements(right, () => undefined) ?? [right];
    return [...options.map((each): Pair => [left, each]), [right, left]];
  }
  if (node.type === 'switch_case') return [[child(node.parent?.parent, 'value')?.children[0], left]];
  if (node.type === 'case_clause') return [[child(node.parent?.parent, 'subject'), left?.children[0]]];
  const value = node.type === 'pair' ? memberValue(node) : undefined;
  return value && isCall(value) && lastName(callee(value)) === 'literal'
    ? [[node, callArguments(value)[0]]]
    : [];
}

export function conditionsIn(module: Module, spans: Syntax[] = [module.root]): Condition[] {
  return [...new Set(spans.flatMap((span) => spansWithin(module.nodes, span)))]
    .flatMap(comparedPairs)
    .flatMap(([subject, literal]) => {
      const field = fieldOf(subject);
      const value = literal?.type === 'string' ? stringValue(literal) : undefined;
      return field && literal && value !== undefined ? [{ field, value }] : [];
    });
}
