import { type Files, fileText, isCode, languageOf, sortedByKey } from '../../genome.ts';
import { parseModule } from '../../parse/index.ts';
import { callee, isCall, lastName, type Syntax } from '../../parse/syntax.ts';
import type { AnalysedFile } from '../../read/analyse.ts';

/** An expression in a strand's source, with the way by which it was reached. */
export interface Expr {
  program: Program;
  file: AnalysedFile;
  node: Syntax;
  /** For each function that was entered on the way, the call that gives its parameters their values. */
  frames: ReadonlyMap<Syntax, Expr>;
  /** Each name or call that was followed on the way, from the first. */
  hops: readonly { use: Expr; value: Expr }[];
}

/** Tests make agents too, but those are not the project's. Generated code is not where an edit belongs. */
const NOT_THE_PROGRAM =
  /(^|\/)(tests?|__tests__|dist|build|site-packages)\/|(^|\/)(test_[^/]*|conftest)\.py$|[._](test|spec|d|min)\.\w+$/;

/** A strand's source files. Each is parsed only when a search needs it. */
export class Program {
  readonly entry: string;
  readonly files: Files;
  readonly #parsed = new Map<string, AnalysedFile>();
  readonly #paths: string[];
  readonly #calls = new Map<string, Expr[]>();

  constructor({ entry, files }: { entry: string; files: Files }) {
    this.entry = entry;
    this.files = files;
    this.#paths = sortedByKey(files)
      .map(([path]) => path)
      .filter((path) => isCode(path) && (path === entry || !NOT_THE_PROGRAM.test(path)));
  }

  /** The whole of one module. */
  module(path: string | undefined): Expr | undefined {
    const text = path && isCode(path) ? fileText(this.files, path) : undefined;
    if (!path || text === undefined) return undefined;
    const file = this.#parsed.get(path) ?? { path, text, module: parseModule(languageOf(path), text) };
    this.#parsed.set(path, file);
    return { program: this, file, node: file.module.root, frames: new Map(), hops: [] };
  }

  mentions(pattern: RegExp): boolean {
    return this.#paths.some((path) => pattern.test(fileText(this.files, path) ?? ''));
  }

  /** The nodes that `matches` accepts, in the files whose text has `word`. */
  search(word: string, matches: (node: Syntax) => boolean): Expr[] {
    return this.#paths.flatMap((path) => {
      const module = fileText(this.files, path)?.includes(word) ? this.module(path) : undefined;
      return module ? module.file.module.nodes.filter(matches).map((node) => at(module, node)) : [];
    });
  }

  /** The calls of every function, class or method that has one of these names. */
  callsTo(...names: string[]): Expr[] {
    return [...new Set(names)].flatMap((name) => {
      const calls = this.#calls.get(name) ?? this.search(name, (node) => calledName(node) === name);
      this.#calls.set(name, calls);
      return calls;
    });
  }
}

/** Another node of the same file, reached in the same way. */
export const at = (expr: Expr, node: Syntax): Expr => ({ ...expr, node });

export const maybeAt = (expr: Expr, node: Syntax | undefined): Expr | undefined => node && at(expr, node);

/** Files with equal text share their nodes, so the path is compared too. */
export const isSame = (a: Expr | undefined, b: Expr | undefined): boolean =>
  a !== undefined && a.node === b?.node && a.file.path === b.file.path;

export const isPython = ({ file }: Pick<Expr, 'file'>): boolean => languageOf(file.path) === 'python';

/** What is called, without Python's type arguments, as in `Agent[Context](…)`, or a stray `await`. */
export function calledNode(call: Syntax): Syntax | undefined {
  const called = isCall(call) ? callee(call) : undefined;
  return called?.type === 'subscript' || called?.type === 'await_expression' ? called.children[0] : called;
}

export const calledName = (call: Syntax): string | undefined => lastName(calledNode(call));

/** The object whose method is called. */
export const receiverOf = (call: Expr): Expr | undefined =>
  maybeAt(
    call,
    calledNode(call.node)?.children.find(({ field }) => field === 'object'),
  );
