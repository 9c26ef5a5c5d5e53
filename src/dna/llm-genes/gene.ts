import type { LlmGeneKind, LlmGeneState } from '../../model/dna/llm-genes.ts';
import { callArguments, isCall } from '../parse/syntax.ts';
import { evaluate } from '../parse/values.ts';
import type { Framework, Site } from './frameworks/framework.ts';
import { follow, isObject, isSpread, optionOf, optionsObject, positionalOf } from './trace/follow.ts';
import { isList, itemsOf } from './trace/lists.ts';
import { at, type Expr, isPython } from './trace/program.ts';
import { type Prose, placeholdersOf, readProse } from './trace/prose.ts';

/** Where a value is written, or where it would go. */
export type Slot =
  /** `expr` is replaced. `written` is the option that leads to it. */
  | { type: 'value'; expr: Expr; written: Expr; isTemplate?: boolean }
  | { type: 'prose'; expr: Expr; prose: Prose }
  /** `expr` is the call or object that lacks the option at `path`. */
  | { type: 'option'; expr: Expr; path: string[] }
  /** `expr` is a Python function with no docstring. */
  | { type: 'docstring'; expr: Expr }
  /** `expr` is a conversation with no system message. */
  | { type: 'message'; expr: Expr };

export interface LlmGene extends LlmGeneState {
  /** Unique within its strand. */
  id: string;
  kind: LlmGeneKind;
  name: string;
  /** The code that it was read from. */
  expr: Expr;
  /** It is absent when the gene cannot be set. */
  slot?: Slot;
  /** The list's entry, the option or the decorator whose removal drops the gene. */
  entry?: Expr;
  /** The framework needs it, so it cannot be dropped. */
  required?: boolean;
  /** The vendor in front of a model's name, which a bare name keeps. */
  prefix?: string;
  /** The id of the agent that it leads to. */
  target?: string;
  /** It stands for any number of tools, which only running the code would tell. */
  many?: boolean;
  /** For a tool in Python, its function. */
  implementation?: Expr;
}

/** One place in a strand's source that asks a model. */
export interface LlmAgent {
  id: string;
  name: string;
  framework: Framework;
  site: Site;
  vendor: string | undefined;
  /** The first is always a prompt. */
  genes: LlmGene[];
  /** The settings that the source leaves out, and that can be added. */
  unset: LlmGene[];
  /** Where its tools are listed, or where a list would go. */
  toolList: Slot | undefined;
}

/** A gene as it is read from the source, before it is given a name. */
export type Reading = LlmGeneState & Pick<LlmGene, 'expr' | 'slot'>;

export const unsetReading = (expr: Expr, slot?: Slot): Reading => ({
  value: null,
  computed: false,
  placeholders: [],
  expr,
  slot,
});

/** The option at a path below `owner`, or else the place where it can be added. */
export function locate(owner: Expr, path: string, positional: string[] = []): { given?: Expr; slot?: Slot } {
  const keys = path.split('.');
  let holder = owner;
  for (const [index, key] of keys.entries()) {
    const current = follow(holder);
    const position = index === 0 && isPython(owner) ? positional.indexOf(key) : -1;
    const members = isList(current) ? itemsOf(current).map(({ expr }) => expr) : [current];
    const next =
      members.map((each) => optionOf(each, key)).find(Boolean) ??
      (position === -1 ? undefined : positionalOf(current, position));
    if (!next) {
      if (/^\d$/.test(key) && callArguments(current.node).length !== Number(key)) return {};
      const open = members.find((each) =>
        each === current ? /^\d$/.test(key) || takesOptions(each) : isObject(follow(each).node),
      );
      return { slot: open && { type: 'option', expr: follow(open), path: keys.slice(index) } };
    }
    holder = next;
  }
  return { given: holder };
}

/** Whether an option that is not seen here is known to be absent, so that adding it gives no second one. */
function takesOptions(expr: Expr): boolean {
  const { node } = expr;
  if (isObject(node)) return true;
  if (!isCall(node)) return false;
  const given = callArguments(node);
  if (isPython(expr))
    return given
      .filter(isSpread)
      .every(({ children: [spread = node] }) => isObject(follow(at(expr, spread)).node));
  return (
    given.length !== 1 ||
    optionsObject(expr) !== undefined ||
    evaluate(follow(at(expr, given[0] ?? node)).node) !== undefined
  );
}

/** Reads a number, a flag or a short text. */
export function readValue(written: Expr): Reading {
  const expr = follow(written);
  const value = evaluate(expr.node);
  if (typeof value === 'object' && value === null)
    return unsetReading(expr, { type: 'value', expr, written });
  const isPlain = value !== undefined && typeof value !== 'object';
  // A computed value is replaced where it is used, since what it stands for may serve other ends too.
  const slot: Slot = { type: 'value', expr: isPlain ? expr : written, written };
  const shown = isPlain || expr.node.text.length < 300 ? expr : written;
  return {
    value: isPlain ? value : shown.node.text,
    computed: !isPlain,
    placeholders: [],
    expr: shown,
    slot,
  };
}

/** Reads a prompt or a description. */
export function readText(written: Expr, prose = readProse(written)): Reading {
  if (!prose) return readValue(written);
  const placeholders = [...new Set(placeholdersOf(prose).map(({ token }) => token))];
  const { expr, text } = prose;
  return { value: text, computed: false, placeholders, expr, slot: { type: 'prose', expr, prose } };
}

/** A word that can be part of an id, and be typed in a shell without quotes. */
export const idWord = (text: string): string =>
  text
    .replace(/[^\p{L}\p{N}_-]+/gu, '_')
    .replace(/^_+(?=.)|(?<=.)_+$/g, '')
    .slice(0, 60);
