import { conditionsIn } from '../parse/conditions.ts';
import { callee, contains, lastName, type Syntax } from '../parse/syntax.ts';
import { keyOf, resolve, stringValue } from '../parse/values.ts';
import type { Analysis, SourceFile } from '../read/analyse.ts';
import { routeIn, statesOf } from '../read/routes.ts';
import { quote, replace, type TextEdit } from './text.ts';

const NAME = /(?<![\p{L}\p{N}_/])[\p{L}_][\p{L}\p{N}_]*/gu;

/** Renames states in routes, and in the strings that the code uses for them. */
export function renameEdits(analysis: Analysis, renames: Map<string, string>): TextEdit[] {
  if (renames.size === 0) return [];
  const { genes, code, shape } = analysis;

  const routes = genes.flatMap(({ file, registration, shape: gene }) => {
    const node = resolve(registration.options.get('route'), file.module.constants);
    if (!node || !('route' in gene) || !routeIn(gene.route, shape)) return [];
    // A label of that name goes too, since a move proposes it as the state.
    const text = gene.route.replace(NAME, (name) => renames.get(name) ?? name);
    return text === gene.route ? [] : [replace(file.path, node, quote(file.path, text))];
  });

  const states = new Set(statesOf(shape));
  const strings = code.flatMap((file) =>
    stateLiterals(file, states).flatMap(({ node, state }) => {
      const to = renames.get(state);
      const text = node.type === 'string' ? node.text.replace(state, () => to ?? '') : to;
      return to && text ? [replace(file.path, node, text)] : [];
    }),
  );
  return [...routes, ...strings];
}

/**
 * The strings that stand for one of `states`. Those that the outside world sees are not among them: a
 * trigger, the name of a field, or a value that a message's field is tested for.
 */
export function stateLiterals(
  { module }: SourceFile,
  states: Set<string>,
): { node: Syntax; state: string }[] {
  const tested = conditionsIn(module).filter(({ field, variable }) =>
    variable
      ? /^(op|cmd|command|kind|type|intent|content|text)$/.test(field)
      : !/state|phase|stage|node/i.test(field),
  );
  const excluded = [
    ...tested.map(({ literal }) => literal),
    ...module.outcomes.flatMap(({ node }) => node.parent?.children[1]?.children[0] ?? []),
    ...module.registrations.flatMap(({ options }) =>
      [...options].flatMap(([name, node]) => (name === 'runWhile' || name === 'whenData' ? [] : node)),
    ),
    ...(module.triggers?.tree
      ? [resolve(module.triggers.node, module.constants) ?? module.triggers.node]
      : []),
  ];

  return module.nodes.flatMap((node) => {
    const { parent } = node;
    const isKey = node.field === 'key' && parent?.type === 'pair';
    const state = isKey ? keyOf(parent) : node.type === 'string' ? stringValue(node) : undefined;
    if (state === undefined || !states.has(state) || excluded.some((span) => contains(span, node))) return [];
    // Only a table whose keys are all states is keyed by state.
    if (isKey)
      return parent.parent?.children.every((pair) => states.has(keyOf(pair) ?? '')) ? [{ node, state }] : [];
    const call = parent?.children[0] === node ? parent.parent : undefined;
    const isField =
      node.field === 'subscript' || node.field === 'index' || (call && lastName(callee(call)) === 'get');
    return isField ? [] : [{ node, state }];
  });
}
