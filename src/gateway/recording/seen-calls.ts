// Tells whether a span and a record are of one call, by what both say of it and never by when they came.

import { type LlmReply, objectIn } from '../../llm/index.ts';
import { comparableText, shortDigest } from './joining.ts';
import type { CallOutcome, ModelCall } from './model-call.ts';

/** A span comes within seconds of its call, so only the latest calls are kept to compare it with. */
const KEPT = 10_000;
/** A shorter id, such as the `call_0` of some servers, may be given to many calls. */
const UNIQUE_ID = 12;

/** What a span, or the gateway, knows of a call. A field is left out when it is not known. */
interface CallEvidence {
  agent: string;
  isReported: boolean;
  failed: boolean;
  span?: string;
  parentSpan?: string;
  replyId?: string;
  callId?: string;
  said?: string;
  asked?: string;
  tokens?: string;
}

interface SeenCall extends CallEvidence {
  turnId: string;
  trace?: string;
  /** Set once its agent's process has ended. */
  isPast?: boolean;
  /** The instrumentors whose span of it has come. Each gives one span for a call, so its next is of another. */
  scopes: Set<string>;
}

/** The calls that have lately become turns, whether the gateway passed them or a span reported them. */
export class SeenCalls {
  #calls: SeenCall[] = [];

  add(turnId: string, call: ModelCall, outcome: CallOutcome, scope?: string): void {
    this.#calls.push({
      ...evidenceOf(call, outcome),
      turnId,
      trace: call.span?.trace,
      scopes: new Set(scope === undefined ? [] : [scope]),
    });
    if (this.#calls.length > 2 * KEPT) this.#calls = this.#calls.slice(-KEPT);
  }

  /** Call it once an agent has ended. Its next run may say the same things, so only ids lead to these calls now. */
  endRun(agent: string): void {
    for (const seen of this.#calls) seen.isPast ||= seen.agent === agent;
  }

  /** The turn that a span's call already is. With `onlyById`, what the call said is not evidence enough. */
  claim(call: ModelCall, outcome: CallOutcome, scope: string, onlyById: boolean): string | undefined {
    const own = evidenceOf(call, outcome);
    let best: { seen: SeenCall; score: number } | undefined;
    for (const seen of this.#calls) {
      // An instrumentor may wrap a call's span in another, and may give each try of a failing call its own.
      const isWrapper = seen.isReported && seen.parentSpan === own.span;
      if (seen.scopes.has(scope) && !isWrapper && !(own.failed && !seen.isReported)) continue;
      if (seen.isPast && onlyById) continue;
      const byId = isWrapper || sharesId(own, seen);
      const comparable = !seen.isPast && seen.agent === own.agent && (seen.isReported || !call.isOutside);
      if (!byId && (onlyById || !comparable || !sharesContent(own, seen))) continue;
      const agreeing = (['span', 'said', 'asked', 'tokens'] as const).map((field) => agree(own, seen, field));
      // Each piece of evidence outweighs all that follow it: the same run, an id, the content, an unclaimed call.
      const score = [!seen.isPast, byId, ...agreeing, !seen.scopes.has(scope)].reduce(
        (sum, bit) => 2 * sum + Number(bit),
        0,
      );
      if (!best || score > best.score) best = { seen, score };
    }
    if (!best) return undefined;
    best.seen.scopes.add(scope);
    best.seen.trace ??= call.span?.trace;
    return best.seen.turnId;
  }

  isInTrace(turnId: string, trace: string): boolean {
    return this.#calls.some((seen) => seen.turnId === turnId && seen.trace === trace);
  }

  /** Whether a span has already made a turn of this call of the gateway's. With no `outcome`, whether one may have. */
  wasReported(call: ModelCall, outcome?: CallOutcome): boolean {
    const reported = this.#calls.filter(
      ({ isReported, isPast, agent }) => isReported && !isPast && agent === call.agent,
    );
    if (reported.length === 0) return false;
    const own = evidenceOf(call, outcome);
    return reported.some((seen) => sharesId(own, seen) || (!outcome && agree(own, seen, 'asked')));
  }
}

type Field = 'span' | 'replyId' | 'callId' | 'said' | 'asked' | 'tokens';
const agree = (a: CallEvidence, b: CallEvidence, field: Field) =>
  a[field] !== undefined && a[field] === b[field];
const differ = (a: CallEvidence, b: CallEvidence, field: Field) =>
  a[field] !== undefined && b[field] !== undefined && a[field] !== b[field];

/** A mock or a small server may give every reply one id, so an id is ignored if both reply and question differ. */
function sharesId(a: CallEvidence, b: CallEvidence): boolean {
  if (agree(a, b, 'span')) return true;
  const contradicted = differ(a, b, 'said') && (differ(a, b, 'asked') || differ(a, b, 'tokens'));
  return (agree(a, b, 'replyId') || agree(a, b, 'callId')) && !contradicted;
}

/** Instrumentors reword messages and leave some out, so more must agree than differ. */
function sharesContent(a: CallEvidence, b: CallEvidence): boolean {
  // The program saw a failure where the gateway saw none, as when it cannot parse the reply.
  if (a.failed) return agree(a, b, 'asked') || (b.failed && !differ(a, b, 'asked'));
  const fields = ['said', 'asked', 'tokens'] as const;
  const count = (test: typeof agree) => fields.filter((field) => test(a, b, field)).length;
  return count(agree) > count(differ) || (agree(a, b, 'said') && count(differ) === 1);
}

function evidenceOf({ agent, request, span, reported }: ModelCall, outcome?: CallOutcome): CallEvidence {
  const reply: Partial<LlmReply> = outcome?.reply ?? {};
  const { id, text = '', calls = [], usage } = reply;
  const [first] = calls;
  const question = request.messages.findLast(({ role }) => role === 'user');
  return {
    agent,
    isReported: reported !== undefined,
    failed: Boolean(outcome?.failure ?? outcome?.cancelled),
    span: span && span.trace + span.id,
    parentSpan: span?.parent && span.trace + span.parent,
    replyId: id || undefined,
    callId: first && first.id.length >= UNIQUE_ID && !first.id.startsWith(first.gate) ? first.id : undefined,
    said:
      text || first
        ? shortDigest(
            12,
            comparableText(text),
            calls.map(({ gate, args }) => [gate, objectIn(args) ?? args]),
          )
        : undefined,
    asked: question && shortDigest(12, comparableText(question.text)),
    tokens: usage?.prompt ? `${usage.prompt} ${usage.completion}` : undefined,
  };
}
