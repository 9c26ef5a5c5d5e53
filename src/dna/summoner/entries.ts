import type { Json } from '../../base/json.ts';
import { emptyContext, type PythonContext } from '../format.ts';
import { unindented } from '../parse/indentation.ts';
import { pythonBuiltins } from '../parse/python-library.ts';
import { child, type Syntax, spansWithin, topStatement } from '../parse/syntax.ts';
import { evaluate, resolve } from '../parse/values.ts';
import { type AnalysedFile, type Analysis, localFiles, type ParsedGene } from '../read/analyse.ts';
import { routeKey } from '../read/routes.ts';
import { pythonLiteral } from './literals.ts';

type Entry = Record<string, unknown>;

const SUMMONER_TYPES = {
  upload: 'upload_states',
  download: 'download_states',
  receiver: 'receive',
  sender: 'send',
  hook: 'hook',
  // Summoner has no such type, and passes over it.
  answer: 'answer',
};

/** The part of a document that Summoner's merger reads: the context, then each Python gene. */
export function summonerEntries(analyses: Analysis[]): Entry[] {
  const strands = analyses.filter(({ shape }) => shape.language === 'python');
  const several = analyses.length > 1;
  const handlers = strands.flatMap((strand) =>
    Object.keys(SUMMONER_TYPES).flatMap((kind) =>
      strand.genes
        .filter(({ shape }) => shape.kind === kind)
        .map((gene) => ({ ...handlerEntry(gene, strand), ...(several && { strand: strand.shape.name }) })),
    ),
  );
  return [{ type: '__context__', ...strands.map(contextOf).reduce(flatten, emptyContext()) }, ...handlers];
}

/** Summoner has one set of globals for a document, so the first strand to use a name has it there. */
function flatten(all: PythonContext, next: PythonContext): PythonContext {
  return {
    var_name: all.var_name ?? next.var_name,
    imports: [...new Set([...all.imports, ...next.imports])].sort(),
    globals: { ...all.globals, ...next.globals, ...all.globals },
    recipes: { ...all.recipes, ...next.recipes, ...all.recipes },
    missing: [...new Set([...all.missing, ...next.missing])].sort(),
    definitions: { ...next.definitions, ...all.definitions },
  };
}

function handlerEntry(gene: ParsedGene, { shape: strand }: Analysis): Entry {
  const { shape, file, registration } = gene;
  const { statement, handler } = registration;
  const code = statement.type === 'decorated_definition' ? statement : (handler ?? statement);
  const type = SUMMONER_TYPES[shape.kind];
  const common = { source: `${unindented(file, code)}\n`, module: '__main__', fn_name: shape.name };
  if (shape.kind === 'upload' || shape.kind === 'download') return { type, ...common };
  if (shape.kind === 'answer') {
    const schema = registration.options.get('schema')?.text;
    return { type, schema: shape.schema ? schema : null, concurrency: shape.concurrency ?? null, ...common };
  }
  if (shape.kind === 'hook') {
    return { type, direction: shape.direction.toUpperCase(), priority: shape.priority, ...common };
  }
  const route = { route: shape.route, route_key: routeKey(shape.route, strand).replace(/\s/g, '') };
  if (shape.kind === 'receiver') return { type, ...route, priority: shape.priority, ...common };
  return {
    type,
    ...route,
    multi: shape.multi ?? false,
    use_data: shape.useData ?? false,
    data_mode: shape.dataMode ?? (shape.useData ? 'live' : null),
    every: shape.every ?? null,
    ...guardFields('run_while', shape.runWhile, registration.options.get('runWhile'), file),
    ...guardFields('when_data', shape.whenData, registration.options.get('whenData'), file),
    on_triggers: shape.onTriggers ?? [],
    on_actions: (shape.onActions ?? []).map((action) => action.replace(/^./, (first) => first.toUpperCase())),
    ...common,
  };
}

