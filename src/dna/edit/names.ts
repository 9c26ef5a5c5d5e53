import { posix } from 'node:path';
import { decodedText, type Files, languageOf } from '../genome.ts';
import { parseModule } from '../parse/index.ts';
import type { Import } from '../parse/module.ts';
import { type Syntax, topStatement } from '../parse/syntax.ts';
import { unboundNames } from '../parse/unbound.ts';
import { resolve } from '../parse/values.ts';
import {
  type AnalysedFile,
  type Analysis,
  localFiles,
  triggerNames,
  triggerSource,
} from '../read/analyse.ts';
import type { StrandEditor } from './strand-editor.ts';
import { commentsStart, insert, quote, replace, type TextEdit } from './text.ts';

/** Adds a line after the imports at the top of a file. */
export function importEdit({ path, module }: AnalysedFile, line: string): TextEdit {
  const isPreamble = ({ type, children }: Syntax) =>
    type.includes('import') || type === 'hash_bang_line' || children[0]?.type === 'string';
  const statements = module.root.children;
  const code = statements.findIndex((statement) => !isPreamble(statement));
  const last = statements[(code === -1 ? statements.length : code) - 1];
  return last ? insert(path, last.end, `\n${line}`) : insert(path, 0, `${line}\n`);
}

/** Makes the names of our own API available in a file, unless they are already. */
export function apiImportEdits(file: AnalysedFile, names: string[]): TextEdit[] {
  const needed = names.filter((name) => !file.module.bindings.has(name)).join(', ');
  if (!needed) return [];
  const python = languageOf(file.path) === 'python';
  return [
    importEdit(
      file,
      python ? `from summoner.protocol import ${needed}` : `import { ${needed} } from 'conclave';`,
    ),
  ];
}

/** As `unboundNames`, and a star import of one of the strand's own files brings that file's names. */
export function unboundIn(file: AnalysedFile, { code, source }: Analysis): Map<string, Syntax[]> {
  return unboundNames(languageOf(file.path), file.module, (star: Import) => {
    const path = localFiles(star, file.path, source.files).at(-1);
    const module = code.find((each) => each.path === path)?.module;
    return module?.imports.some(({ names }) => names.includes('*')) ? undefined : module?.bindings.keys();
  });
}

/** Defines `name` in each file that lacks it. In a file that has it, its first value is replaced. */
export function bindingEdits(analysis: Analysis, name: string, value: string): TextEdit[] {
  return analysis.code.flatMap((file) => {
    const { path, module } = file;
    const python = languageOf(path) === 'python';
    const given = parseModule(languageOf(path), value);
    const statement = given.bindings.has(name)
      ? value.trim()
      : python
        ? `${name} = ${value}`
        : `const ${name} = ${value};`;

    const [use] = unboundIn(file, analysis).get(name) ?? [];
    if (use && given.imports.length === given.root.children.length) return importEdit(file, statement);
    if (use)
      return insert(
        path,
        commentsStart(file.text, topStatement(use)),
        `${statement}\n\n${python ? '\n' : ''}`,
      );

    const [binding] = module.bindings.get(name) ?? [];
    const definition = binding && topStatement(binding);
    const assigned = binding?.parent?.children.find(({ field }) => field === 'right' || field === 'value');
    if (assigned && binding?.parent?.parent === definition && !given.bindings.has(name))
      return replace(path, assigned, value);
    const definesFunction = definition?.type.startsWith('function_') && binding?.parent === definition;
    return definition && definesFunction ? replace(path, definition, statement) : [];
  });
}

/** Adds a trigger at the root of the strand's tree, wherever that is written. */
export function addTrigger(editor: StrandEditor, name: string): void {
  const { shape, code, source } = editor.analysis;
  if (triggerNames(shape.triggers).includes(name)) return;
  const owner = triggerSource(code);
  const { node, tree, text, file = 'TRIGGERS' } = owner?.module.triggers ?? {};
  if (!owner || (tree === undefined && text === undefined)) {
    editor.setFiles(withLine(source.files, posix.normalize(file), name));
    return;
  }
  const { path, module } = owner;
  const literal = resolve(node, module.constants);
  if (!literal) return;
  if (text !== undefined) {
    editor.edit([
      replace(path, literal, `load_triggers(text=${quote(path, `${text.trimEnd()}\n${name}\n`)})`),
    ]);
    return;
  }
  const member =
    literal.type === 'array'
      ? quote(path, name)
      : literal.type === 'object'
        ? `${name}: null`
        : `${quote(path, name)}: None`;
  const last = literal.children.at(-1);
  editor.edit([last ? insert(path, last.end, `, ${member}`) : insert(path, literal.start + 1, member)]);
}

function withLine(files: Files, path: string, line: string): Files {
  return new Map(files).set(
    path,
    `${[decodedText(files, path)?.trimEnd(), line].filter(Boolean).join('\n')}\n`,
  );
}
