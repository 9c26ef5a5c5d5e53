import { posix } from 'node:path';
import { fileText } from '../../genome.ts';
import { callArguments, child, isCall } from '../../parse/syntax.ts';
import { operator, stringValue } from '../../parse/values.ts';
import { follow, positionalOf } from './follow.ts';
import { at, calledName, type Expr, receiverOf } from './program.ts';

/** Stands for the folder of the source file, or for one above it. */
const NEAR_SOURCE = '\0';

/** The strand's text file that a call reads whole. */
export function fileReadBy(call: Expr): string | undefined {
  const name = calledName(call.node);
  const receiver = receiverOf(call);
  const opened = name === 'read' && receiver ? follow(receiver) : undefined;
  const isOpened = opened && calledName(opened.node) === 'open';
  const path = isOpened
    ? (receiverOf(opened) ?? positionalOf(opened, 0))
    : name === 'read_text'
      ? receiver
      : name === 'readFileSync' || name === 'readFile'
        ? positionalOf(call, 0)
        : undefined;
  const spelled = path && spelledPath(path, 0);
  if (!spelled) return undefined;

  const folders = call.file.path.split('/').map((_, index, parts) => parts.slice(0, index).join('/'));
  const rest = spelled.replaceAll(NEAR_SOURCE, '').replaceAll('\\', '/');
  const bases = spelled.includes(NEAR_SOURCE) ? folders.toReversed() : folders;
  return bases
    .map((base) => posix.join('.', base, rest))
    .find((each) => fileText(call.program.files, each) !== undefined);
}

/** The path that an expression builds, or undefined when a part of it is computed. */
function spelledPath(written: Expr, depth: number): string | undefined {
  const expr = follow(written);
  const { node } = expr;
  const joined = (parts: Expr[], separator: string) => {
    const spelled = parts.map((part) => (depth < 12 ? spelledPath(part, depth + 1) : undefined));
    return spelled.includes(undefined) ? undefined : spelled.join(separator);
  };
  const children = node.children.map((each) => at(expr, each));
  if (/^(__file__|__dirname|__filename|import\.meta\.\w+)$/.test(node.text)) return NEAR_SOURCE;
  if (/^(process\.cwd|os\.getcwd|Path\.cwd)\(\)$/.test(node.text)) return '.';
  const plain = stringValue(node);
  if (plain !== undefined) return plain;
  if (/^(string|template_string|interpolation|template_substitution)$/.test(node.type))
    return joined(children, '');
  if (node.type.startsWith('binary_')) return joined(children, operator(node) === '/' ? '/' : '');
  // `.parent` and `.parents[1]` lead upwards, and every folder above the source is tried.
  const object = child(node, 'object') ?? (node.type === 'subscript' ? node.children[0] : undefined);
  if (object) return joined([at(expr, object)], '');
  if (!isCall(node)) return undefined;
  const given = callArguments(node).map((each) => at(expr, each));
  const receiver = receiverOf(expr);
  const isModule = /^(os\.path|path|pathlib|url)$/.test(receiver?.node.text ?? '') && given.length > 0;
  if (calledName(node) === 'URL') return joined(given.toReversed(), '/');
  return joined(receiver && !isModule ? [receiver, ...given] : given, '/');
}
