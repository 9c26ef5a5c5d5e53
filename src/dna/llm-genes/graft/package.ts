// A grafted tool's code goes into a folder of its own, so that its names cannot clash with its new agent's.

import { posix } from 'node:path';
import { z } from 'zod';
import { ConclaveError } from '../../../base/errors.ts';
import { packageOf, requirementsFor } from '../../check/packages.ts';
import { quote, replace } from '../../edit/text.ts';
import { type Files, type StrandDna, uniqueNames } from '../../genome.ts';
import { unindented } from '../../parse/indentation.ts';
import { callArguments, child, isCall, type Syntax, topStatement } from '../../parse/syntax.ts';
import { memberValue } from '../../parse/values.ts';
import { refusal } from '../edit/genes.ts';
import { removed } from '../edit/members.ts';
import type { FoundGene } from '../edit/strand.ts';
import { FRAMEWORKS } from '../frameworks/index.ts';
import { toolDecorators } from '../tools.ts';
import { follow } from '../trace/follow.ts';
import { at, type Expr, isPython } from '../trace/program.ts';
import {
  dataFilesOf,
  type ModuleChanges,
  placesOf,
  relativeModule,
  specifier,
  writeModules,
} from './modules.ts';
import { injectedParameters, inputSchema } from './python-signature.ts';
import { Slice } from './slice.ts';

/** The kind of agent that the tools are being given to. */
export const GraftTarget = z.object({
  /** A framework's label. */
  framework: z.string(),
  /** The ending of the folder's entry, which is that of the file that imports it. */
  extension: z.string().regex(/^\.\w+$/),
  ending: z.enum(['.ts', '.js', '']),
});
export type GraftTarget = z.infer<typeof GraftTarget>;

export interface ToolPackage {
  /** By their paths in the folder. */
  files: Files;
  /** The data files that its code opens from the working folder, by their paths there. */
  shared: Files;
  /** What the folder's entry exports for each tool, in order. */
  symbols: string[];
  /** The packages that its new agent must have. Python tools on a cantrip list theirs in the folder. */
  requirements: string[];
}

export const entryOf = ({ extension }: GraftTarget): string =>
  extension === '.py' ? '__init__.py' : `index${extension}`;

export const identifier = (name: string) => name.replace(/[^\p{L}\p{N}_]|^(?=\d)/gu, '_');

/** Makes the folder for some tools of one parent. Throws `refused_edit` when one cannot be taken out of it. */
export function packTools(donor: StrandDna, tools: FoundGene[], target: GraftTarget): ToolPackage {
  const changes: ModuleChanges = { edits: [], added: new Map() };
  const omitted: Syntax[] = [];
  const slice = new Slice(omitted);
  const unique = uniqueNames();
  const isGate = target.extension !== '.py' && tools.some(({ gene }) => isPython(gene.expr));
  const taken = tools.map((tool) => {
    const isBare =
      tool.agent.framework.label !== target.framework || tool.gene.entry?.node.type === 'decorator';
    const source = isBare
      ? takeFunction(tool, target, { slice, changes, omitted })
      : takeValue(tool, slice, changes);
    return { ...source, tool, symbol: unique(identifier(isGate ? tool.gene.name : source.name)) };
  });

  const data = dataFilesOf(slice, donor.files);
  const places = placesOf([...slice.modules.keys(), ...data]);
  const files = new Map<string, string | Uint8Array>(writeModules(slice, places, changes, target.ending));
  const isAnchored = [...files.values()].some((code) => /__file__|import\.meta/.test(String(code)));
  const contents = (paths: string[]) => paths.map((path) => [path, donor.files.get(path) ?? ''] as const);
  for (const [path, content] of isAnchored ? contents(data) : [])
    files.set(places.get(path) ?? path, content);

  const entry = entryOf(target);
  const lines = taken.map(({ path, name, symbol, tool }) => {
    const place = places.get(path) ?? path;
    const named = name === symbol ? name : `${name} as ${symbol}`;
    if (isGate)
      return gateSource(
        tool,
        symbol,
        `${place.replace(/(\/__init__)?\.py$/, '').replaceAll('/', '.')}:${name}`,
      );
    return target.extension === '.py'
      ? `from ${relativeModule(entry, place)} import ${named}`
      : `export { ${named} } from '${specifier(entry, place, target.ending)}';`;
  });
  for (const path of [...files.keys()].filter((each) => each.endsWith('.py'))) {
    const marker = posix.join(posix.dirname(path), '__init__.py');
    if (!files.has(marker)) files.set(marker, '');
  }
  const all = `\n__all__ = [${taken.map(({ symbol }) => `"${symbol}"`).join(', ')}]`;
  const framed = isGate
    ? ["import { pythonGate, z } from 'conclave/engine';", ...lines]
    : target.extension === '.py'
      ? [...lines, all]
      : lines;
  files.set(entry, `${framed.join('\n')}\n`);

  const modules = [...slice.modules.values()].flatMap(({ module, imports }) =>
    [...imports.values()].flatMap((each) =>
      each.own ? [] : (packageOf({ ...each, names: [] }, module.file, donor) ?? []),
    ),
  );
  const requirements = requirementsFor(modules, donor);
  if (isGate && requirements.length > 0) files.set('requirements.txt', `${requirements.join('\n')}\n`);
  return {
    files,
    shared: new Map(isAnchored ? [] : contents(data)),
    symbols: taken.map(({ symbol }) => symbol),
    requirements: isGate ? [] : requirements,
  };
}

