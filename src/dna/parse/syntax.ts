import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { Language as Grammar, Parser, type TreeCursor } from 'web-tree-sitter';
import type { Language } from '../../model/agents/shape.ts';

/** A named node, copied out of the parser's memory so that nothing has to be freed. */
export interface Syntax {
  type: string;
  /** Its role in its parent. */
  field: string | undefined;
  start: number;
  end: number;
  line: number;
  text: string;
  parent: Syntax | undefined;
  children: Syntax[];
}

export interface SyntaxTree {
  root: Syntax;
  /** Every node but comments, in source order. */
  nodes: Syntax[];
  /** The line of the first syntax error. */
  errorLine: number | undefined;
}

await Parser.init();
const parsers = new Map<Language, Parser>();

/** A grammar is loaded on first use, since a merged agent imports this module and parses nothing. */
function parserOf(language: Language): Parser {
  const known = parsers.get(language);
  if (known) return known;
  const file = createRequire(import.meta.url).resolve(
    `@vscode/tree-sitter-wasm/wasm/tree-sitter-${language}.wasm`,
  );
  const parser = new Parser().setLanguage(Grammar.loadSync(new WebAssembly.Module(readFileSync(file))));
  parsers.set(language, parser);
  return parser;
}

/** Deeper code is reported as a syntax error, which keeps every walk within the stack. */
const MAX_DEPTH = 400;

export function parseSyntax(language: Language, source: string): SyntaxTree {
  const tree = parserOf(language).parse(source);
  if (!tree) throw new Error(`The ${language} grammar is not loaded.`);
  const cursor: TreeCursor = tree.walk();
  const nodes: Syntax[] = [];
  const suspect = tree.rootNode.hasError;
  let errorLine: number | undefined;

  function copy(parent: Syntax | undefined, depth: number): Syntax {
    const { nodeType: type, startIndex: start, endIndex: end } = cursor;
    const line = cursor.startPosition.row + 1;
    const field = cursor.currentFieldName ?? undefined;
    const text = source.slice(start, end);
    const node: Syntax = { type, field, start, end, line, text, parent, children: [] };
    nodes.push(node);
    if (type === 'ERROR' || depth > MAX_DEPTH) errorLine ??= line;
    if (depth > MAX_DEPTH || !cursor.gotoFirstChild()) return node;
    do {
      if (suspect && cursor.nodeIsMissing) errorLine ??= cursor.startPosition.row + 1;
      if (cursor.nodeIsNamed && cursor.nodeType !== 'comment') node.children.push(copy(node, depth + 1));
    } while (cursor.gotoNextSibling());
    cursor.gotoParent();
    return node;
  }

  try {
    const root = copy(undefined, 0);
    return { root, nodes, errorLine: errorLine ?? (suspect ? 1 : undefined) };
  } finally {
    cursor.delete();
    tree.delete();
  }
}

export function child(node: Syntax | undefined, field: string): Syntax | undefined {
  return node?.children.find((each) => each.field === field);
}

export function ancestor(node: Syntax, matches: (above: Syntax) => boolean): Syntax | undefined {
  let above = node.parent;
  while (above && !matches(above)) above = above.parent;
  return above;
}

/** A node and all that hold it, from the node outwards. */
export function ancestry(node: Syntax): Syntax[] {
  const nodes = [node];
  for (let above = node.parent; above; above = above.parent) nodes.push(above);
  return nodes;
}

export const inside = (node: Syntax, ...types: string[]): Syntax | undefined =>
  ancestor(node, (above) => types.includes(above.type));

/** The statement of the module itself that holds `node`. */
export function topStatement(node: Syntax): Syntax {
  return node.parent?.parent ? topStatement(node.parent) : node;
}

export interface Span {
  start: number;
  end: number;
}

export const contains = (outer: Span, inner: Span): boolean =>
  outer.start <= inner.start && inner.end <= outer.end;

/** The index of the first of `items` for which `reached` holds. It must hold for all that follow. */
export function firstWhere<Item>(items: readonly Item[], reached: (item: Item) => boolean): number {
  let [low, high] = [0, items.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (reached(items[middle] as Item)) high = middle;
    else low = middle + 1;
  }
  return low;
}

/** Those of `spans`, which are in source order, that lie inside `outer`. It does not read the others. */
export function spansWithin<Inner extends Span>(spans: readonly Inner[], outer: Span): Inner[] {
  const from = firstWhere(spans, ({ start }) => start >= outer.start);
  const to = firstWhere(spans, ({ start }) => start > outer.end);
  return spans.slice(from, to).filter(({ end }) => end <= outer.end);
}

/** Whether `node` is a call, or a `new`, in either language. */
export const isCall = (node: Syntax): boolean =>
  node.type === 'call' || node.type === 'call_expression' || node.type === 'new_expression';

export const callee = (call: Syntax): Syntax | undefined =>
  child(call, 'function') ?? child(call, 'constructor');

export const callArguments = (call: Syntax): Syntax[] => child(call, 'arguments')?.children ?? [];

/** The last name in an expression, which is `c` for both `c` and `a.b.c`. */
export function lastName(node: Syntax | undefined): string | undefined {
  if (node?.type === 'identifier') return node.text;
  return (child(node, 'attribute') ?? child(node, 'property'))?.text;
}
