// A model is sent a prompt with its placeholders filled in, and often with a framework's own text around it.
// This finds a prompt in what was sent, and carries a change of what was sent back into the prompt.

import { diffWordsWithSpace } from 'diff';
import { escapePattern } from '../../base/words.ts';
import { splitAtPlaceholders } from '../../model/dna/placeholders.ts';
import type { Span } from '../parse/syntax.ts';

export interface Template {
  text: string;
  placeholders: string[];
}

/** Where a prompt lies in a sent text. */
export interface PromptMatch extends Span {
  /** How many characters of the prompt's own words were found. A longer match is better evidence. */
  length: number;
  fills: (Span & { placeholder: string })[];
}

export const hasOwnText = ({ text, placeholders }: Template): boolean =>
  splitAtPlaceholders(text, placeholders).some((piece, at) => at % 2 === 0 && piece.trim() !== '');

/** White space may differ, since code often trims or dedents a prompt. */
export function matchPrompt({ text, placeholders }: Template, sent: string): PromptMatch | undefined {
  const pieces = splitAtPlaceholders(text, placeholders);
  const match: PromptMatch = { start: 0, end: 0, length: 0, fills: [] };
  let open: string[] = [];
  const fill = (end: number) => {
    const value = sent.slice(match.end, end);
    const start = end - value.trimStart().length;
    if (open.length > 0)
      match.fills.push({ placeholder: open.join(''), start, end: start + value.trim().length });
    open = [];
  };
  for (const [at, piece] of pieces.entries()) {
    const words = piece.split(/\s+/).filter(Boolean);
    if (at % 2 === 1) open.push(piece);
    // Nothing tells where one placeholder ends and the next begins, so those with only space between count as one.
    else if (words.length === 0 && open.length > 0 && pieces[at + 1] !== undefined) open.push(piece);
    if (at % 2 === 1 || words.length === 0) continue;
    const pattern = new RegExp(words.map(escapePattern).join('\\s+'), 'g');
    pattern.lastIndex = match.end;
    // The last piece may be as short as a full stop, which a filled-in value can hold too.
    const all = [...sent.matchAll(pattern)];
    const endsText = all.find(({ index, 0: found }) => index + found.length === sent.trimEnd().length);
    const found = (at === pieces.length - 1 && open.length > 0 && endsText) || all[0];
    if (!found) return undefined;
    if (match.length === 0 && open.length === 0) match.start = found.index;
    fill(found.index);
    match.end = found.index + found[0].length;
    match.length += words.join('').length;
  }
  if (open.length > 0) {
    fill(sent.length);
    match.end = sent.length;
  }
  return match.length > 0 ? match : undefined;
}

export interface CarriedPrompt {
  text: string;
  /** The placeholders whose values the change has removed or rewritten. */
  lost: string[];
  /** False when the change touched text around the prompt, which the prompt does not hold. */
  isWithin: boolean;
}

/** The prompt that would be sent as `to`, given that `template` was sent as `from`, where `match` found it. */
export function carryChange(template: Template, match: PromptMatch, from: string, to: string): CarriedPrompt {
  const [head, tail] = [from.slice(0, match.start).trim(), from.slice(match.end).trim()];
  let body = to.trim();
  const [keepsHead, keepsTail] = [body.startsWith(head), body.endsWith(tail)];
  if (keepsHead) body = body.slice(head.length);
  if (keepsTail) body = body.slice(0, body.length - tail.length);
  body = body.trim();

  const placeOf = placesIn(from.slice(match.start, match.end), body);
  const placed: PromptMatch['fills'] = [];
  const lost: string[] = [];
  for (const { placeholder, start, end } of match.fills) {
    const value = from.slice(start, end);
    const isFree = (at: number) =>
      placed.every((other) => at >= other.end || at + value.length <= other.start);
    const at = placeOf(start - match.start, end - match.start) ?? onlyPlaceOf(value, body);
    if (at !== undefined && isFree(at)) placed.push({ placeholder, start: at, end: at + value.length });
    else lost.push(placeholder);
  }
  for (const { placeholder, start, end } of placed.toSorted((a, b) => b.start - a.start))
    body = body.slice(0, start) + placeholder + body.slice(end);

  const { text } = template;
  const [before, after] = [
    text.slice(0, text.length - text.trimStart().length),
    text.slice(text.trimEnd().length),
  ];
  return { text: before + body + after, lost, isWithin: keepsHead && keepsTail };
}

/** For a span of `from` that a word diff leaves whole, gives where it starts in `to`. */
function placesIn(from: string, to: string): (start: number, end: number) => number | undefined {
  const kept: (Span & { shift: number })[] = [];
  let [left, right] = [0, 0];
  for (const { added, removed, value } of diffWordsWithSpace(from, to, { timeout: 2000 }) ?? []) {
    if (!added && !removed) kept.push({ start: left, end: left + value.length, shift: right - left });
    if (!added) left += value.length;
    if (!removed) right += value.length;
  }
  return (start, end) => {
    const around = kept.find((span) => span.start <= start && end <= span.end);
    return around && start + around.shift;
  };
}

/** Finds a value that has moved, as long as it stands just once and as whole words. */
function onlyPlaceOf(value: string, text: string): number | undefined {
  const pattern = new RegExp(`(?<![\\p{L}\\p{N}])${escapePattern(value)}(?![\\p{L}\\p{N}])`, 'gu');
  const [first, second] = value ? text.matchAll(pattern) : [];
  return second ? undefined : first?.index;
}
