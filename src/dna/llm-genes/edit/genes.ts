import { ConclaveError } from '../../../base/errors.ts';
import type { GeneValue } from '../../../model/dna/plan.ts';
import { insert, replace, type TextEdit } from '../../edit/text.ts';
import { fileText } from '../../genome.ts';
import { indentAt } from '../../parse/indentation.ts';
import { ancestor, child, isCall, lastName, type Syntax } from '../../parse/syntax.ts';
import { type LlmAgent, type LlmGene, locate, type Slot } from '../gene.ts';
import { vendorPrefix } from '../models.ts';
import { bindingOf, namesIn } from '../trace/bindings.ts';
import { follow, isClass, isFunction } from '../trace/follow.ts';
import { isList } from '../trace/lists.ts';
import { at, calledName, type Expr, isPython, isSame, receiverOf } from '../trace/program.ts';
import { doubledBraces, literal, proseSource } from './literals.ts';
import { extended, optionAdded, prepended, removed, replaced } from './members.ts';

export const refusal = (message: string): ConclaveError => new ConclaveError('refused_edit', message);

/** Why a gene cannot be set; undefined when it can. */
export function cannotSet({ kind, slot, entry, computed }: LlmGene): string | undefined {
  if (slot) return undefined;
  if (kind === 'handoff' || (kind === 'ward' && entry))
    return 'It can be kept or dropped, and has no value to set.';
  if (kind === 'tool') return "Its description is not written in this agent's source.";
  return computed
    ? 'The code needs more than a plain value here, so change it in the source.'
    : 'The source has no place where this is known to go, so add it there yourself.';
}

/** Why a gene cannot be dropped; undefined when it can. */
export function cannotDrop({ kind, entry, required }: LlmGene): string | undefined {
  if (kind === 'prompt' || kind === 'model') return `An agent always has a ${kind}. Set it to another.`;
  if (required) return 'The agent does not run without it.';
  return entry && removed(entry)
    ? undefined
    : "The program's own code depends on it, so remove it in the source.";
}

const WORDS = /effort|tool_?choice/i;
const FLAGS = /require_?done|parallel/i;
const FRACTIONS = /temperature|top_?p|penalty|cost|time$/i;

/** The value in the type that the gene takes. A shell gives all values as text. */
export function checkedValue({ kind, name, prefix = '' }: LlmGene, value: GeneValue): GeneValue {
  const text = String(value);
  if (kind === 'prompt' || kind === 'tool') {
    if (kind === 'tool' && !text.trim()) throw refusal('A tool needs a description.');
    return text;
  }
  if (kind === 'model' || kind === 'provider' || WORDS.test(name)) {
    if (!/^\S+$/.test(text.trim())) throw refusal(`${JSON.stringify(text)} is not a name. Give one word.`);
    return (vendorPrefix(text.trim()) ? '' : prefix) + text.trim();
  }
  if (FLAGS.test(name)) {
    if (!/^(true|false)$/i.test(text))
      throw refusal(`${name} is true or false, not ${JSON.stringify(text)}.`);
    return /^true$/i.test(text);
  }
  const number = text.trim() ? Number(text) : Number.NaN;
  const [isFraction, isSigned] = [FRACTIONS.test(name), /penalty|seed/i.test(name)];
  if ((isFraction ? Number.isFinite(number) : Number.isSafeInteger(number)) && (isSigned || number >= 0))
    return number;
  const wanted = `${isFraction ? 'a number such as 0.5' : 'a whole number'}${isSigned ? '' : ', not below 0'}`;
  throw refusal(`${name} takes ${wanted}. ${JSON.stringify(text)} is not one.`);
}

