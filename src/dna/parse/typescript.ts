import {
  ActionSchema,
  ArrowStyleSchema,
  type GeneKind,
  TriggerTreeSchema,
} from '../../model/agents/shape.ts';
import { defaultArrowStyle } from '../../protocol/index.ts';
import { type Import, type Module, OPTION_NAMES, type OptionName, type Registration } from './module.ts';
import { handlerByName } from './registration.ts';
import { type Names, resolveNames } from './scope.ts';
import {
  callArguments,
  callee,
  child,
  inside,
  isCall,
  lastName,
  parseSyntax,
  type Syntax,
} from './syntax.ts';
import { FUNCTION_EXPRESSIONS, typescriptScopes } from './typescript-names.ts';
import { type Constants, elements, evaluate, keyOf, memberValue, resolve, stringValue } from './values.ts';

/** Each method's kind of gene, and the option that its first argument gives. */
const METHODS = new Map<string, { kind: GeneKind; first?: OptionName }>([
  ['receive', { kind: 'receiver', first: 'route' }],
  ['send', { kind: 'sender', first: 'route' }],
  ['hook', { kind: 'hook', first: 'direction' }],
  ['answer', { kind: 'answer' }],
  ['uploadStates', { kind: 'upload' }],
  ['downloadStates', { kind: 'download' }],
]);

export function parseTypeScript(source: string): Module {
  const tree = parseSyntax('typescript', source);
  const names = resolveNames(tree.nodes, typescriptScopes);
  const { constants } = names;
  const calls = tree.nodes.filter(isCall);
  const creation = calls.findLast((call) => lastName(callee(call)) === 'createAgent');
  const variable = creation && child(inside(creation, 'variable_declarator'), 'name')?.text;
  const options = members(creation && callArguments(creation)[0], constants);
  const flowOptions = members(options.get('flow'), constants);
  const flow =
    options.has('flow') && ![false, null].includes(evaluate(options.get('flow'), constants) as false);
  const styles = ArrowStyleSchema.array().safeParse(evaluate(flowOptions.get('styles'), constants)).data;

  const registrations = calls.flatMap((call) => readRegistration(call, variable, names) ?? []);
  const outcomes = names.references.flatMap((node) => {
    const action = ActionSchema.safeParse(node.text).data;
    const signal = node.field === 'function' && node.parent ? callArguments(node.parent)[0] : undefined;
    return action ? [{ action, trigger: stringValue(signal, constants), node }] : [];
  });
  const filters = registrations.flatMap(
    ({ options }) => elements(options.get('onTriggers'), constants) ?? [],
  );

  return {
    ...tree,
    ...names,
    imports: tree.nodes.flatMap(readImport),
    registrations,
    client: creation && {
      variable: variable ?? 'agent',
      name: stringValue(options.get('name'), constants),
      replays: false,
    },
    flow,
    styles: flow ? (styles ?? [defaultArrowStyle]) : [],
    triggers: flow && creation ? readTriggers(flowOptions.get('triggers'), creation, constants) : undefined,
    triggerUses: [
      ...outcomes.map(({ trigger, node }) => ({ name: trigger, node })),
      ...filters.map((node) => ({ name: stringValue(node, constants), node })),
    ].flatMap(({ name, node }) => (name === undefined ? [] : [{ name, node }])),
    outcomes,
    readsStdin:
      tree.nodes.some((node) => node.type === 'member_expression' && node.text === 'process.stdin') ||
      names.references.some((node) => node.text === 'stdin'),
    requiredArguments: [],
  };
}

/** The members of an object literal, those spread into it included. */
export function members(node: Syntax | undefined, constants: Constants, depth = 0): Map<string, Syntax> {
  const object = resolve(node, constants);
  if (object?.type !== 'object' || depth > 4) return new Map();
  return new Map(
    object.children.flatMap((member): [string, Syntax][] => {
      if (member.type === 'spread_element') return [...members(member.children[0], constants, depth + 1)];
      const key = keyOf(member);
      return key === undefined ? [] : [[key, memberValue(member)]];
    }),
  );
}

function readRegistration(call: Syntax, agent: string | undefined, names: Names): Registration | undefined {
  const member = callee(call);
  const method = member?.type === 'member_expression' ? METHODS.get(lastName(member) ?? '') : undefined;
  const given = callArguments(call);
  const last = given.at(-1);
  if (!method || !last || given.length < (method.first ? 2 : 1)) return undefined;

  // Sockets have a `send` too. On anything but the agent's own variable, a call counts only if it is given a function.
  const inline = FUNCTION_EXPRESSIONS.includes(last.type);
  const owner = child(member, 'object')?.text ?? '';
  if (
    owner !== agent &&
    !/agent$/i.test(owner) &&
    !(inline && method.kind !== 'sender' && method.kind !== 'answer')
  )
    return undefined;

  const stated = members(given.length > (method.first ? 2 : 1) ? given.at(-2) : undefined, names.constants);
  const options = new Map<OptionName, Syntax>();
  for (const name of OPTION_NAMES) {
    const node = name === method.first ? given[0] : stated.get(name);
    if (node) options.set(name, node);
  }
  const handler = inline
    ? { name: child(last, 'name')?.text ?? '', handler: last }
    : handlerByName(last, names);
  const statement = call.parent?.type === 'expression_statement' ? call.parent : call;
  const name = stringValue(stated.get('name'), names.constants) ?? handler.name;
  return { kind: method.kind, call, options, statement, ...handler, name };
}

function readImport(statement: Syntax): Import[] {
  const dynamic = isCall(statement) && callee(statement)?.type === 'import';
  const module = stringValue(dynamic ? callArguments(statement)[0] : child(statement, 'source'));
  return module === undefined || statement.text.startsWith('import type ')
    ? []
    : [{ module, names: [], statement }];
}

function readTriggers(node: Syntax | undefined, creation: Syntax, constants: Constants): Module['triggers'] {
  if (!node) return { file: 'TRIGGERS', optional: true, node: creation };
  const value = evaluate(node, constants);
  if (typeof value === 'string') return { file: value, node };
  const tree = Array.isArray(value) ? Object.fromEntries(value.map((name) => [name, null])) : value;
  return { tree: TriggerTreeSchema.safeParse(tree).data, node };
}
