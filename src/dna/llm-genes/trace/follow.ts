// Follows an expression to the place that gives it its value, as far as that can be told without running it.

import type { Json } from '../../../base/json.ts';
import { snakeCase } from '../../parse/module.ts';
import { ancestor, callArguments, child, inside, isCall, lastName, type Syntax } from '../../parse/syntax.ts';
import { evaluate, keyOf, memberValue, stringValue } from '../../parse/values.ts';
import {
  additionsTo,
  assignedValue,
  bindingOf,
  type Imported,
  importOf,
  ownModule,
  submodule,
} from './bindings.ts';
import { at, calledName, calledNode, type Expr, isPython, isSame, maybeAt } from './program.ts';

const FUNCTIONS = [
  'function_definition',
  'lambda',
  'function_declaration',
  'function_expression',
  'arrow_function',
  'method_definition',
];
const CLASSES = ['class_definition', 'class_declaration'];
const NAMES = ['identifier', 'shorthand_property_identifier'];
const TRANSPARENT = [
  'parenthesized_expression',
  'as_expression',
  'satisfies_expression',
  'non_null_expression',
  'await',
  'await_expression',
];

export const isFunction = (node: Syntax): boolean => FUNCTIONS.includes(node.type);
export const isClass = (node: Syntax): boolean => CLASSES.includes(node.type);
export const isObject = (node: Syntax): boolean => node.type === 'dictionary' || node.type === 'object';
export const isSpread = (node: Syntax): boolean => /_splat$|^spread_element$/.test(node.type);

/** Names may refer to each other, so the work done for one expression has a bound. */
const MAX_STEPS = 2000;
const MAX_DEPTH = 60;
let steps = 0;
let depth = 0;

/** Looks through names, imports, fields, parameters and the calls of functions that return one expression. */
export function follow(start: Expr): Expr {
  if (depth === 0) steps = 0;
  depth++;
  try {
    let expr = start;
    while (++steps < MAX_STEPS && depth < MAX_DEPTH) {
      const [inner] = TRANSPARENT.includes(expr.node.type) ? expr.node.children : [];
      const value = inner ? undefined : definitionOf(expr);
      if (inner) expr = at(expr, inner);
      else if (!value || expr.hops.length > MAX_DEPTH) break;
      else expr = { ...value, hops: [...expr.hops, { use: expr, value }] };
    }
    return expr;
  } finally {
    depth--;
  }
}

export const literalOf = (expr: Expr | undefined): Json | undefined => expr && evaluate(follow(expr).node);

export const textOf = (expr: Expr | undefined): string | undefined => expr && stringValue(follow(expr).node);

function definitionOf(expr: Expr): Expr | undefined {
  const { node } = expr;
  if (NAMES.includes(node.type)) return valueOfName(expr, node.text);
  if (isCall(node)) {
    const called = calledNode(node);
    const definition = called && follow(at(expr, called));
    const isTool = /\btool\b|_tool\b/.test(decoratorsOf(definition?.node).join());
    return definition && isFunction(definition.node) && !isTool
      ? returned(enter(definition, expr))
      : undefined;
  }
  const [object, index] = node.children;
  const isField = node.type === 'attribute' || node.type === 'member_expression';
  const isIndex = node.type === 'subscript' || node.type === 'subscript_expression';
  const key = isField ? lastName(node) : isIndex ? textOf(maybeAt(expr, index)) : undefined;
  return object && key !== undefined ? fieldOf(at(expr, object), key) : undefined;
}

const decoratorsOf = (definition: Syntax | undefined): string[] =>
  definition?.parent?.children.filter(({ type }) => type === 'decorator').map(({ text }) => text) ?? [];

/** A function as one call runs it. */
export const enter = (definition: Expr, call: Expr): Expr => ({
  ...definition,
  frames: new Map(definition.frames).set(definition.node, call),
});

/** Each expression that a function may return. A bare `return` stands for itself. */
export function returnsOf(definition: Expr): Expr[] {
  const body = child(definition.node, 'body');
  const within = (node: Syntax): Syntax[] =>
    node.type === 'return_statement'
      ? [node.children[0] ?? node]
      : isFunction(node)
        ? []
        : node.children.flatMap(within);
  const nodes = !body ? [] : body.type.endsWith('block') ? within(body) : [body];
  return nodes.map((node) => at(definition, node));
}

