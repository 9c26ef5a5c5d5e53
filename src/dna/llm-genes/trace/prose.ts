import { withLineEndsOf } from '../../edit/text.ts';
import { fileText } from '../../genome.ts';
import { callArguments, child, isCall, type Syntax } from '../../parse/syntax.ts';
import { operator, stringValue } from '../../parse/values.ts';
import { follow, isFunction, isSpread, optionOf, positionalOf, returned, textOf } from './follow.ts';
import { isList } from './lists.ts';
import { at, calledName, type Expr, isPython, receiverOf } from './program.ts';
import { fileReadBy } from './prompt-file.ts';

/** A part of a text that the code fills in. */
export interface Placeholder {
  /** As the text shows it, such as `{name}`. */
  token: string;
  /** The expression in the string, or added to it. Without one, a later call replaces the token. */
  expr?: Expr;
}

export type Part = string | Placeholder;

/** A text as a person would read it, with what it takes to write another in its place. */
export interface Prose {
  text: string;
  parts: Part[];
  /** The string in the source, or the call that reads `file`. */
  expr: Expr;
  file?: string;
  /** A later call fills in `{name}`, so a brace that is text is written twice. */
  isTemplate: boolean;
  /** The placeholders that nothing gives a value. */
  unfilled: string[];
  /** Turns a text back into what the source holds, by adding the blanks that its code takes away. */
  padded(text: string): string;
}

const STRINGS = ['string', 'template_string', 'concatenated_string'];
/** These calls pass on the text that they are given, or put more around it. */
const WRAPPERS = /^(str|SystemMessage|HumanMessage|prompt_?with_?handoff_?instructions)$/i;
const TEMPLATES = /^(from_?template|PromptTemplate)$/i;

const partText = (part: Part): string => (typeof part === 'string' ? part : part.token);

export const placeholdersOf = ({ parts }: Prose): Placeholder[] =>
  parts.filter((part) => typeof part !== 'string');

function fromParts(expr: Expr, parts: Part[]): Prose {
  const text = parts.map(partText).join('');
  return { text, parts, expr, isTemplate: false, unfilled: [], padded: (same) => same };
}

/** Reads an expression as text. It is undefined when none of the text is written in the strand's files. */
export function readProse(written: Expr, depth = 0): Prose | undefined {
  const expr = follow(written);
  const { node } = expr;
  if (depth > 8) return undefined;
  const within = (inner: Expr | undefined) => inner && readProse(inner, depth + 1);
  if (isFunction(node)) return within(returned(expr));
  if (isCall(node)) return readCall(expr, within);
  if (
    /^(binary_expression|boolean_operator)$/.test(node.type) &&
    ['??', '||', 'or'].includes(operator(node))
  ) {
    const [given, fallback] = node.children.map((side) => at(expr, side));
    // A setting's default is the program's own text. What callers pass in a parameter may be the only text ever used.
    const isSetting = given && follow(given).node.type !== 'identifier';
    return within(given) ?? (isSetting ? within(fallback) : undefined);
  }
  const parts = partsOf(expr);
  return parts.some((part) => typeof part === 'string') ? fromParts(expr, parts) : undefined;
}

function partsOf(expr: Expr): Part[] {
  const { node } = expr;
  const within = (each: Syntax) => partsOf(at(expr, each));
  const plain = /^(string|escape)_/.test(node.type) ? stringValue(node) : undefined;
  if (plain !== undefined) return [plain];
  if (STRINGS.includes(node.type)) return ['', ...node.children.flatMap(within)];
  if (node.type === 'interpolation' || node.type === 'template_substitution')
    return [{ token: node.text, expr }];
  const isSum = node.type.startsWith('binary_') && operator(node) === '+';
  const parts = isSum || node.type === 'parenthesized_expression' ? node.children.flatMap(within) : [];
  if (parts.some((part) => typeof part === 'string')) return parts;
  const token = `${isPython(expr) ? '' : '$'}{${node.text}}`;
  return isSum && parts.some((part) => typeof part !== 'string' && textOf(part.expr) !== undefined)
    ? ['', ...parts]
    : [{ token, expr }];
}

function readCall(call: Expr, within: (inner: Expr | undefined) => Prose | undefined): Prose | undefined {
  const name = calledName(call.node) ?? '';
  const receiver = receiverOf(call);
  const tagged = child(call.node, 'arguments');
  const first = tagged?.type === 'template_string' ? at(call, tagged) : positionalOf(call, 0);
  const then = (inner: Expr | undefined, change: (prose: Prose) => Prose) => {
    const prose = within(inner);
    return prose && change(prose);
  };

  const file = fileReadBy(call);
  if (file) return readFile(call, file);
  if (/^(strip|trim)$/.test(name) && !first) return then(receiver, (prose) => trimmed(prose, /^\s*/, /\s*$/));
  if (/^(lstrip|trimStart)$/.test(name) && !first)
    return then(receiver, (prose) => trimmed(prose, /^\s*/, /$/));
  if (/^(rstrip|trimEnd)$/.test(name) && !first)
    return then(receiver, (prose) => trimmed(prose, /^/, /\s*$/));
  if (name === 'toString') return within(receiver);
  if (name === 'dedent' && isPython(call)) return then(first, dedented);
  if (name === 'dedent' || name === 'cleandoc') return then(first, cleaned);
  if (WRAPPERS.test(name)) return within(optionOf(call, 'content') ?? first);
  if (TEMPLATES.test(name)) return then(optionOf(call, 'template') ?? first, asTemplate);
  if (name === 'format') return then(receiver, (prose) => formatted(asTemplate(prose), call));
  if (/^replace(All)?$/.test(name) && textOf(first))
    return then(receiver, (prose) => withToken(prose, textOf(first) ?? ''));
  return name === 'join' ? readJoined(call, receiver, first) : undefined;
}

