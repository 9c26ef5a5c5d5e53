import { posix } from 'node:path';
import { type ErrorInfo, errorInfo } from '../../base/errors.ts';
import { type GeneShape, geneIds, type StrandShape, type TriggerTree } from '../../model/agents/shape.ts';
import { listTriggers, parseTriggers } from '../../protocol/triggers.ts';
import { decodedText, type Files, fileText, isCode, languageOf, type StrandDna } from '../genome.ts';
import { unindented } from '../parse/indentation.ts';
import { parseModule } from '../parse/index.ts';
import type { Import, Module, Registration } from '../parse/module.ts';
import { geneShape } from '../parse/registration.ts';
import type { Syntax } from '../parse/syntax.ts';
import { servingFileOf } from '../serving.ts';

export interface AnalysedFile {
  path: string;
  text: string;
  module: Module;
}

export interface ParsedGene {
  shape: GeneShape;
  file: AnalysedFile;
  registration: Registration;
}

/** What a strand's source says, with none of it run. */
export interface Analysis {
  source: StrandDna;
  shape: StrandShape;
  /** The entry and what it imports, in the order they load. */
  code: AnalysedFile[];
  genes: ParsedGene[];
  /** Set when the trigger tree is missing or malformed. With neither this nor a tree, it is computed. */
  triggerFault?: ErrorInfo;
}

export function analyse(source: StrandDna): Analysis {
  const code = loadOrder(source);
  const nextId = geneIds();
  const genes = [...code, ...servingCode(source)].flatMap((file) =>
    file.module.registrations.map((registration): ParsedGene => {
      const id = nextId(registration.kind, registration.name);
      return { file, registration, shape: geneShape(registration, id, file.path, file.module.constants) };
    }),
  );
  const styles = code.flatMap(({ module }) => module.styles);
  const { tree, fault } = readTriggers(code, source.files);
  const shape = {
    name: source.name,
    language: languageOf(source.entry),
    flow: code.some(({ module }) => module.flow),
    styles: [...new Map(styles.map((style) => [JSON.stringify(style), style])).values()],
    triggers: tree ?? null,
    genes: genes.map((gene) => gene.shape),
  };
  return { source, shape, code, genes, triggerFault: fault };
}

function servingCode(source: StrandDna): AnalysedFile[] {
  const { file: path, text } = servingFileOf(source) ?? {};
  return path && text ? [{ path, text, module: parseModule(languageOf(path), text) }] : [];
}

function loadOrder({ entry, files }: StrandDna): AnalysedFile[] {
  const seen = new Set<string>();
  function visit(path: string): AnalysedFile[] {
    const text = fileText(files, path);
    if (seen.has(path) || text === undefined || !isCode(path)) return [];
    seen.add(path);
    const module = parseModule(languageOf(path), text);
    const imported = module.imports.flatMap((each) => localFiles(each, path, files)).flatMap(visit);
    return [...imported, { path, text, module }];
  }
  return visit(entry);
}

/** The strand's own files that an import loads. */
export function localFiles(
  { module, names }: Pick<Import, 'module' | 'names'>,
  importer: string,
  files: Pick<Files, 'has'>,
): string[] {
  const here = posix.dirname(importer);
  if (languageOf(importer) === 'typescript') {
    // Bundlers and TypeScript find `a.ts` by the names `a` and `a.js`, and most projects mean their root by `@/`.
    const stems = module.startsWith('.')
      ? [posix.join(here, module)]
      : module.startsWith('@/')
        ? [`src${module.slice(1)}`, module.slice(2)]
        : [];
    const endings = ['.ts', '.js', '/index.ts', '/index.js'];
    return stems
      .flatMap((stem) => [stem, stem.replace(/js$/, 'ts'), ...endings.map((ending) => stem + ending)])
      .filter((path) => files.has(path))
      .slice(0, 1);
  }
  const dots = /^\.*/.exec(module)?.[0].length ?? 0;
  const parts = module.slice(dots).split('.');
  const stems = [
    ...parts.map((_, index) => parts.slice(0, index + 1)),
    ...names.map((name) => [...parts, name]),
  ];
  const below = (base: string) =>
    stems
      .map((stem) => posix.join(base, ...stem))
      .flatMap((stem) => [`${stem}.py`, posix.join(stem, '__init__.py')])
      .filter((path) => files.has(path));
  if (dots > 0) return below(posix.join(here, '../'.repeat(dots - 1)));
  // Python also looks beside the script that it runs, which may be in any folder that is no package.
  const folders = here.split('/').map((_, index, all) => all.slice(0, index + 1).join('/'));
  const roots = ['.', 'src', ...folders.filter((folder) => !files.has(`${folder}/__init__.py`))];
  return roots.map(below).find((found) => found.length > 0) ?? [];
}

/** The module that says where the triggers come from. */
export const triggerSource = (code: AnalysedFile[]): AnalysedFile | undefined =>
  code.findLast(({ module }) => module.triggers);

function readTriggers(code: AnalysedFile[], files: Files): { tree?: TriggerTree; fault?: ErrorInfo } {
  const owner = triggerSource(code);
  const { tree, file, text: written, optional, node } = owner?.module.triggers ?? {};
  if (!owner || tree) return { tree };
  try {
    const text = written ?? (file && decodedText(files, posix.normalize(file)));
    if (text !== undefined) return { tree: parseTriggers(text, file ?? owner.path) };
  } catch (error) {
    return { fault: errorInfo(error) };
  }
  const where = { file: owner.path, line: node?.line };
  return file && !optional
    ? { fault: { code: 'not_found', message: `There is no file ${file}.`, where } }
    : {};
}

export function triggerNames(tree: TriggerTree | null): string[] {
  return listTriggers(tree).map(({ name }) => name);
}

/** A gene's statements: its handler, where that stands apart, and its registration. */
export const geneSpans = ({ registration: { definition, statement } }: ParsedGene): Syntax[] =>
  definition ? [definition, statement] : [statement];

export function geneText(gene: ParsedGene): string {
  return geneSpans(gene)
    .map((span) => unindented(gene.file, span))
    .join('\n\n');
}
