import { parse, tokenizer } from 'acorn';
import { losesDigits } from '../../gates/arguments.ts';

/**
 * Turns top-level `const`, `let` and `class` into `var`. Models declare the same name turn after turn, which
 * would be a syntax error, and an initialiser that throws would spoil its name for good.
 */
export function withVars(code: string): string {
  let body: ReturnType<typeof parse>['body'];
  try {
    ({ body } = parse(code, { ecmaVersion: 'latest', allowAwaitOutsideFunction: true }));
  } catch {
    // The code does not parse. It is left as it is, so that QuickJS reports the syntax error.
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

/** Makes a BigInt of each integer that would lose digits, so that an id reaches its gate whole. Sums are left alone. */
export function withBigInts(code: string): string {
  if (!/\d{16}/.test(code)) return code;
  let tokens: { text: string; end: number }[];
  try {
    tokens = [...tokenizer(code, { ecmaVersion: 'latest' })].map(({ start, end }) => ({
      text: code.slice(start, end),
      end,
    }));
  } catch {
    // The code does not parse. It is left as it is, so that QuickJS reports the syntax error.
    return code;
  }
  return tokens.reduceRight((text, token, index) => {
    const before = tokens[index - (tokens[index - 1]?.text === '-' ? 2 : 1)]?.text ?? '';
    const alone = /^[(,:=[]$/.test(before) && !/^[-+*/%&|^<>]/.test(tokens[index + 1]?.text ?? '');
    const long = alone && /^\d+$/.test(token.text) && losesDigits(token.text);
    return long ? `${text.slice(0, token.end)}n${text.slice(token.end)}` : text;
  }, code);
}
