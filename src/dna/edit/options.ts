import { isDeepStrictEqual } from 'node:util';
import { ActionSchema, type GeneKind } from '../../model/agents/shape.ts';
import type { OptionChanges } from '../../model/dna/plan.ts';
import { languageOf } from '../genome.ts';
import { indentAt } from '../parse/indentation.ts';
import { SENDER_OPTIONS, snakeCase } from '../parse/module.ts';
import { callArguments, child, type Syntax } from '../parse/syntax.ts';
import { members } from '../parse/typescript.ts';
import { keyOf } from '../parse/values.ts';
import type { ParsedGene } from '../read/analyse.ts';
import { pythonLiteral } from '../summoner/literals.ts';
import { pythonPriority } from '../summoner/rebuild.ts';
import { apiImportEdits } from './names.ts';
import { insert, quote, replace, type TextEdit } from './text.ts';

type Option = keyof OptionChanges;
type Changes = Map<Option, OptionChanges[Option]>;

const APPLICABLE: Record<GeneKind, readonly Option[]> = {
  receiver: ['route', 'priority'],
  hook: ['priority'],
  sender: ['route', ...SENDER_OPTIONS],
  answer: [],
  upload: [],
  download: [],
};

/** Rewrites the options in a gene's registration. Choosing what the source already says changes no byte. */
export function optionEdits(gene: ParsedGene, options: OptionChanges): TextEdit[] {
  const now: OptionChanges = { ...gene.shape, route: 'route' in gene.shape ? gene.shape.route : undefined };
  const changes: Changes = new Map();
  for (const name of APPLICABLE[gene.shape.kind]) {
    const wanted = normal(name, options[name]);
    if (options[name] !== undefined && !isDeepStrictEqual(wanted, normal(name, now[name])))
      changes.set(name, wanted);
  }
  if (changes.size === 0) return [];
  return languageOf(gene.file.path) === 'python'
    ? pythonEdits(gene, changes)
    : typescriptEdits(gene, changes);
}

/** Puts an option's value in one form for comparing. Every way of saying the default becomes null. */
function normal(name: Option, value: OptionChanges[Option]): OptionChanges[Option] {
  if (name === 'route') return String(value).trim();
  if (Array.isArray(value) && value.length === 0) return null;
  if (Array.isArray(value) && name === 'onActions')
    return ActionSchema.options.filter((action) => value.some((each) => each === action));
  if (Array.isArray(value) && name === 'onTriggers') return [...new Set(value.map(String))].sort();
  if (value === false) return name === 'runWhile' ? false : null;
  return value === '' || (name === 'dataMode' && value === 'live') ? null : (value ?? null);
}

const isCode = (name: Option, value: unknown): value is string =>
  typeof value === 'string' && (name === 'runWhile' || name === 'whenData');

function pythonEdits({ file, registration: { call, options } }: ParsedGene, changes: Changes): TextEdit[] {
  const print = (name: Option, value: unknown): string => {
    if (!Array.isArray(value)) return isCode(name, value) ? value : pythonLiteral(value);
    if (name === 'priority') return pythonPriority(value) ?? '()';
    const owner = name === 'onActions' ? 'Action' : (file.module.triggers?.variable ?? 'Trigger');
    return `{${value.map((each) => `${owner}.${name === 'onActions' ? each.toUpperCase() : each}`).join(', ')}}`;
  };
  const given = callArguments(call);
  // Once one argument is gone, those after it can no longer go by position.
  let byPosition = true;
  const kept = given.flatMap((argument) => {
    const node = argument.type === 'keyword_argument' ? child(argument, 'value') : argument;
    const name = [...options].find(([, option]) => option === node)?.[0];
    if (!name || !node) return argument.text;
    const value = changes.get(name as Option);
    byPosition &&= value !== null && node === argument;
    const text = value === undefined ? node.text : print(name as Option, value);
    return value === null ? [] : byPosition ? text : `${snakeCase(name)}=${text}`;
  });
  const added = [...changes].filter(([name, value]) => !options.has(name) && value !== null);
  const all = [...kept, ...added.map(([name, value]) => `${snakeCase(name)}=${print(name, value)}`)];
  const list = child(call, 'arguments');

  return [
    ...(list ? [replace(file.path, list, `(${all.join(', ')})`)] : []),
    ...(changes.get('onActions') ? apiImportEdits(file, ['Action']) : []),
  ];
}

function typescriptEdits({ file, registration: { call } }: ParsedGene, changes: Changes): TextEdit[] {
  const { path, text, module } = file;
  const print = (name: Option, value: unknown): string => {
    if (!Array.isArray(value))
      return typeof value === 'string' && !isCode(name, value) ? quote(path, value) : String(value);
    const items = value.map((item) => print('route', item));
    return name === 'priority' && items.length === 1 ? items.join() : `[${items.join(', ')}]`;
  };
  const [first, second, third] = callArguments(call);
  if (!first || !second) return [];
  const route = changes.get('route');
  const edits = route === undefined ? [] : [replace(path, first, print('route', route))];
  changes.delete('route');
  if (changes.size === 0) return edits;

  const object = third && second;
  const written = object?.type === 'object' ? object.children : [];
  const spread = (name: Option) =>
    members(object, module.constants).has(name) && !written.some((member) => keyOf(member) === name);
  const member = (name: Option, value = changes.get(name)) =>
    value === null ? (spread(name) ? [`${name}: undefined`] : []) : [`${name}: ${print(name, value)}`];
  const rewritten = (node: Syntax) =>
    changes.has(keyOf(node) as Option) ? member(keyOf(node) as Option) : node.text;
  const all = [
    ...(object && object.type !== 'object' ? [`...${object.text}`] : written.flatMap(rewritten)),
    ...[...changes.keys()]
      .filter((name) => !written.some((node) => keyOf(node) === name))
      .flatMap((name) => member(name)),
  ];
  const indent = indentAt(text, written[0]?.start ?? 0);
  const literal = indent
    ? `{\n${all.map((each) => `${indent}${each},\n`).join('')}${indent.slice(2)}}`
    : `{ ${all.join(', ')} }`;
  if (!object) return all.length > 0 ? [...edits, insert(path, second.start, `${literal}, `)] : edits;
  const gone = { start: object.start, end: third.start };
  return [...edits, all.length > 0 ? replace(path, object, literal) : replace(path, gone, '')];
}
