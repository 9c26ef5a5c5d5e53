import { callArguments, child } from '../../parse/syntax.ts';
import { memberValue, operator } from '../../parse/values.ts';
import { additionsTo } from './bindings.ts';
import { follow, isObject, isSpread, positionalOf } from './follow.ts';
import { at, calledName, type Expr, isSame, maybeAt, receiverOf } from './program.ts';

export const isList = ({ node }: Expr): boolean => ['list', 'tuple', 'array'].includes(node.type);

/** One entry of a list or an object. */
export interface Item {
  expr: Expr;
  /** It stands for any number of entries, which only running the code would tell. */
  many: boolean;
}

/** The entries of a list, with those that are spread or added into it. With `keyed`, the members of an object. */
export function itemsOf(written: Expr, keyed = false, depth = 0): Item[] {
  const list = follow(written);
  const { node } = list;
  const within = (part: Expr) => itemsOf(part, keyed, depth + 1);
  if (['none', 'null', 'undefined'].includes(node.type) || depth > 6) return [];
  if (node.type === 'binary_operator' && operator(node) === '+')
    return node.children.flatMap((side) => within(at(list, side)));
  const source = keyed ? undefined : listedFrom(list);
  if (source) return isObject(source.node) ? valuesOf(source) : within(source);
  if (!(keyed ? isObject(node) : isList(list))) return [{ expr: written, many: true }];
  return node.children.flatMap((item) => {
    const [spread] = isSpread(item) ? item.children : [];
    return spread ? within(at(list, spread)) : { expr: at(list, item), many: false };
  });
}

const valuesOf = (object: Expr): Item[] =>
  itemsOf(object, true).map((item) =>
    item.many ? item : { ...item, expr: at(item.expr, memberValue(item.expr.node)) },
  );

/** The list or the object that a list has one entry for each of, as in `[handoff(a) for a in agents]` and `list(tools.values())`. */
function listedFrom(list: Expr): Expr | undefined {
  const [body, clause, ...filters] = list.node.type === 'list_comprehension' ? list.node.children : [];
  const variable = child(clause, 'left')?.text.split(/,\s*/).at(-1);
  const passesOn = filters.length === 0 && body && [variable, `handoff(${variable})`].includes(body.text);
  const isCopy = /^(list|values)$/.test(calledName(list.node) ?? '');
  const given = passesOn
    ? maybeAt(list, child(clause, 'right'))
    : isCopy
      ? (positionalOf(list, 0) ?? list)
      : undefined;
  const inner = given && (/^(values|items)$/.test(calledName(given.node) ?? '') ? receiverOf(given) : given);
  const source = inner && follow(inner);
  return source && (isList(source) || isObject(source.node)) ? source : undefined;
}

/** What the code appends to the list that `isTarget` recognises, once that is made. */
function appendedTo({ program }: Expr, isTarget: (list: Expr) => boolean): Item[] {
  return program.callsTo('append', 'insert', 'extend', 'push', 'unshift').flatMap((call) => {
    const [list, method] = [receiverOf(call), calledName(call.node)];
    if (!list || !isTarget(list)) return [];
    return callArguments(call.node)
      .slice(method === 'insert' ? 1 : 0)
      .flatMap((added) => {
        const several = method === 'extend' ? added : isSpread(added) && added.children[0];
        return several ? itemsOf(at(call, several)) : { expr: at(call, added), many: false };
      });
  });
}

/** A list's entries, with those that the code adds to its variable later. */
export function allItemsOf(written: Expr, keyed?: boolean): Item[] {
  const list = follow(written);
  const variable =
    list.node.field === 'right' || list.node.field === 'value' ? list.node.parent?.children[0] : undefined;
  if (!isList(list) || !variable || list.hops.length === 0) return itemsOf(written, keyed);
  const isThisList = (other: Expr) => other.file.path === list.file.path && isSame(follow(other), list);
  return [
    ...itemsOf(written),
    ...additionsTo(list, variable).flatMap((more) => itemsOf(more)),
    ...appendedTo(list, isThisList),
  ];
}

/** What the code gives a field of an object once that is made, as in `triage.handoffs = [billing]`. */
export function laterItems(object: Expr, field: string): Item[] {
  const { program } = object;
  if (!program.mentions(new RegExp(`\\.${field}\\s*(\\+?=|\\.)`))) return [];
  const isField = (expr: Expr) => {
    const owner = expr.node.text.endsWith(`.${field}`) ? child(expr.node, 'object') : undefined;
    return owner !== undefined && isSame(follow(at(expr, owner)), object);
  };
  const assigned = program
    .search(
      `.${field}`,
      ({ field: side, parent }) => side === 'left' && /assignment/.test(parent?.type ?? ''),
    )
    .filter(isField)
    .flatMap((target) => itemsOf(at(target, child(target.node.parent, 'right') ?? target.node)));
  return [...assigned, ...appendedTo(object, isField)];
}
