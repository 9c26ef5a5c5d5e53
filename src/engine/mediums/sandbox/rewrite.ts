import { parse } from 'acorn';

/**
 * Turns top-level `const`, `let` and `class` into `var`. Models declare the same name turn after turn, which
 * would be a syntax error, and an initialiser that throws would spoil its name for good.
 */
export function withVars(code: string): string {
  let body: ReturnType<typeof parse>['body'];
  try {
    ({ body } = parse(code, { ecmaVersion: 'latest', allowAwaitOutsideFunction: true }));
  } catch {
    // QuickJS words the error.
    return code;
  }
  let text = code;
  const splice = (start: number, end: number, insert: string) => {
    text = text.slice(0, start) + insert + text.slice(end);
  };
  for (const node of body.toReversed()) {
    if (node.type === 'ClassDeclaration') {
      splice(node.end, node.end, ';');
      splice(node.start, node.start, `var ${node.id.name} = `);
    } else if (node.type === 'VariableDeclaration' && (node.kind === 'const' || node.kind === 'let')) {
      // `let x;` starts afresh, where `var x;` would keep an earlier value.
      for (const { init, end } of node.declarations.toReversed()) if (!init) splice(end, end, ' = void 0');
      splice(node.start, node.start + node.kind.length, 'var');
    }
  }
  return text;
}