export function setEdits({ framework }: LlmAgent, slot: Slot, value: GeneValue): TextEdit[] {
  const { expr } = slot;
  const { path, text } = expr.file;
  switch (slot.type) {
    case 'value':
      return [replaced(expr, literal(slot.isTemplate ? doubledBraces(String(value)) : value, expr))];
    case 'prose': {
      const { file } = slot.prose;
      const source = proseSource(slot.prose, String(value));
      const end = file ? (fileText(expr.program.files, file)?.length ?? 0) : 0;
      return [file ? replace(file, { start: 0, end }, source) : replaced(expr, source)];
    }
    case 'option':
      return optionAdded(expr, slot.path, literal(value, expr), framework);
    case 'docstring': {
      const body = child(expr.node, 'body') ?? expr.node;
      const indent = indentAt(text, body.start);
      const like = at(expr, { ...body, type: 'string', text: '"""' });
      return [insert(path, body.start, `${literal(value, like)}${indent ? `\n${indent}` : '; '}`)];
    }
    case 'message': {
      const [role, content] = [literal('system', expr), literal(value, expr)];
      const message = isPython(expr)
        ? `{"role": ${role}, "content": ${content}}`
        : `{ role: ${role}, content: ${content} }`;
      return [isList(expr) ? prepended(expr, message) : extended(expr, message, { first: true })];
    }
  }
}

/** Providers refuse an empty list of tools, and a choice among none. This takes away one such remnant. */
export function emptyToolsEdit({ site, toolList, genes, framework }: LlmAgent): TextEdit | undefined {
  if (genes.some(({ kind }) => kind === 'tool')) return undefined;
  const binder = toolList?.type === 'value' ? toolList.written.node.parent?.parent : undefined;
  if (toolList?.type === 'value' && binder && framework.toolBinders?.includes(calledName(binder) ?? '')) {
    const call = at(toolList.written, binder);
    return replaced(call, receiverOf(call)?.node.text ?? binder.text);
  }
  const left = site.shape.needTools?.map((path) => locate(site.call, path).given).find(Boolean);
  return left && removed(left);
}

/**
 * Where other agents get to `expr` too, as through one constant, this gives the agent its own copy to edit. It is
 * undefined when nothing is shared, and when a copy would mean something else where the agent is.
 */
export function ownCopyEdit(expr: Expr, others: Expr[]): TextEdit | undefined {
  const theirs = others.filter((other) => isSame(other, expr)).flatMap(({ hops }) => hops);
  const use = expr.hops.find(({ value }) => theirs.some((hop) => isSame(hop.value, value)))?.use;
  if (!use || isCall(use.node) || theirs.some((hop) => isSame(hop.use, use))) return undefined;
  const copy = follow(use);
  const { node } = copy;
  const meansTheSame = namesIn(copy).every((name) => bindingOf(name) === bindingOf(use, name.node.text));
  if (!meansTheSame || isFunction(node) || isClass(node)) return undefined;
  return replaced(use, /binary|concatenated/.test(node.type) ? `(${node.text})` : node.text);
}

/** On the way from an option to its value, the first name that other code reads too, as a query may read `LIMIT`. */
export function nameUsedElsewhere(value: Expr): Expr | undefined {
  const nameOf = (node: Syntax) => (node.type.endsWith('identifier') ? node.text : lastName(node));
  const isRead = (node: Syntax) =>
    !/^(left|name|key|attribute|property)$/.test(node.field ?? '') ||
    /^(binary|comparison|boolean)_/.test(node.parent?.type ?? '');
  const isOurs = (other: Expr) => value.hops.some(({ use }) => isSame(use, other));
  const isParameter = ({ node }: Expr) => /argument|parameter/.test(node.parent?.type ?? '');
  return value.hops.find(({ use, value: given }) => {
    const name = isParameter(given) ? undefined : nameOf(use.node);
    const matches = (node: Syntax) =>
      nameOf(node) === name && isRead(node) && !ancestor(node, ({ type }) => type.includes('import'));
    const readers = name === undefined ? [] : value.program.search(name, matches);
    return readers.some((other) => !isOurs(other) && isSame(follow(other), value));
  })?.use;
}
