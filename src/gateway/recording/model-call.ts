import { type ErrorInfo, errorInfo } from '../../base/errors.ts';
import { emptyReply, estimateUsage, type LlmReply, type LlmRequest } from '../../llm/index.ts';
import { costOfReply } from '../../llm/prices.ts';
import type { Price } from '../../model/llm/providers.ts';
import type { Ending, Reply, Retry, TurnDetails } from '../../model/loom/entries.ts';
import { noUsage } from '../../model/loom/turns.ts';
import type { TurnFacts } from './branch.ts';
import type { LoggedCall } from './call-log.ts';

/** One request for a model's reply. */
export interface ModelCall extends Omit<LoggedCall, 'reply'> {
  /** The instance, under whose name its threads are kept. */
  agent: string;
  request: LlmRequest;
  at: number;
  bytes: number;
  traceId?: string;
  /** The id of its program's launch record. */
  launch?: string;
  /** The span within which it was made, or that reported it. */
  span?: { trace: string; id: string; parent?: string };
  /** Set when it did not pass the gateway, and was rebuilt from its span. */
  reported?: TurnDetails['reported'];
  /** Set when its program was not started here. */
  isOutside?: boolean;
  /** A preset's name. */
  provider: string;
  price?: Price;
  /** Masks the key that the call carried, which need not be one of the stored secrets. */
  mask(text: string): string;
  /** Cuts the call off. */
  cancel(): void;
}

/** How one request ended. With neither `failure` nor `cancelled`, its reply is whole. */
export interface CallOutcome {
  reply: LlmReply;
  /** Its `retry` is `yes` when a library may send the request again. */
  failure?: ErrorInfo;
  cancelled?: boolean;
  retryAfterMs?: number;
}

/** A turn's latest call, with the failed tries that came before it. */
export interface CalledTurn {
  id: string;
  at: number;
  call: ModelCall;
  retries: Retry[];
  firstTokenMs?: number;
}

/** The outcome of a call that got no response. */
export function unanswered(failure: ErrorInfo | undefined, cancelled = false): CallOutcome {
  return { reply: emptyReply(), failure, cancelled };
}

/** The failure of a call whose connection to `server` could not be made, or broke. */
export function connectionFailure(server: URL, error: unknown): ErrorInfo {
  const message = `The call to ${server.origin} failed: ${errorInfo(error).message || 'no connection'}.`;
  return { code: 'provider_error', message, domain: 'provider', retry: 'yes' };
}

/** How the turn's run ended, if the call gave no whole reply. */
export function failureOf({ failure, cancelled }: CallOutcome): Ending | undefined {
  if (cancelled) return { status: 'cancelled' };
  return failure && { status: 'failed', error: failure };
}

const stops = {
  end: 'end',
  paused: 'end',
  length: 'length',
  overflow: 'length',
  refusal: 'refusal',
} as const;

/** What the loom keeps of a call that has ended: its reply, its times and its cost. */
export async function factsOf({
  turn,
  outcome,
  endedAt,
}: {
  turn: CalledTurn;
  outcome: CallOutcome;
  endedAt: number;
}): Promise<TurnFacts> {
  const { id, at, call, retries, firstTokenMs } = turn;
  const { text, thinking, calls, usage: counted, ...reply } = outcome.reply;
  const stop: Reply['stop'] = reply.stop && !failureOf(outcome) ? stops[reply.stop] : 'aborted';
  const wrote = stop !== 'aborted' || text !== '' || thinking !== '' || calls.length > 0;
  const usage = counted ?? (wrote ? estimateUsage(call.request, outcome.reply) : noUsage);
  const { provider, request, price } = call;
  return {
    id,
    at,
    provider,
    model: reply.model ?? request.model,
    reply: {
      text: text || undefined,
      thinking: thinking || undefined,
      calls:
        stop === 'aborted'
          ? []
          : calls.map(({ id, gate, args }, n) => ({ id: id || `${gate}-${n + 1}`, gate, args })),
      usage,
      estimated: counted || !wrote ? undefined : true,
      stop,
    },
    durationMs: endedAt - at,
    firstTokenMs: call.request.stream ? firstTokenMs : undefined,
    cost: await costOfReply({ provider, model: request.model, price }, usage, reply.model),
    retries: retries.length > 0 ? retries : undefined,
    launch: call.launch,
  };
}
