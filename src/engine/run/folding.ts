import { plural } from '../../base/format.ts';
import { CHARS_PER_TOKEN } from '../../llm/tokens.ts';
import { charsIn, type Part, type TurnPart } from '../../model/loom/context.ts';
import type { Reply, Tool } from '../../model/loom/entries.ts';
import { publicTurn, type Turn, turnsOf } from '../../model/loom/turns.ts';
import { clip } from '../text.ts';
import { type RunScope, untilAborted } from './scope.ts';

/** Shares of the window: what a fold leaves verbatim, and what its summary may take. */
const KEPT = 0.35;
const SUMMARY = 0.1;
const LONGEST_SUMMARY = 8000;

/** The tools seldom change, and writing them out would cost more than the rest of a turn. */
const toolChars = new WeakMap<Tool[], number>();

const isTurn = (part: Part): part is Part & TurnPart => 'utterance' in part;

/** Keeps the context within the model's window, by appending folds. Nothing in the loom changes. */
export class Folding {
  readonly #scope: RunScope;
  /** How many tokens the provider counts for each one that we estimate. */
  #density = 1;

  constructor(scope: RunScope) {
    this.#scope = scope;
  }

  /** Scales our estimate up to the provider's count. It is never scaled down, since a server that cuts a prompt short counts too few. */
  calibrate({ usage, estimated }: Reply): void {
    if (!estimated) this.#density = Math.min(4, Math.max(1, usage.prompt / this.#estimate()));
  }

  async foldIfDue(): Promise<void> {
    const { blueprint, llm } = this.#scope;
    const { atFraction = 0.8, afterTurns } = blueprint.folding;
    const tokens = this.#estimate() * this.#density;
    if (tokens > llm.window * atFraction) {
      // The latest result is what the model is waiting for, so it goes only when it cannot fit at all.
      const least = this.#turnsWithin(llm.window) > 0 ? 1 : 0;
      await this.#fold(Math.max(least, this.#turnsWithin(llm.window * Math.min(KEPT, atFraction / 2))));
    } else if (afterTurns !== undefined && this.#turns().length > afterTurns) {
      await this.#fold(Math.ceil(afterTurns / 2));
    }
  }

  /** Folds most turns, after the provider refused the context as too long. Returns false when nothing is left to fold. */
  foldHard(): Promise<boolean> {
    const third = Math.floor(this.#turns().length / 3);
    return this.#fold(Math.min(third, this.#turnsWithin(this.#scope.llm.window * KEPT)));
  }

  #estimate(): number {
    const { presentation, chars } = this.#scope.thread.context;
    const forTools = toolChars.get(presentation.tools) ?? JSON.stringify(presentation.tools).length;
    toolChars.set(presentation.tools, forTools);
    return Math.ceil((forTools + chars) / CHARS_PER_TOKEN);
  }

  #turns(): (Part & TurnPart)[] {
    return this.#scope.thread.context.parts.filter(isTurn);
  }

  /** How many of the latest turns fit in that many tokens. */
  #turnsWithin(tokens: number): number {
    let room = (tokens / this.#density) * CHARS_PER_TOKEN;
    const turns = this.#turns().reverse();
    const over = turns.findIndex(({ messages }) => {
      room -= charsIn(messages);
      return room < 0;
    });
    return over === -1 ? turns.length : over;
  }

  async #fold(keep: number): Promise<boolean> {
    const { blueprint, thread, llm, signal, emit } = this.#scope;
    const last = this.#turns().at(-keep - 1);
    if (!last) return false;
    const { parts, fold } = thread.context;
    const folded = parts.slice(0, parts.indexOf(last) + 1);
    const earlier = fold?.summary.slice(fold.summary.indexOf('\n') + 1);
    const { summarize } = blueprint.folding;
    const body = summarize
      ? await untilAborted(summarize(turnsIn(folded), earlier, signal), signal)
      : digest(folded, earlier, Math.min(LONGEST_SUMMARY, llm.window * SUMMARY * CHARS_PER_TOKEN));
    const summary = `[Folded: turns 1-${last.utterance.sequence}] This is a summary, not their text.\n${body}`;
    await thread.commit({ kind: 'fold', throughTurnId: last.utterance.id, summary });
    emit({ type: 'fold', summary: thread.context.fold?.summary ?? '' });
    return true;
  }
}

function turnsIn(parts: Part[]): Turn[] {
  return parts.flatMap((part, index) => {
    if (!isTurn(part)) return [];
    const before = parts[index - 1];
    const intent = before && !isTurn(before) ? before.intent : undefined;
    // `turnsOf` reads only observations, so a fork's amendment is passed as one.
    const observed = part.observed ? [{ ...part.observed, kind: 'observation' as const }] : [];
    return turnsOf([part.utterance, ...observed]).map((turn) => publicTurn({ ...turn, intent }));
  });
}

/** A line for each part. Where they do not all fit, the oldest go. */
function digest(parts: Part[], earlier: string | undefined, room: number): string {
  const lines = [...(earlier?.split('\n') ?? []), ...parts.map(lineOf)];
  let used = 0;
  const cut = lines.findLastIndex((line) => {
    used += line.length + 1;
    return used > room;
  });
  return cut === -1
    ? lines.join('\n')
    : ['(Earlier turns are left out.)', ...lines.slice(cut + 1)].join('\n');
}

function lineOf(part: Part): string {
  if (!isTurn(part)) return `The user asked: ${clip(part.intent, 300)}`;
  const { sequence, reply } = part.utterance;
  const results = part.messages.filter((message) => message.role === 'tool');
  const calls = reply.calls.map(
    ({ gate, args }, index) => `${gate}(${clip(args, 100)}) gave ${clip(results[index]?.text ?? '', 160)}`,
  );
  const said = reply.text ? [`said ${clip(reply.text, 200)}`] : [];
  return `Turn ${sequence}: ${clip([...said, ...calls].join('; '), 600)}`;
}

/** What a run had done when a ward cut it off. */
export function summarizeRun({ thread, budget }: RunScope, ward: string): string {
  const turns = budget.turns > 0 ? thread.context.parts.slice(-Math.min(3, budget.turns)).filter(isTurn) : [];
  return [`Stopped by ${ward} after ${plural(budget.turns, 'turn')}.`, ...turns.map(lineOf)].join('\n');
}