/** What a function returns, if it has only one expression to return. */
export function returned(definition: Expr): Expr | undefined {
  const [only, ...others] = returnsOf(definition);
  return others.length === 0 && only?.node.type !== 'return_statement' ? only : undefined;
}

function valueOfName(use: Expr, name: string): Expr | undefined {
  const binding = bindingOf(use, name);
  const holder = binding?.parent;
  if (!binding || !holder) return starImported(use, name);
  const imported = importOf(binding);
  if (imported) return importedValue(use, imported);
  if (child(holder, 'name') === binding && (isFunction(holder) || isClass(holder))) return at(use, holder);
  if (holder.type === 'as_pattern_target') return maybeAt(use, holder.parent?.children[0]);

  const owner = ancestor(binding, isFunction);
  if (owner && parametersOf(owner).some((each) => each.name === binding))
    return argumentFor(use, owner, name);
  const source = holder.type === 'object_pattern' ? assignedValue(holder) : undefined;
  if (source) return fieldOf(at(use, source), name);
  const value = holder.type.startsWith('for_') ? undefined : assignedValue(binding);
  // After `prompt += …`, the first value is no longer the text. A list still has its first entries.
  const isChanged = value?.type !== 'list' && additionsTo(use, binding).length > 0;
  return isChanged ? undefined : maybeAt(use, value);
}

function importedValue(importer: Expr, { module, name }: Imported): Expr | undefined {
  const own = ownModule(importer, module);
  if (name === undefined) return own;
  return (
    (own && exported(own, name)) ??
    (isPython(importer) ? ownModule(importer, submodule(module, name)) : undefined)
  );
}

/** What a module has under `name`. A name that it takes from a package is given as that name. */
export function exported(module: Expr, name: string): Expr | undefined {
  const binding = bindingOf(module, name);
  if (binding) return at(module, binding);
  for (const statement of module.node.children.filter(({ type }) => type === 'export_statement')) {
    if (name === 'default' && /^export\s+default\b/.test(statement.text))
      return maybeAt(module, statement.children[0]);
    const specifiers = statement.children.find(({ type }) => type === 'export_clause')?.children;
    const own = specifiers?.find(({ children }) => children.at(-1)?.text === name)?.children[0]?.text;
    const from = stringValue(child(statement, 'source'));
    const source = from === undefined ? own && own !== name && module : ownModule(module, from);
    const found = source && (own || !specifiers) && ++steps < MAX_STEPS && exported(source, own ?? name);
    if (found) return found;
  }
  return starImported(module, name);
}

function starImported(use: Expr, name: string): Expr | undefined {
  const stars = use.file.module.imports.filter(({ names }) => names.includes('*'));
  const modules = stars.flatMap(({ module }) => ownModule(use, module) ?? []);
  return modules.map((module) => maybeAt(module, bindingOf(module, name))).findLast(Boolean);
}

export interface Parameter {
  name: Syntax;
  type?: Syntax;
  fallback?: Syntax;
}

export function parametersOf(definition: Syntax): Parameter[] {
  const lone = child(definition, 'parameter');
  const listed = lone ? [lone] : (child(definition, 'parameters')?.children ?? []);
  return listed
    .filter(({ type }) => !type.endsWith('_separator'))
    .map((node) => ({
      name: node.type.endsWith('_parameter') ? (node.children[0] ?? node) : node,
      type: child(node, 'type'),
      fallback: child(node, 'value'),
    }));
}

/** The name by which a function is called. A constructor has its class's. */
export function functionName(definition: Syntax): string | undefined {
  const name = child(definition, 'name') ?? child(definition.parent, 'name');
  const isConstructor = name?.text === '__init__' || name?.text === 'constructor';
  return (isConstructor ? child(ancestor(definition, isClass), 'name') : name)?.text;
}

/** The calls that run a function on another thread, and where they take it. Its arguments come next. */
const FORWARDERS = new Map([
  ['to_thread', 0],
  ['run_in_threadpool', 0],
  ['submit', 0],
  ['run_in_executor', 1],
]);

