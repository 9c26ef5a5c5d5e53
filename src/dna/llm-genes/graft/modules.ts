// Writes a slice as the modules of one folder, whose imports of each other are relative.

import { posix } from 'node:path';
import { applyEdits, commentsStart, disjoint, replace, type TextEdit } from '../../edit/text.ts';
import { type Files, isCode } from '../../genome.ts';
import { contains, type Syntax, spansWithin } from '../../parse/syntax.ts';
import { stringValue } from '../../parse/values.ts';
import { isPython } from '../trace/program.ts';
import type { Slice, SlicedImport, SlicedModule } from './slice.ts';

/** How a project spells the import of a TypeScript file: with `.ts`, with `.js`, or with no ending. */
export type ImportEnding = '.ts' | '.js' | '';

export interface ModuleChanges {
  /** Edits of the donor's text. */
  edits: TextEdit[];
  /** For each of the donor's files, lines to put after its imports and lines to put at its end. */
  added: Map<string, { imports: string[]; code: string[] }>;
}

export function specifier(from: string, to: string, ending: ImportEnding): string {
  const path = posix.relative(posix.dirname(from), to).replace(/\.ts$/, ending);
  return path.startsWith('../') ? path : `./${path}`;
}

/** The relative name of the Python module `to`, as `from` imports it. */
export function relativeModule(from: string, to: string): string {
  const parts = posix
    .relative(posix.dirname(from), to.replace(/(\/__init__)?\.py$/, ''))
    .split('/')
    .filter(Boolean);
  const names = parts.filter((part) => part !== '..');
  return '.'.repeat(1 + parts.length - names.length) + names.join('.');
}

/** The donor's files that are not code, and that the slice names by their path, their name or their folder. */
export function dataFilesOf({ modules }: Slice, files: Files): string[] {
  const words = [...modules.values()].flatMap(({ module, statements }) =>
    [...statements]
      .flatMap((statement) => spansWithin(module.file.module.nodes, statement))
      .filter(({ type, parent }) => /^string_(content|fragment)$/.test(type) && parent?.field !== 'key')
      .map((node) => stringValue(node)?.replace(/^(\.{0,2}\/)+|\/$/g, '') ?? ''),
  );
  const isNamed = (path: string) => words.some((word) => word && `/${path}/`.includes(`/${word}/`));
  const packages = new Set([...files.keys()].filter(isCode).flatMap((path) => path.split('/')));
  return [...files.keys()].filter(
    (path) =>
      !isCode(path) &&
      isNamed(
        path
          .split('/')
          .filter((part) => !packages.has(part))
          .join('/'),
      ),
  );
}

/** Where each file goes in the folder. They keep their places to each other, so that paths from `__file__` hold. */
export function placesOf(paths: string[]): Map<string, string> {
  const folders = paths.map((path) => path.split('/').slice(0, -1));
  const [first = []] = folders;
  const differing = first.findIndex((name, depth) => folders.some((other) => other[depth] !== name));
  const common = differing === -1 ? first.length : differing;
  return new Map(
    paths.map((path) => {
      const place = path.split('/').slice(common).join('/');
      // The folder has an entry of its own, and Python imports no file whose name is not a word.
      const free = place.replace(/^(__init__|index)(?=\.\w+$)/, '_package');
      return [
        path,
        path.endsWith('.py')
          ? `${free.slice(0, -3).replace(/[^\p{L}\p{N}_/]|(?<=^|\/)(?=\d)/gu, '_')}.py`
          : free,
      ];
    }),
  );
}

export function writeModules(
  slice: Slice,
  places: Map<string, string>,
  changes: ModuleChanges,
  ending: ImportEnding,
): Map<string, string> {
  return new Map(
    [...slice.modules].map(([path, sliced]) => [
      places.get(path) ?? path,
      moduleText(sliced, places, changes, ending),
    ]),
  );
}