/** As `packTools`, but it gives the reason for a refusal in place of throwing. */
export function tryPackTools(...given: Parameters<typeof packTools>): ToolPackage | string {
  try {
    return packTools(...given);
  } catch (error) {
    if (error instanceof ConclaveError && error.code === 'refused_edit') return error.message;
    throw error;
  }
}

/** A name that one of the donor's modules has, or is given, for a tool. */
interface Taken {
  path: string;
  name: string;
}

function addTo({ added }: ModuleChanges, path: string): { imports: string[]; code: string[] } {
  const lines = added.get(path) ?? { imports: [], code: [] };
  added.set(path, lines);
  return lines;
}

/** The name that a definition or a value has at the top of its module. */
function topLevelName({ node, file }: Expr): string | undefined {
  const named =
    child(node, 'name') ?? node.parent?.children.find(({ field }) => field === 'left' || field === 'name');
  const isOwn = named && (named.parent === node || node.field === 'right' || node.field === 'value');
  return isOwn &&
    file.module.bindings.get(named.text)?.includes(named) &&
    !/^if\s/.test(topStatement(node).text)
    ? named.text
    : undefined;
}

/** Takes a tool as its framework has made it. One that is written in its list, or inside a function, gets a name. */
function takeValue({ gene }: FoundGene, slice: Slice, changes: ModuleChanges): Taken {
  const entry = gene.entry ?? gene.expr;
  const value = follow(at(entry, entry.node.type === 'pair' ? memberValue(entry.node) : entry.node));
  const { path, module } = value.file;
  const known = topLevelName(value);
  if (known) {
    slice.takeExport(value, known);
    return { path, name: known };
  }
  const isDefinition = /^(function|class)_definition$/.test(value.node.type);
  const whole = at(
    value,
    value.node.parent?.type === 'decorated_definition' ? value.node.parent : value.node,
  );
  slice.takeNeedsOf(whole);
  const wanted = identifier(gene.name);
  const name = isDefinition
    ? (child(value.node, 'name')?.text ?? wanted)
    : module.bindings.has(wanted)
      ? `${wanted}_tool`
      : wanted;
  const code = unindented(whole.file, whole.node);
  addTo(changes, path).code.push(
    isDefinition ? code : isPython(value) ? `${name} = ${code}` : `export const ${name} = ${code};`,
  );
  return { path, name };
}

/** Takes a Python function without what ties it to its framework or its agent, and fits it to the target. */
function takeFunction(
  { gene, agent }: FoundGene,
  target: GraftTarget,
  { slice, changes, omitted }: { slice: Slice; changes: ModuleChanges; omitted: Syntax[] },
): Taken {
  const definition = gene.implementation;
  const name = definition && topLevelName(definition);
  if (!definition || !name)
    throw refusal('Only a Python function at the top of its module can be taken out of its agent.');
  const { path } = definition.file;
  const decorators = toolDecorators(definition);
  for (const decorator of decorators)
    changes.edits.push(removed(decorator) ?? replace(path, decorator.node, ''));
  omitted.push(...decorators.map(({ node }) => node));
  for (const { name: parameter } of injectedParameters(definition).filter(({ isUsed }) => !isUsed)) {
    const whole = parameter.parent?.type === 'parameters' ? parameter : (parameter.parent ?? parameter);
    const rest = /^\s*,?\s*/.exec(definition.file.text.slice(whole.end))?.[0] ?? '';
    changes.edits.push(replace(path, { start: whole.start, end: whole.end + rest.length }, ''));
    omitted.push(whole);
  }
  slice.takeExport(definition, name);

  const { decoratedToolMaker } = agent.framework;
  const isSameFramework = agent.framework.label === target.framework;
  const [call] = decorators.flatMap(({ node }) => node.children.filter(isCall));
  const options = isSameFramework && call ? callArguments(call) : [];
  const maker =
    options.length > 0
      ? decoratedToolMaker?.name
      : FRAMEWORKS.find(({ label }) => label === target.framework)?.pythonToolMaker;
  if (!maker) return { path, name };
  for (const option of options) {
    omitted.splice(0, omitted.length, ...omitted.filter((node) => node !== call?.parent));
    slice.takeNeedsOf(at(definition, option));
  }
  const dot = maker.lastIndexOf('.');
  const lines = addTo(changes, path);
  lines.imports.push(`from ${maker.slice(0, dot)} import ${maker.slice(dot + 1)}`);
  lines.code.push(
    `${name}_tool = ${maker.slice(dot + 1)}(${[name, ...options.map(({ text }) => text.replace(/^\w+/, (key) => decoratedToolMaker?.renamed[key] ?? key))].join(', ')})`,
  );
  return { path, name: `${name}_tool` };
}

function gateSource({ gene }: FoundGene, symbol: string, target: string): string {
  const text = (value: string) => quote('gate.ts', value);
  const description = gene.value && !gene.computed ? String(gene.value) : gene.name.replaceAll('_', ' ');
  return `
export const ${symbol} = pythonGate({
  name: ${text(identifier(gene.name))},
  description: ${text(description)},
  input: ${gene.implementation && inputSchema(gene.implementation, '  ')},
  folder: import.meta.dirname,
  function: ${text(target)},
});`;
}