function guardFields(
  option: string,
  guard: boolean | string | undefined,
  node: Syntax | undefined,
  file: AnalysedFile,
): Entry {
  const fields = (
    kind: string,
    value: boolean | null = null,
    name: string | null = null,
    source: string | null = null,
  ) =>
    Object.fromEntries(
      Object.entries({ kind, value, name, source }).map(([key, each]) => [`${option}_${key}`, each]),
    );
  if (guard === undefined) return fields('none');
  if (typeof guard === 'boolean') return fields('bool', guard);
  const defined = file.module.bindings.get(guard)?.at(-1)?.parent;
  if (defined?.type === 'function_definition') {
    return fields('callable', null, `__main__:${guard}`, `${unindented(file, defined)}\n`);
  }
  // Summoner cannot replay a lambda, but it can a function that calls one.
  const name = `${option}_${node?.line}`;
  const expression = resolve(node, file.module.constants)?.text ?? guard;
  return fields(
    'callable',
    null,
    `__main__:${name}`,
    `def ${name}(*args):\n    return (${expression})(*args)\n`,
  );
}

/** What the genes need of their module, as it is when the module loads. */
export function contextOf({ shape, code, genes, source }: Analysis): PythonContext {
  const context = emptyContext();
  context.var_name = code.findLast(({ module }) => module.client)?.module.client?.variable ?? 'agent';
  const seen = new Set([context.var_name, ...genes.map((gene) => gene.shape.name)]);

  function need(code: Syntax, file: AnalysedFile): void {
    for (const use of spansWithin(file.module.references, code)) carry(use.text, file);
  }

  function carryTriggers(name: string): void {
    context.imports.push('from summoner.protocol.triggers import load_triggers');
    context.recipes[name] = `load_triggers(json_dict=${pythonLiteral(shape.triggers)})`;
  }

  function carry(name: string, file: AnalysedFile): void {
    if (seen.has(name)) return;
    seen.add(name);
    const [binding] = (file.module.bindings.get(name) ?? []).filter(isModuleLevel);
    const statement = binding && topStatement(binding);
    const imported = file.module.imports.find((each) => each.statement === statement);
    const value = binding?.parent?.type === 'assignment' ? child(binding.parent, 'right') : undefined;
    const stars = file.module.imports.filter(({ names }) => names.includes('*'));

    if (name === file.module.triggers?.variable && shape.triggers) carryTriggers(name);
    else if (imported) {
      context.imports.push(imported.statement.text);
      if (localFiles(imported, file.path, source.files).length > 0) context.missing.push(name);
    } else if (value) {
      need(value, file);
      const literal = asJson(value);
      if (literal === undefined)
        context.recipes[name] = value.text.includes('\n') ? `(${value.text})` : value.text;
      else context.globals[name] = literal;
    } else if (statement?.type.endsWith('_definition')) {
      need(statement, file);
      context.definitions[name] = `${statement.text}\n`;
      context.missing.push(name);
    } else if (pythonBuiltins.has(name) && !binding) return;
    else if (stars.length > 0 && !binding) context.imports.push(...stars.map((star) => star.statement.text));
    else context.missing.push(name);
  }

  for (const { file, registration } of genes) {
    for (const part of [registration.statement, registration.handler]) if (part) need(part, file);
  }
  // Summoner looks up a sender's triggers under this name, whatever the agent calls them.
  const filtered = shape.genes.some((gene) => gene.kind === 'sender' && gene.onTriggers);
  if (filtered && shape.triggers && !seen.has('Trigger')) carryTriggers('Trigger');
  return flatten(emptyContext(), context);
}

/** Bound by a statement of the module itself, not in a function or under an `if`. */
function isModuleLevel(binding: Syntax): boolean {
  const statement = topStatement(binding);
  if (statement.type.endsWith('_definition'))
    return [binding.parent, binding.parent?.parent].includes(statement);
  return statement.type === 'expression_statement' || statement.type.startsWith('import');
}

/** The value, if JSON holds it exactly: no tuple, set, whole float or rounded integer. */
function asJson(node: Syntax): Json | undefined {
  const exact = (each: Syntax): boolean =>
    !['tuple', 'set', 'expression_list'].includes(each.type) &&
    !(each.type === 'float' && Number.isInteger(Number(each.text))) &&
    !(each.type === 'integer' && !Number.isSafeInteger(Number(each.text))) &&
    each.children.every(exact);
  return exact(node) ? evaluate(node) : undefined;
}
