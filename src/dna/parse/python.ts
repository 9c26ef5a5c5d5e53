import {
  ActionSchema,
  ArrowStyleSchema,
  type GeneKind,
  TriggerTreeSchema,
} from '../../model/agents/shape.ts';
import {
  type Import,
  type Module,
  type OptionName,
  type Registration,
  SENDER_OPTIONS,
  snakeCase,
} from './module.ts';
import { pythonScopes } from './python-names.ts';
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
import { evaluate, stringValue } from './values.ts';

/** Each decorator's kind of gene, and its parameters in order. */
const DECORATORS = new Map<string, { kind: GeneKind; parameters: (OptionName | 'keyBy')[] }>([
  ['keyed_receive', { kind: 'receiver', parameters: ['route', 'keyBy', 'priority'] }],
  ['receive', { kind: 'receiver', parameters: ['route', 'priority'] }],
  ['hook', { kind: 'hook', parameters: ['direction', 'priority'] }],
  ['answer', { kind: 'answer', parameters: ['schema', 'concurrency'] }],
  ['upload_states', { kind: 'upload', parameters: [] }],
  ['download_states', { kind: 'download', parameters: [] }],
  ['send', { kind: 'sender', parameters: ['route', ...SENDER_OPTIONS] }],
]);
const REPLAYERS = ['ClientMerger', 'ClientTranslation'];

export function parsePython(source: string): Module {
  const tree = parseSyntax('python', source);
  const names = resolveNames(tree.nodes, pythonScopes);
  const calls = tree.nodes.filter(isCall);
  const callsTo = (...wanted: string[]) =>
    calls.filter((call) => wanted.includes(lastName(callee(call)) ?? ''));
  const triggers = readTriggers(callsTo('triggers', 'load_triggers')[0], names);
  const triggerName = (node: Syntax | undefined) =>
    node?.type === 'attribute' && child(node, 'object')?.text === (triggers?.variable ?? 'Trigger')
      ? lastName(node)
      : undefined;

  return {
    ...tree,
    ...names,
    imports: tree.nodes.flatMap(readImports),
    registrations: calls.flatMap((call) => readRegistration(call, names) ?? []).sort(inExecutionOrder),
    client: readClient(tree.nodes, calls, names),
    flow: callsTo('activate').some((call) => /flow/i.test(call.text) || callsTo('flow').length > 0),
    styles: callsTo('add_arrow_style').flatMap((call) => {
      const fields = [...bindArguments(call, ['stem', 'brackets', 'separator', 'tip'])];
      const style = Object.fromEntries(fields.map(([name, node]) => [name, evaluate(node, names.constants)]));
      return ArrowStyleSchema.safeParse(style).data ?? [];
    }),
    triggers,
    triggerUses: tree.nodes.flatMap((node) => {
      const name = triggerName(node);
      return name && name !== 'name_of' && !name.startsWith('_') ? [{ name, node }] : [];
    }),
    outcomes: tree.nodes.flatMap((node) => {
      const name = node.field === 'attribute' ? '' : (lastName(node) ?? '');
      const action = /^[A-Z]/.test(name) ? ActionSchema.safeParse(name.toLowerCase()).data : undefined;
      if (!action || inside(node, 'decorator', 'type', 'import_from_statement')) return [];
      const signal = node.field === 'function' && node.parent ? callArguments(node.parent)[0] : undefined;
      return [{ action, trigger: triggerName(child(signal, 'value') ?? signal), node }];
    }),
    readsStdin:
      callsTo('input', 'ainput').length > 0 ||
      tree.nodes.some((node) => node.type === 'attribute' && node.text === 'sys.stdin'),
    requiredArguments: callsTo('add_argument').flatMap((call) => {
      const given = bindArguments(call, ['name', 'required', 'nargs', 'default'], 1);
      const name = stringValue(given.get('name'));
      const positional = !name?.startsWith('-') && !given.has('nargs') && !given.has('default');
      return name && (positional || evaluate(given.get('required')) === true) ? [{ name, node: call }] : [];
    }),
  };
}