function readFile(call: Expr, file: string): Prose {
  const saved = fileText(call.program.files, file) ?? '';
  const mark = saved.startsWith('\ufeff') ? '\ufeff' : '';
  const whole = fromParts(call, [saved.slice(mark.length).replaceAll('\r\n', '\n')]);
  const padded = (text: string) =>
    mark + withLineEndsOf(saved.slice(mark.length), text.replaceAll('\r\n', '\n'));
  return trimmed({ ...whole, file, padded }, /^/, /\n*$/);
}

function readJoined(call: Expr, receiver: Expr | undefined, first: Expr | undefined): Prose | undefined {
  const [separator, lines] = isPython(call) ? [textOf(receiver), first] : [textOf(first), receiver];
  if (separator === undefined || !lines || !isList(lines) || lines.node.children.some(isSpread))
    return undefined;
  const parts = lines.node.children.flatMap((line) => [separator, ...partsOf(at(call, line))]);
  return fromParts(call, parts.slice(1));
}

function trimmed(prose: Prose, start: RegExp, end: RegExp): Prose {
  const lead = start.exec(prose.text)?.[0] ?? '';
  const rest = prose.text.slice(lead.length);
  // The search starts at the blanks that end the text, since trying every blank before them takes quadratic time.
  const trail = end.exec(rest.slice(rest.trimEnd().length))?.[0] ?? '';
  const text = rest.slice(0, rest.length - trail.length);
  return { ...prose, text, padded: (changed) => prose.padded(lead + changed + trail) };
}

/** Takes away the indentation that all lines have. The first `skipped` lines keep theirs. */
function dedented(prose: Prose, skipped = 0): Prose {
  const lines = prose.text.split('\n');
  const widths = lines.slice(skipped).flatMap((line) => (line.trim() ? line.search(/\S/) : []));
  const width = widths.reduce((least, each) => Math.min(least, each), widths[0] ?? 0);
  const indent =
    lines
      .slice(skipped)
      .find((line) => line.trim())
      ?.slice(0, width) ?? '';
  const text = lines.map((line, index) => (index < skipped ? line : line.slice(width))).join('\n');
  const indented = (changed: string) =>
    changed
      .split('\n')
      .map((line, index, all) =>
        index >= skipped && (line || index === all.length - 1) ? indent + line : line,
      )
      .join('\n');
  return { ...prose, text, padded: (changed) => prose.padded(indented(changed)) };
}

/** As Python reads a docstring. */
export const cleaned = (prose: Prose): Prose => trimmed(dedented(prose, 1), /^\s*/, /\s*$/);

const FIELD = /(\{\{|\}\}|\{[^{}]*\})/;

/** Reads `{name}` as a placeholder, and a doubled brace as a single one. */
export function asTemplate(prose: Prose): Prose {
  if (prose.isTemplate) return prose;
  const fields = (text: string): Part[] =>
    text
      .split(FIELD)
      .map((piece, index) =>
        index % 2 === 0 ? piece : /^(\{\{|\}\})$/.test(piece) ? piece.slice(1) : { token: piece },
      );
  const parts = prose.parts.flatMap((part) => (typeof part === 'string' ? fields(part) : part));
  return { ...prose, parts, text: fields(prose.text).map(partText).join(''), isTemplate: true };
}

/** Notes the placeholders to which Python's `format` gives no value. */
function formatted(prose: Prose, call: Expr): Prose {
  const given = callArguments(call.node);
  if (!isPython(call) || given.some(isSpread)) return prose;
  const names = given.map((argument) => child(argument, 'name')?.text);
  const unfilled = placeholdersOf(prose).flatMap(({ token, expr }) => {
    const name = /^\{([^\W\d]\w*)/.exec(token)?.[1];
    return !expr && name && !names.includes(name) ? token : [];
  });
  return { ...prose, unfilled };
}

function withToken(prose: Prose, token: string): Prose {
  const marked = (text: string) =>
    text.split(token).flatMap((piece, index): Part[] => (index > 0 ? [{ token }, piece] : [piece]));
  const parts = prose.parts.flatMap((part) => (typeof part === 'string' ? marked(part) : part));
  return token.trim() ? { ...prose, parts } : prose;
}