/** The function that a call runs, if it only passes its arguments on to one named `name`, and where those start. */
function forwarded(
  call: Expr,
  name: string | undefined,
): { called: Expr; firstArgument: number } | undefined {
  const position = FORWARDERS.get(calledName(call.node) ?? '');
  const called = position === undefined ? undefined : positionalOf(call, position);
  return called && lastName(called.node) === name
    ? { called, firstArgument: (position ?? 0) + 1 }
    : undefined;
}

/** The calls of a function in the whole program. A method's are those of any method of its name. */
export function callersOf(definition: Expr): Expr[] {
  const { node, program } = definition;
  const owner = ancestor(node, (above) => isClass(above) || isFunction(above));
  const name = functionName(node) ?? '';
  const indirect = program.callsTo(...FORWARDERS.keys()).filter((call) => forwarded(call, name));
  // A function's calls of itself, and those of tests, say nothing of how the program uses it.
  const calls = [...program.callsTo(name), ...indirect].filter((call) => {
    const caller = ancestor(call.node, isFunction);
    return caller !== node && !(caller && functionName(caller)?.startsWith('test_'));
  });
  if (owner && isClass(owner)) return calls;
  const calledBy = (call: Expr) =>
    forwarded(call, name)?.called ?? at(call, calledNode(call.node) ?? call.node);
  return calls.filter((call) => isSame(follow(calledBy(call)), definition));
}

/** A parameter's value: what the call that we came by passes, or else what every call agrees on. */
function argumentFor(use: Expr, owner: Syntax, name: string): Expr | undefined {
  const parameters = parametersOf(owner).filter((each) => !['self', 'cls'].includes(each.name.text));
  const index = parameters.findIndex((each) => each.name.text === name);
  const fallback = maybeAt(use, parameters[index]?.fallback);
  const known = use.frames.get(owner);
  const calls = known ? [known] : callersOf(at(use, owner));
  const values = calls.map((call) => {
    const position = index + (forwarded(call, functionName(owner))?.firstArgument ?? 0);
    const given = (isPython(call) ? keywordOf(call, name) : undefined) ?? positionalOf(call, position);
    return given ?? (callArguments(call.node).some(isSpread) ? undefined : fallback);
  });
  const [first = calls.length === 0 ? fallback : undefined, ...others] = values;
  return first && others.every((other) => other && isSame(follow(other), follow(first))) ? first : undefined;
}

/** LangGraph gives a node its settings as `runtime.context`, whose class only the parameter's type names. */
function contextClass(object: Expr): Expr | undefined {
  const runtime = lastName(object.node) === 'context' ? child(object.node, 'object') : undefined;
  const type = runtime && child(bindingOf(at(object, runtime))?.parent, 'type');
  const name = /^Runtime\[(\w+)\]$/.exec(type?.text ?? '')?.[1];
  return name === undefined ? undefined : valueOfName(object, name);
}

function fieldOf(object: Expr, key: string): Expr | undefined {
  const isSelf = ['self', 'cls', 'this'].includes(object.node.text);
  const owner = isSelf
    ? maybeAt(object, ancestor(object.node, isClass))
    : follow(contextClass(object) ?? object);
  if (!owner) return undefined;
  if (!owner.node.parent) return exported(owner, key);
  if (isClass(owner.node)) return classField(owner, key);
  if (isObject(owner.node)) return propertyOf(owner, key);
  const made = maybeAt(owner, calledNode(owner.node));
  const type = made && follow(made);
  if (!type || !isClass(type.node)) return undefined;
  const initialiser = classField(type, isPython(type) ? '__init__' : 'constructor');
  if (!initialiser) return keywordOf(owner, key) ?? classField(type, key);
  return classField({ ...type, frames: enter(initialiser, owner).frames }, key);
}

