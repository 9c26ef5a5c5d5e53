import { setTimeout as sleep } from 'node:timers/promises';
import { ConclaveError, type ErrorInfo } from '../../base/errors.ts';
import { describeIssues } from '../../base/validate.ts';
import { hostLink } from '../../link/host-link.ts';
import { costOf } from '../../llm/prices.ts';
import { agentEnv } from '../../model/agents/reports.ts';
import type { DeltaKind } from '../../model/engine/runs.ts';
import type { Query } from '../../model/loom/context.ts';
import { Reply, type Retry, type UtteranceEntry } from '../../model/loom/entries.ts';
import { replayRequest } from '../../model/loom/recording.ts';
import { SCRIPTED } from '../../model/loom/threads.ts';
import { noUsage } from '../../model/loom/turns.ts';
import { engineError } from '../errors.ts';
import { now, since } from '../ids.ts';
import type { NewEntry } from '../loom/thread-writer.ts';
import type { Llm, QueryOptions } from '../providers/llm.ts';
import { masked, streamMasker } from '../secrets.ts';
import type { Folding } from './folding.ts';
import { type RunScope, untilAborted } from './scope.ts';

const LONGEST_WAIT_MS = 60_000;
const RATE_EVERY_MS = 500;

/** Asks the model, with retries, and returns the turn's utterance. When the retries run out, that is `aborted`. */
export async function queryModel(
  scope: RunScope,
  folding: Folding,
): Promise<{ utterance: NewEntry<UtteranceEntry>; error?: ErrorInfo }> {
  const { llm, thread, signal, blueprint } = scope;
  const at = now();
  const retries: Retry[] = [];
  let stream = watchStream(scope);
  let reply: Reply | undefined;
  let error: ErrorInfo | undefined;
  let folded = false;

  while (!reply && !signal.aborted) {
    const query = thread.context.query();
    try {
      const answer = await untilAborted(askModel(llm, query, { signal, onDelta: stream.add }), signal);
      reply = masked(checkReply(answer, query));
      folding.calibrate(reply);
    } catch (thrown) {
      if (signal.aborted) break;
      const failure = masked(engineError(thrown, 'provider', 'provider_failed'));
      const overflow: boolean = failure.code === 'context_overflow' && !folded && (await folding.foldHard());
      if (!overflow && (failure.retry !== 'yes' || retries.length >= blueprint.retry.max)) {
        error = failure;
        break;
      }
      folded ||= overflow;
      const asked = Number(failure.context?.retryAfterMs ?? blueprint.retry.baseMs * 2 ** retries.length);
      const retry = { at: now(), error: failure, waitMs: overflow ? 0 : Math.min(asked, LONGEST_WAIT_MS) };
      retries.push(retry);
      scope.emit({ type: 'retry', retry });
      stream.close();
      stream = watchStream(scope);
      await sleep(retry.waitMs, undefined, { signal }).catch(() => {});
    }
  }

  const { text, firstAt } = stream.close(reply !== undefined);
  reply ??= { text: text || undefined, calls: [], usage: noUsage, stop: 'aborted' };
  const durationMs = since(at);
  const utterance: NewEntry<UtteranceEntry> = {
    kind: 'utterance',
    id: scope.turnId,
    at,
    reply,
    provider: llm.provider,
    model: llm.model,
    parentTurnId: thread.lastTurnId,
    sequence: thread.sequence + 1,
    durationMs,
    firstTokenMs: firstAt && Math.round(firstAt - at),
    cost: await costOf(llm, reply.usage),
    retries: retries.length > 0 ? retries : undefined,
  };
  return { utterance, error };
}

function checkReply(reply: Reply, { messages }: Query): Reply {
  const refuse = (code: string, message: string) =>
    new ConclaveError(code, message, {
      domain: 'provider',
      retry: 'no',
      hint: 'Try again, or another model.',
    });
  // Any object may be an Llm, and what it gives goes into the loom for good.
  const { error } = Reply.safeParse(reply);
  if (error) throw refuse('bad_reply', `The model's reply is not valid: ${describeIssues(error.issues)}`);
  // Claude may end its turn with nothing after a gate's result. The loop then asks it once to go on.
  if (!reply.text && reply.calls.length === 0 && reply.stop === 'end' && messages.at(-1)?.role !== 'tool')
    throw refuse('empty_reply', 'The model gave neither text nor a gate call.');
  if (new Set(reply.calls.map(({ id }) => id)).size < reply.calls.length)
    throw refuse('duplicate_call_id', 'The model gave two gate calls the same id.');
  return reply;
}

/** Turns one attempt's deltas into events. Deltas that arrive after `close` are ignored. */
function watchStream({ emit }: RunScope) {
  const maskers = new Map<DeltaKind, ReturnType<typeof streamMasker>>();
  let open = true;
  let text = '';
  let chars = 0;
  let firstAt: number | undefined;
  let ratedAt = 0;

  return {
    add(kind: DeltaKind, delta: string): void {
      if (!open || !delta) return;
      const time = now();
      firstAt ??= time;
      const masker = maskers.get(kind) ?? streamMasker();
      maskers.set(kind, masker);
      const safe = masker.push(delta);
      if (kind === 'text') text += safe;
      if (safe) emit({ type: 'delta', kind, text: safe });
      chars += delta.length;
      if (time - Math.max(ratedAt, firstAt) < RATE_EVERY_MS) return;
      ratedAt = time;
      emit({ type: 'rate', charsPerSecond: Math.round((chars * 1000) / (time - firstAt)) });
    },
    close(whole = false) {
      open = false;
      for (const [kind, masker] of maskers) {
        const rest = masker.held();
        if (whole && rest) emit({ type: 'delta', kind, text: rest });
      }
      return { text, firstAt };
    },
  };
}

/** Asks the model, unless this process is part of a replay whose recording answers in its place. */
async function askModel(llm: Llm, query: Query, options: QueryOptions): Promise<Reply> {
  const link = process.env[agentEnv.replay] ? hostLink() : undefined;
  if (!link) return llm.query(query, options);
  const answer = await link.call(replayRequest, {
    model: llm.model,
    query,
    scripted: llm.provider === SCRIPTED,
  });
  if (!answer) return llm.query(query, options);
  if ('failure' in answer) throw ConclaveError.from(answer.failure);
  options.onDelta?.('thinking', answer.reply.thinking ?? '');
  options.onDelta?.('text', answer.reply.text ?? '');
  return answer.reply;
}
