import { existsSync } from 'node:fs';
import { basename, dirname, join, posix } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { readText } from '../../base/node/files.ts';
import type { LocalCode } from '../../client/define/local-realm.ts';
import type { Gene, Strand } from '../../client/strand.ts';
import { quote } from '../../dna/edit/text.ts';
import { freshStrand, type Genome, sideBySide, toStrandName } from '../../dna/genome.ts';
import { parseModule } from '../../dna/parse/index.ts';
import type { Module } from '../../dna/parse/module.ts';
import { callee, child, contains, type Syntax, topStatement } from '../../dna/parse/syntax.ts';
import { unboundNames } from '../../dna/parse/unbound.ts';
import { analyse } from '../../dna/read/analyse.ts';
import { readSource } from '../../dna/read/source.ts';
import { defaultArrowStyle } from '../../protocol/index.ts';

const ENTRY = 'agent.ts';
const parse = (text: string) => parseModule('typescript', text);

/** A live agent as a genome: its folder where it has one of its own, and else a module made for it. */
export function liveGenome(strand: Strand, varName?: string): Genome {
  const file = strand.genes.at(-1)?.shape.source?.file;
  const module = file && existsSync(file) ? parse(readText(file, Infinity)) : undefined;
  const merges = module?.references.some(
    ({ text }) => text === 'ClientMerger' || text === 'ClientTranslation',
  );
  if (file && basename(file) === ENTRY && !merges) {
    const genome = readSource(dirname(file));
    const ids = genome.strands.flatMap((each) => analyse(each).genes.map(({ shape }) => shape.id));
    const name = toStrandName(strand.name);
    if (
      isDeepStrictEqual(
        ids,
        strand.genes.map(({ shape }) => shape.id),
      )
    ) {
      return { ...genome, name: strand.name, strands: genome.strands.map((each) => ({ ...each, name })) };
    }
  }
  return extractedGenome(strand, varName);
}

/** Takes the genes out of the module that registered them, with the top-level declarations that they need. */
export function extractedGenome(strand: Strand, varName?: string): Genome {
  const file = strand.genes.at(-1)?.shape.source?.file;
  const module = parse(file && existsSync(file) ? readText(file, Infinity) : '');
  const written = strand.genes.map(({ shape }) =>
    module.registrations.filter(
      ({ call }) => shape.source?.file === file && call.line === shape.source?.line,
    ),
  );
  const owner = written
    .flat()
    .map(({ call }) => child(callee(call), 'object'))
    .find((node) => node?.type === 'identifier');
  const client = varName ?? owner?.text ?? 'agent';

  const genes = strand.genes.map((gene, index) => {
    const [only, ...others] = written[index] ?? [];
    const standsAlone =
      only && others.length === 0 && !only.statement.parent?.parent && owner?.text === client;
    return standsAlone ? only.statement.text : printGene(gene, client);
  });
  const body = [
    `const ${client} = createAgent(${printOptions(strand)});`,
    ...genes,
    `await ${client}.run();`,
  ].join('\n\n');
  const needed = declarationsFor(body, module, client);
  const imports = needed.filter(({ type }) => type === 'import_statement').map(({ text }) => text);
  const declarations = needed.filter(({ type }) => type !== 'import_statement').map(({ text }) => text);
  const unbound = unboundNames('typescript', parse([...imports, ...declarations, body].join('\n')));
  const api = ['createAgent', 'move', 'stay', 'test'].filter((name) => unbound.has(name));
  if (api.length > 0) imports.unshift(`import { ${api.join(', ')} } from 'conclave';`);

  const files = new Map([[ENTRY, `${[imports.join('\n'), ...declarations, body].join('\n\n')}\n`]]);
  if (file) addImported(files, ENTRY, dirname(file));
  const name = toStrandName(strand.name);
  const strands = [
    freshStrand({ name, entry: ENTRY, files }, { kind: 'file', name: basename(file ?? name) }),
  ];
  return { name: strand.name, strands, wiring: sideBySide(), leftOut: [] };
}

function declarationsFor(body: string, module: Module, client: string): Syntax[] {
  const needed = new Set<Syntax>();
  function need(name: string): void {
    const [binding] = name === client || name === 'createAgent' ? [] : (module.bindings.get(name) ?? []);
    const statement = binding && topStatement(binding);
    if (
      !statement ||
      needed.has(statement) ||
      !/declaration$|^(import|export)_statement$/.test(statement.type)
    )
      return;
    needed.add(statement);
    for (const use of module.references) if (contains(statement, use)) need(use.text);
  }
  for (const use of parse(body).references) need(use.text);
  return [...needed].sort((a, b) => a.start - b.start);
}

/** Adds the files below `folder` that `path` imports, and theirs. */
function addImported(files: Map<string, string>, path: string, folder: string): void {
  for (const { module } of parse(files.get(path) ?? '').imports) {
    const imported = posix.join(posix.dirname(path), module);
    const file = join(folder, imported);
    if (!module.startsWith('.') || imported.startsWith('..') || files.has(imported) || !existsSync(file))
      continue;
    files.set(imported, readText(file, Infinity));
    addImported(files, imported, folder);
  }
}

function printOptions({ name, flow, styles, triggers }: Strand): string {
  const usual = isDeepStrictEqual(styles, [defaultArrowStyle]);
  const given = JSON.stringify({ triggers: triggers ?? undefined, styles: usual ? undefined : styles });
  return `{ name: ${quote(ENTRY, name)}${flow ? `, flow: ${given}` : ''} }`;
}

function printFunction(code: unknown, name: string): string {
  const text = String(code);
  // Neither has source to show, so each becomes a name for the loader to supply.
  if (typeof code !== 'function' || text.endsWith('{ [native code] }')) return name;
  const isMethod = parse(`(${text});`).errorLine !== undefined;
  return isMethod ? `Object.values({ ${text} })[0]` : text;
}

function printGene({ shape, code }: Gene, client: string): string {
  const { handler, schema, runWhile, whenData } = code as LocalCode;
  const stem = shape.id.replace(/\W+/g, '_');
  const body = printFunction(handler, stem);
  if (shape.kind === 'upload' || shape.kind === 'download') return `${client}.${shape.kind}States(${body});`;

  const { kind, id: _id, source: _source, ...fields } = shape;
  const options = Object.entries({ ...fields, schema }).flatMap(([key, value]) => {
    if (key === 'route' || key === 'direction' || value === undefined || value === '') return [];
    if (Array.isArray(value) && value.length === 0) return [];
    if (key === 'schema') return `schema: ${stem}Schema`;
    const guard = key === 'runWhile' ? runWhile : key === 'whenData' ? whenData : undefined;
    return `${key}: ${guard ? printFunction(guard, `${stem}Guard`) : JSON.stringify(value)}`;
  });
  const method = { receiver: 'receive', sender: 'send', hook: 'hook', answer: 'answer' }[kind];
  const first =
    shape.kind === 'answer' ? '' : `${quote(ENTRY, shape.kind === 'hook' ? shape.direction : shape.route)}, `;
  return `${client}.${method}(${first}${options.length > 0 ? `{ ${options.join(', ')} }, ` : ''}${body});`;
}