/** The method, or the one value, that a class gives `key`. */
function classField(type: Expr, key: string): Expr | undefined {
  // Pydantic fills the fields of such a class from the environment.
  if (child(type.node, 'superclasses')?.text.includes('BaseSettings')) return undefined;
  const values = (node: Syntax): Syntax[] => {
    const isOwn = () => ancestor(node, (above) => isClass(above) || isFunction(above)) === type.node;
    if (isFunction(node) && child(node, 'name')?.text === key && isOwn()) return [node];
    const target = /^(assignment|assignment_expression|public_field_definition)$/.test(node.type)
      ? node.children.find(({ field }) => field === 'left' || field === 'name')
      : undefined;
    const sets = target && (isOwn() ? target.text : /^(?:self|this)\.(.+)/.exec(target.text)?.[1]) === key;
    const value = sets ? assignedValue(target) : undefined;
    return value && !['none', 'null'].includes(value.type) ? [value] : node.children.flatMap(values);
  };
  const [only, ...others] = values(type.node);
  const value = others.length === 0 ? maybeAt(type, only) : undefined;
  return value && /^field$/i.test(calledName(value.node) ?? '') ? keywordOf(value, 'default') : value;
}

/** The value of the last member that has `key`, or that spreads something that has it. */
function lastMember(owner: Expr, members: Syntax[], key: string): Expr | undefined {
  for (const member of members.toReversed()) {
    const [spread] = isSpread(member) && member.type !== 'list_splat' ? member.children : [];
    const name = member.type === 'keyword_argument' ? child(member, 'name')?.text : keyOf(member);
    const value = spread ? optionOf(at(owner, spread), key) : name === key && at(owner, memberValue(member));
    if (value) return value;
  }
  return undefined;
}

const propertyOf = (object: Expr, key: string) => lastMember(object, object.node.children, key);

const keywordOf = (call: Expr, key: string) =>
  lastMember(
    call,
    callArguments(call.node).filter((each) => each.type === 'keyword_argument' || isSpread(each)),
    key,
  );

export function positionalOf(call: Expr, index: number): Expr | undefined {
  const given = callArguments(call.node).slice(0, index + 1);
  const isPlain = given.every((each) => each.type !== 'keyword_argument' && !isSpread(each));
  return isPlain ? maybeAt(call, given[index]) : undefined;
}

/** The object among a TypeScript call's arguments that holds its options. */
export const optionsObject = (call: Expr): Expr | undefined =>
  callArguments(call.node)
    .map((argument) => follow(at(call, argument)))
    .findLast(({ node }) => isObject(node));

/** An option's name as the language of `expr` spells it. Tables spell names as TypeScript does. */
export const spelled = (expr: Expr, key: string): string => (isPython(expr) ? snakeCase(key) : key);

/** One option of a call, or one member of an object. A number names an argument by its position. */
export function optionOf(holder: Expr, key: string): Expr | undefined {
  if (depth === 0) steps = 0;
  if (++depth > MAX_DEPTH) steps = MAX_STEPS;
  try {
    const owner = follow(holder);
    if (depth > MAX_DEPTH) return undefined;
    if (isObject(owner.node)) return propertyOf(owner, spelled(owner, key));
    if (!isCall(owner.node)) return undefined;
    if (/^\d$/.test(key)) return positionalOf(owner, Number(key));
    if (isPython(owner)) return keywordOf(owner, spelled(owner, key));
    const objects = callArguments(owner.node).map((argument) => follow(at(owner, argument)));
    return objects.map((each) => (isObject(each.node) ? propertyOf(each, key) : undefined)).find(Boolean);
  } finally {
    depth--;
  }
}

/** The package that something comes from, and its name there. A call comes from where its function does. */
export function packageOrigin(expr: Expr): { module: string; name: string } | undefined {
  let current = follow(expr);
  let name: string | undefined;
  for (let hop = 0; hop < MAX_DEPTH; hop++) {
    const { node } = current;
    const inner = calledNode(node) ?? child(node, 'object');
    if (!inner) break;
    name ??= isCall(node) ? undefined : lastName(node);
    current = follow(at(current, inner));
  }
  const binding = NAMES.includes(current.node.type) ? bindingOf(current) : undefined;
  const imported = binding && importOf(binding);
  if (imported) return { module: imported.module, name: name ?? imported.name ?? current.node.text };
  const star = current.file.module.imports.findLast(({ names }) => names.includes('*'));
  const isStarred = star && !binding && current.node.type === 'identifier' && !inside(current.node, 'lambda');
  return isStarred ? { module: star.module, name: name ?? current.node.text } : undefined;
}
