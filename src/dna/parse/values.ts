import type { Json } from '../../base/json.ts';
import { child, type Syntax } from './syntax.ts';

/** The expression that a name stands for, when it is assigned once. */
export type Constants = (name: string) => Syntax | undefined;

const SEQUENCES = ['list', 'tuple', 'set', 'array', 'expression_list'];
const WRAPPERS = ['parenthesized_expression', 'as_expression', 'satisfies_expression', 'non_null_expression'];

/** Names may refer to each other, so the work done for one expression has a bound. */
const MAX_STEPS = 20_000;
const MAX_HOPS = 16;
const MAX_TEXT = 1_000_000;

/** Looks through brackets, casts and constants' names. */
export function resolve(start: Syntax | undefined, constants: Constants): Syntax | undefined {
  let node = start;
  for (let hop = 0; node && hop < MAX_HOPS; hop++) {
    const named = node.type === 'identifier' || node.type === 'shorthand_property_identifier';
    const next = WRAPPERS.includes(node.type) ? node.children[0] : named ? constants(node.text) : undefined;
    if (!next) break;
    node = next;
  }
  return node;
}

export function elements(node: Syntax | undefined, constants: Constants): Syntax[] | undefined {
  const sequence = resolve(node, constants);
  return sequence && SEQUENCES.includes(sequence.type) ? sequence.children : undefined;
}

/** The value of a literal expression in either language, or undefined when only running it would tell. */
export function evaluate(
  start: Syntax | undefined,
  constants: Constants = () => undefined,
): Json | undefined {
  let steps = 0;

  function all(nodes: Syntax[], depth: number): Json[] | undefined {
    const values = nodes.map((node) => value(node, depth));
    return values.includes(undefined) ? undefined : (values as Json[]);
  }

  function joined(parts: Json[] | undefined): string | undefined {
    const printable = parts?.every((part) => typeof part === 'string' || Number.isInteger(part));
    const text = printable ? parts?.join('') : undefined;
    return text !== undefined && text.length <= MAX_TEXT ? text : undefined;
  }

  function value(expression: Syntax | undefined, above: number): Json | undefined {
    const node = resolve(expression, constants);
    const depth = above + 1;
    if (!node || ++steps > MAX_STEPS || depth > 100) return undefined;
    if (SEQUENCES.includes(node.type)) return all(node.children, depth);
    switch (node.type) {
      case 'true':
      case 'false':
        return node.type === 'true';
      case 'none':
      case 'null':
      case 'undefined':
        return null;
      case 'integer':
      case 'float':
      case 'number': {
        const number = Number(node.text.replaceAll('_', ''));
        return Number.isFinite(number) ? number : undefined;
      }
      case 'unary_operator':
      case 'unary_expression': {
        const operand = value(node.children[0], depth);
        return typeof operand === 'number' && node.text.startsWith('-') ? -operand : undefined;
      }
      case 'binary_operator':
      case 'binary_expression': {
        const sides = operator(node) === '+' ? all(node.children, depth) : undefined;
        return sides?.every((side) => typeof side === 'string') ? joined(sides) : undefined;
      }
      case 'string':
      case 'template_string':
      case 'concatenated_string':
        return /^r?b/i.test(node.text) ? undefined : joined(all(node.children, depth));
      case 'string_start':
      case 'string_end':
        return '';
      case 'string_fragment':
        return node.text;
      case 'string_content':
        return pythonContent(node);
      case 'escape_sequence':
        return unescaped(node.text);
      case 'interpolation':
      case 'template_substitution':
        return node.children.length === 1 ? value(node.children[0], depth) : undefined;
      case 'dictionary':
      case 'object': {
        const entries = node.children.map((pair) => [keyOf(pair), value(memberValue(pair), depth)] as const);
        if (entries.some(([key, item]) => key === undefined || item === undefined)) return undefined;
        return Object.fromEntries(entries);
      }
      default:
        return undefined;
    }
  }

  return value(start, 0);
}

export function stringValue(node: Syntax | undefined, constants?: Constants): string | undefined {
  const value = evaluate(node, constants);
  return typeof value === 'string' ? value : undefined;
}

/** The text between the two operands of a binary expression. */
export function operator({ children: [left, right], start, text }: Syntax): string {
  return left && right ? text.slice(left.end - start, right.start - start).trim() : '';
}

/** The name of a dictionary's or an object's member. */
export function keyOf(member: Syntax): string | undefined {
  if (member.type === 'shorthand_property_identifier') return member.text;
  const key = child(member, 'key') ?? child(member, 'name');
  return key?.type === 'property_identifier' ? key.text : stringValue(key);
}

export const memberValue = (member: Syntax): Syntax => child(member, 'value') ?? member;

function pythonContent({ text, start, children }: Syntax): string {
  let result = '';
  let at = 0;
  for (const sequence of children) {
    const plain = sequence.type === 'escape_sequence' ? unescaped(sequence.text) : sequence.text.slice(1);
    result += text.slice(at, sequence.start - start) + plain;
    at = sequence.end - start;
  }
  return result + text.slice(at);
}

const ESCAPES: Record<string, string> = { n: '\n', t: '\t', r: '\r', b: '\b', f: '\f', v: '\v', '\n': '' };

function unescaped(sequence: string): string {
  const body = sequence.slice(1);
  const hex = /^[xuU]\{?([\da-fA-F]+)\}?$/.exec(body)?.[1];
  const code = hex ? Number.parseInt(hex, 16) : /^[0-7]+$/.test(body) ? Number.parseInt(body, 8) : undefined;
  return code !== undefined && code <= 0x10ffff ? String.fromCodePoint(code) : (ESCAPES[body] ?? body);
}