function moduleText(
  sliced: SlicedModule,
  places: Map<string, string>,
  changes: ModuleChanges,
  ending: ImportEnding,
): string {
  const { module, statements, exports } = sliced;
  const { path, text, module: parsed } = module.file;
  const python = isPython(module);
  const lineOf = (each: SlicedImport) =>
    (python ? pythonImport : scriptImport)(
      each,
      places.get(path) ?? path,
      each.own && places.get(each.own.file.path),
      ending,
    );
  const imports = [...sliced.imports.values()].sort((a, b) => a.binding.start - b.binding.start);
  const isInside = ({ statement, module: named }: SlicedImport) =>
    named !== '' && [...statements].some((each) => contains(each, statement));
  // An import inside a function stays there, and changes only if it names one of the strand's own modules.
  const inner = [
    ...Map.groupBy(
      imports.filter((each) => each.own && isInside(each)),
      ({ statement }) => statement,
    ),
  ];
  const edits = disjoint([
    ...changes.edits.filter((edit) => edit.path === path),
    ...inner.map(([statement, named]) => replace(path, statement, named.map(lineOf).join('; '))),
  ]);
  const written = (statement: Syntax) => {
    const start = commentsStart(text, statement);
    const own = edits.filter((edit) => contains(statement, edit));
    const shifted = own.map((edit) => ({ ...edit, start: edit.start - start, end: edit.end - start }));
    return applyEdits(text.slice(start, statement.end), shifted);
  };

  const added = changes.added.get(path);
  const future = parsed.root.children
    .filter(({ type }) => type === 'future_import_statement')
    .map((each) => each.text);
  const head = [
    ...future,
    ...merged(imports.filter((each) => !isInside(each)).map(lineOf)),
    ...(added?.imports ?? []),
  ];
  const kept = [...statements].sort((a, b) => a.start - b.start);
  const isExported = (name: string) =>
    kept.some(
      (each) =>
        each.type === 'export_statement' &&
        (name === 'default' || parsed.bindings.get(name)?.some((binding) => contains(each, binding))),
    );
  const isBound = (name: string) =>
    parsed.bindings.has(name) || imports.some(({ binding }) => binding.text === name);
  const hidden = python ? [] : [...exports].filter((name) => !isExported(name) && isBound(name));
  const blocks = [
    head.join('\n'),
    ...kept.map(written),
    ...(added?.code ?? []),
    hidden.length > 0 ? `export { ${hidden.join(', ')} };` : '',
  ];
  return `${blocks.filter(Boolean).join(python ? '\n\n\n' : '\n\n')}\n`;
}

/** Joins the lines that take names from one module. */
function merged(lines: string[]): string[] {
  const groups = Map.groupBy(
    new Set(lines),
    (line) => /^from \S+ import |(?<=^import \{.*)\} from .*/.exec(line)?.[0] ?? line,
  );
  return [...groups].map(([shared, own]) => {
    if (own.length === 1) return own[0] ?? '';
    const names = own.map((line) => line.replace(shared, '').replace('import { ', '').trim()).join(', ');
    return shared.startsWith('from') ? shared + names : `import { ${names} ${shared}`;
  });
}

const aliased = (name: string, { binding }: SlicedImport) =>
  name === binding.text ? name : `${name} as ${binding.text}`;

function pythonImport(each: SlicedImport, from: string, to: string | undefined): string {
  const { module, name, binding } = each;
  if (!to)
    return name === undefined
      ? `import ${binding.parent?.text}`
      : `from ${module} import ${aliased(name, each)}`;
  if (name !== undefined) return `from ${relativeModule(from, to)} import ${aliased(name, each)}`;
  const target = to.replace(/(\/__init__)?\.py$/, '');
  return `from ${relativeModule(from, posix.dirname(target))} import ${aliased(posix.basename(target), each)}`;
}

function scriptImport(
  each: SlicedImport,
  from: string,
  to: string | undefined,
  ending: ImportEnding,
): string {
  const { module, name, binding, statement } = each;
  const source = `from '${to ? specifier(from, to, ending) : module}';`;
  const type =
    /^(import )?type\s/.test(statement.text) || /^type\s/.test(binding.parent?.text ?? '') ? 'type ' : '';
  if (name === undefined) return `import ${type}* as ${binding.text} ${source}`;
  return name === 'default'
    ? `import ${type}${binding.text} ${source}`
    : `import ${type}{ ${aliased(name, each)} } ${source}`;
}
