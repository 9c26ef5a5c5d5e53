// Adds and removes the entries of lists, objects and calls, in the layout that they already have.

import { importEdit } from '../../edit/names.ts';
import { insert, removal, replace, type TextEdit } from '../../edit/text.ts';
import { indentAt } from '../../parse/indentation.ts';
import { child, isCall, type Syntax } from '../../parse/syntax.ts';
import type { Framework } from '../frameworks/framework.ts';
import { isObject, isSpread, optionsObject, spelled } from '../trace/follow.ts';
import { isList } from '../trace/lists.ts';
import { at, calledName, type Expr, isPython } from '../trace/program.ts';
import { literal } from './literals.ts';

/** Replaces an expression. The shorthand `{ model }` keeps its key. */
export function replaced({ file, node }: Expr, text: string): TextEdit {
  return replace(
    file.path,
    node,
    node.type === 'shorthand_property_identifier' ? `${node.text}: ${text}` : text,
  );
}

/** What comes between two entries: a new line if `entry` has a line of its own. */
function gapBefore({ file }: Expr, entry: Syntax): string {
  const indent = indentAt(file.text, entry.start);
  return indent ? `\n${indent}` : ' ';
}

/** Adds a last entry to a list, an object or a call's arguments. */
export function appended(holder: Expr, text: string): TextEdit {
  const { node, file } = holder;
  const last = node.children.at(-1);
  if (!last) {
    const padded = node.type === 'object' ? ` ${text} ` : node.type === 'tuple' ? `${text},` : text;
    return insert(file.path, node.start + 1, padded);
  }
  const gap = gapBefore(holder, last);
  // A comment after the last entry stays with it.
  const rest = gap === ' ' ? undefined : /^,[ \t]*((#|\/\/).*)?(?=\n)/.exec(file.text.slice(last.end))?.[0];
  return rest
    ? insert(file.path, last.end + rest.length, `${gap}${text},`)
    : insert(file.path, last.end, `,${gap}${text}`);
}

export const insertedBefore = (entry: Expr, text: string): TextEdit =>
  insert(entry.file.path, entry.node.start, `${text},${gapBefore(entry, entry.node)}`);

export function prepended(list: Expr, text: string): TextEdit {
  const [first] = list.node.children;
  return first ? insertedBefore(at(list, first), text) : appended(list, text);
}

/** A list with `written`'s entries and one more, for a list that cannot be changed where it is made. */
export function extended(written: Expr, text: string, { first = false, keyed = false } = {}): TextEdit {
  const { node } = written;
  const needsBrackets = isPython(written) && /^(conditional_expression|boolean_operator)$/.test(node.type);
  const spread = `${isPython(written) ? '*' : '...'}${needsBrackets ? `(${node.text})` : node.text}`;
  const entries = first ? `${text}, ${spread}` : `${spread}, ${text}`;
  return replaced(written, keyed ? `{ ${entries} }` : `[${entries}]`);
}

/** Makes `module.name` available in a Python file, unless it is. */
export function pythonImport({ file }: Expr, dotted: string): { name: string; edits: TextEdit[] } {
  const dot = dotted.lastIndexOf('.');
  const name = dotted.slice(dot + 1);
  const line = `from ${dotted.slice(0, dot)} import ${name}`;
  return { name, edits: file.module.bindings.has(name) ? [] : [importEdit(file, line)] };
}

/** Adds the option at `path` to a call or an object, with the objects on the way to it. */
export function optionAdded(owner: Expr, path: string[], source: string, framework: Framework): TextEdit[] {
  const imports: TextEdit[] = [];
  const member = ([key = '', ...rest]: string[], isKeyword: boolean): string => {
    const name = spelled(owner, key);
    const value = rest.length === 0 ? source : wrapped(key, rest);
    if (/^\d$/.test(key)) return value;
    return isKeyword ? `${name}=${value}` : `${isPython(owner) ? literal(name, owner) : name}: ${value}`;
  };
  const wrapped = (key: string, rest: string[]): string => {
    if (!isPython(owner)) return `{ ${member(rest, false)} }`;
    const type = framework.optionClasses?.[key];
    if (!type) return `{${member(rest, false)}}`;
    const { name, edits } = pythonImport(owner, type);
    imports.push(...edits);
    return `${name}(${member(rest, true)})`;
  };

  const given = at(owner, child(owner.node, 'arguments') ?? owner.node);
  const isArgument = isCall(owner.node) && (isPython(owner) || /^\d$/.test(path[0] ?? ''));
  const object = isArgument ? undefined : isObject(owner.node) ? owner : optionsObject(owner);
  const text = member(path, isArgument);
  return [object ? appended(object, text) : appended(given, isArgument ? text : `{ ${text} }`), ...imports];
}

/** The edit that takes an entry out of whatever holds it. It is undefined for an argument that has only its position. */
export function removed(entry: Expr): TextEdit | undefined {
  const { file, node } = entry;
  const { parent } = node;
  if (!parent) return undefined;
  if (node.type === 'decorator') {
    const rest = /^.*\n\s*/.exec(file.text.slice(node.end))?.[0] ?? '';
    return replace(file.path, { start: node.start, end: node.end + rest.length }, '');
  }
  if (isSpread(parent) || (/^(pair|keyword_argument)$/.test(parent.type) && node.field === 'value'))
    return removed(at(entry, parent));
  if (isList(at(entry, parent)) || isObject(parent) || node.type === 'keyword_argument')
    return withoutEntry(entry, parent);
  if (
    parent.type === 'arguments' &&
    parent.children.length > 1 &&
    /^(push|unshift)$/.test(calledName(parent.parent ?? parent) ?? '')
  )
    return withoutEntry(entry, parent);
  if (parent.type === 'binary_operator' || node.field === 'right') return replaced(entry, '[]');

  const statement = parent.parent?.parent;
  if (
    statement?.type !== 'expression_statement' ||
    !/\.(append|insert|extend|push|unshift)\(/.test(statement.text)
  )
    return undefined;
  const isAlone =
    statement.parent?.children.length === 1 || !/block|module|program/.test(statement.parent?.type ?? '');
  return isAlone
    ? replace(file.path, statement, isPython(entry) ? 'pass' : '{}')
    : removal(file.path, file.text, statement);
}

function withoutEntry({ file, node }: Expr, holder: Syntax): TextEdit {
  const { path, text } = file;
  const index = holder.children.indexOf(node);
  const [before, after] = [holder.children[index - 1], holder.children[index + 1]];
  const indent = indentAt(text, node.start);
  const rest = /^,?[ \t]*((#|\/\/).*)?\n/.exec(text.slice(node.end))?.[0];
  if (holder.type === 'tuple' && holder.children.length === 2)
    return replace(path, holder, `(${(before ?? after)?.text},)`);
  if (indent && rest)
    return replace(path, { start: node.start - indent.length, end: node.end + rest.length }, '');
  const between = after
    ? text.slice(node.end, after.start)
    : text.slice(before?.end ?? node.start, node.start);
  // A comment between two entries may be about the one that stays.
  if (/#|\/[/*]/.test(between)) {
    const comma = /^\s*,/.exec(text.slice(node.end))?.[0] ?? '';
    return replace(path, { start: node.start, end: node.end + comma.length }, '');
  }
  if (after) return replace(path, { start: node.start, end: after.start }, '');
  if (before) return replace(path, { start: before.end, end: node.end }, '');
  return replace(path, { start: holder.start + 1, end: holder.end - 1 }, '');
}
