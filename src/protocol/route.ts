import { ConclaveError, errorInfo } from '../base/errors.ts';
import type { ArrowStyle } from '../model/agents/shape.ts';
import { accepts, type FlowNode, parseNode } from './node.ts';

/** `source --[label]--> target`, where each part is a list. */
export interface Route {
  readonly source: readonly FlowNode[];
  readonly label: readonly FlowNode[];
  readonly target: readonly FlowNode[];
  /** The style of the arrow in its text, if there was one. */
  readonly style: ArrowStyle | null;
  /** False for an object route, which has neither label nor target. */
  readonly isArrow: boolean;
  /** An arrow with no source. It runs for every message. */
  readonly isInitial: boolean;
  /** The canonical form, such as `A--[]-->B`. Two routes are equal when their texts are. */
  readonly text: string;
}

/** `A --> B` and `A --[f]--> B`. */
export const defaultArrowStyle: ArrowStyle = { stem: '-', brackets: ['[', ']'], separator: ',', tip: '>' };

/** Throws unless routes written in `style` can be read back. */
export function checkArrowStyle({ stem, brackets, separator, tip }: ArrowStyle): void {
  const refuse = (message: string) =>
    new ConclaveError('bad_arrow_style', message, { hint: 'Choose other characters for the arrow style.' });
  if ([...stem].length !== 1) throw refuse(`The stem must be one character, not "${stem}".`);
  if (![brackets[0], brackets[1], separator, tip].every(Boolean)) {
    throw refuse('Both brackets, the separator and the tip need at least one character.');
  }
  const parts = [...new Set([stem + stem, ...brackets, tip])];
  for (const part of parts) {
    const other = parts.find((candidate) => candidate !== part && candidate.includes(part));
    if (other) throw refuse(`"${part}" is part of "${other}", so the two cannot be told apart.`);
  }
  const taken = [stem, ...brackets, tip, '(', ')', '/'].find((part) => separator.includes(part));
  if (taken) throw refuse(`The separator "${separator}" holds "${taken}", which already has a meaning.`);
}

/** Where two styles could read `text`, the first does. Throws `bad_route`. */
export function parseRoute(text: string, styles: readonly ArrowStyle[] = [defaultArrowStyle]): Route {
  try {
    for (const style of styles) {
      const parts = cutAtArrow(text, style);
      if (!parts) continue;
      const [source = [], label = [], target = []] = parts.map((part) => parseNodes(part, style.separator));
      return makeRoute({ source, label, target }, style);
    }
    return makeRoute({ source: parseNodes(text, ','), label: [], target: [] }, null);
  } catch (cause) {
    const { message, hint } = errorInfo(cause);
    throw new ConclaveError('bad_route', `In the route "${text}", ${message}`, { hint, cause });
  }
}

type Parts = Pick<Route, 'source' | 'label' | 'target'>;

/** The route as people write it: `A --> B`, or `A, B --[f]--> C`. */
export function printRoute(route: Parts & { style?: ArrowStyle | null }): string {
  if (route.label.length + route.target.length === 0) return join(route.source, ', ');
  const { stem, brackets, separator, tip } = route.style ?? defaultArrowStyle;
  const between = separator === ',' ? ', ' : separator;
  const label = route.label.length
    ? stem + stem + brackets[0] + join(route.label, between) + brackets[1]
    : '';
  return `${join(route.source, between)} ${label}${stem}${stem}${tip} ${join(route.target, between)}`.trim();
}

/** Whether a sender on `sender` hears the events of a receiver on `receiver`. */
export function routeAccepts(sender: Parts, receiver: Parts): boolean {
  const covers = (part: keyof Parts) =>
    sender[part].every((gate) => receiver[part].some((node) => accepts(gate, node)));
  return covers('source') && covers('label') && covers('target');
}

function makeRoute(parts: Parts, style: ArrowStyle | null): Route {
  const { source, label, target } = parts;
  if (!style || label.length + target.length === 0) {
    return { ...parts, style, isArrow: false, isInitial: false, text: join(source, ',') };
  }
  const { stem, brackets, separator, tip } = style;
  const arrow = stem + stem + brackets[0] + join(label, separator) + brackets[1] + stem + stem + tip;
  const text = join(source, separator) + arrow + join(target, separator);
  return { ...parts, style, isArrow: true, isInitial: source.length === 0, text };
}

function join(nodes: readonly FlowNode[], separator: string): string {
  return nodes.map((node) => node.text).join(separator);
}

function cutAtArrow(text: string, { stem, brackets, tip }: ArrowStyle): string[] | undefined {
  const shaft = stem + stem;
  const [before, rest] = cut(text, shaft + brackets[0]) ?? [];
  const labelled = rest === undefined ? undefined : cut(rest, brackets[1] + shaft + tip);
  const [source, target] = labelled ? [before, labelled[1]] : (cut(text, shaft + tip) ?? []);
  const parts = [source, labelled?.[0], target].map((part = '') => part.trim());
  // Summoner reads neither an arrow with no ends nor a list that spans lines.
  const readable = (parts[0] || parts[2]) && !parts.some((part) => part.includes('\n'));
  return readable ? parts : undefined;
}

function cut(text: string, mark: string): [string, string] | undefined {
  const at = text.indexOf(mark);
  return at === -1 ? undefined : [text.slice(0, at), text.slice(at + mark.length)];
}

/** Splits on the separator, except inside parentheses. */
function parseNodes(text: string, separator: string): FlowNode[] {
  const tokens: string[] = [];
  let depth = 0;
  for (const piece of text.split(separator)) {
    tokens.push(depth > 0 ? tokens.pop() + separator + piece : piece);
    depth = Math.max(0, depth + piece.split('(').length - piece.split(')').length);
  }
  return tokens.filter((token) => token.trim()).map(parseNode);
}