/** Matches a call's arguments to `parameters`, of which the first `positional` may be given by position. */
function bindArguments<Name extends string>(
  call: Syntax,
  parameters: readonly Name[],
  positional = parameters.length,
): Map<Name, Syntax> {
  const bound = new Map<Name, Syntax>();
  for (const [index, argument] of callArguments(call).entries()) {
    const keyword = argument.type === 'keyword_argument' ? child(argument, 'name')?.text : undefined;
    const name = keyword
      ? parameters.find((parameter) => snakeCase(parameter) === keyword)
      : parameters.slice(0, positional)[index];
    const value = keyword ? child(argument, 'value') : argument;
    if (name && value && !argument.type.endsWith('splat')) bound.set(name, value);
  }
  return bound;
}

function readRegistration(call: Syntax, names: Names): Registration | undefined {
  const method = callee(call);
  const decorator = method?.type === 'attribute' ? DECORATORS.get(lastName(method) ?? '') : undefined;
  const { parent } = call;
  if (!decorator || !parent) return undefined;
  const given = bindArguments(call, decorator.parameters);
  // A keyed receiver's key stays in its source as it was written.
  given.delete('keyBy');
  const found = { kind: decorator.kind, call, options: given as Map<OptionName, Syntax> };

  if (parent.type === 'decorator' && parent.parent) {
    const handler = child(parent.parent, 'definition');
    return { ...found, name: child(handler, 'name')?.text ?? '', statement: parent.parent, handler };
  }
  // This is the decorator applied by hand, as in agent.receive("route")(handler).
  const [handler] = call.field === 'function' ? callArguments(parent) : [];
  if (!handler) return undefined;
  const statement = inside(call, 'expression_statement') ?? parent;
  return { ...found, statement, ...handlerByName(handler, names) };
}

/** Decorators stacked on one function apply from the bottom up. */
function inExecutionOrder(a: Registration, b: Registration): number {
  return a.statement.start - b.statement.start || b.call.start - a.call.start;
}

function readImports(statement: Syntax): Import[] {
  if (statement.type !== 'import_statement' && statement.type !== 'import_from_statement') return [];
  const names = statement.children
    .filter((node) => node.field !== 'module_name')
    .map((node) => (child(node, 'name') ?? node).text);
  const module = child(statement, 'module_name')?.text;
  return module
    ? [{ module, names, statement }]
    : names.map((name) => ({ module: name, names: [], statement }));
}

const assignedTo = (value: Syntax) =>
  value.parent?.type === 'assignment' ? child(value.parent, 'left')?.text : undefined;

function readClient(nodes: Syntax[], calls: Syntax[], { constants }: Names): Module['client'] {
  const classes = ['SummonerClient', 'SummonerAgent', ...REPLAYERS];
  for (const node of nodes) {
    const bases = node.type === 'class_definition' ? child(node, 'superclasses')?.children : undefined;
    const name = child(node, 'name')?.text;
    if (name && bases?.some((base) => classes.includes(lastName(base) ?? ''))) classes.push(name);
  }
  const call = calls.findLast((each) => assignedTo(each) && classes.includes(lastName(callee(each)) ?? ''));
  if (!call) return undefined;
  const replays = REPLAYERS.includes(lastName(callee(call)) ?? '');
  const name = bindArguments(call, replays ? ['sources', 'name'] : ['name']).get('name');
  return { variable: assignedTo(call) ?? 'agent', name: stringValue(name, constants), replays };
}

function readTriggers(call: Syntax | undefined, { constants }: Names): Module['triggers'] {
  if (!call) return undefined;
  const fromFlow = lastName(callee(call)) === 'triggers';
  const given = bindArguments(call, fromFlow ? ['jsonDict'] : ['triggersFile', 'text', 'jsonDict']);
  const found = { variable: assignedTo(call), node: call };
  if (given.has('text')) return { ...found, text: stringValue(given.get('text'), constants) };
  const node = given.get('jsonDict');
  if (node) return { ...found, node, tree: TriggerTreeSchema.safeParse(evaluate(node, constants)).data };
  const file = given.get('triggersFile');
  return { ...found, file: file ? stringValue(file, constants) : 'TRIGGERS' };
}
