import { randomUUID } from 'node:crypto';
import { costOf } from '../llm/prices.ts';
import type { Price } from '../model/llm/providers.ts';
import type { Ending, Usage } from '../model/loom/entries.ts';
import { type Answer, type Delta, textIn } from './dialect.ts';
import { turnHash } from './history.ts';
import type { GatewayLoom } from './options.ts';
import { type ProxiedCall, place, responseHash } from './placement.ts';

const CHARS_PER_TOKEN = 4;

export interface Recording {
  answer: Answer;
  delta: Delta;
  /** Stores the turn, with as much of the answer as came. */
  finish(cancelled: boolean): Promise<void>;
}

export interface RecordedCall extends ProxiedCall {
  preset: string;
  price?: Price;
  runner: Parameters<GatewayLoom['activity']['begin']>[1];
  /** Masks the key that the call carried, which need not be one of the stored secrets. */
  hide<T>(value: T): T;
}

/** Shows a call in the loom from the moment that it leaves. */
export async function beginRecording(context: GatewayLoom, call: RecordedCall): Promise<Recording> {
  const { journal, activity, store } = context;
  const { agent, body, price, hide } = call;
  const { chain, previous, request, hashes } = await place(context, call);
  const { entityId } = chain;
  await journal.append(hide(chain.take()));
  const { threadId = entityId } = (await store.loom.entity(entityId)) ?? {};
  const tag = { entityId, turnId: randomUUID(), depth: 0 };
  activity.begin({ entityId, threadId, depth: 0 }, call.runner);
  activity.hear({ ...tag, type: 'turn.start' });

  const at = Date.now();
  const answer: Answer = { text: '', thinking: '', calls: [] };
  let firstTokenMs: number | undefined;

  function estimate(): Usage {
    const tokens = (value: unknown) => Math.ceil(JSON.stringify(value).length / CHARS_PER_TOKEN);
    const written = answer.text + answer.thinking + answer.calls.map(({ args }) => args).join('');
    if (!written && !answer.stop) return { prompt: 0, completion: 0, cached: 0 };
    return { prompt: tokens(body), completion: tokens(written), cached: 0 };
  }

  return {
    answer,
    delta(kind, text) {
      firstTokenMs ??= Date.now() - at;
      activity.hear({ ...tag, type: 'delta', kind, text: hide(text) });
    },
    async finish(cancelled) {
      const { turnId } = tag;
      const stop = answer.error ? undefined : answer.stop;
      const calls = stop ? answer.calls : [];
      const usage = answer.usage ?? estimate();
      const [text, thinking] = [answer.text || undefined, answer.thinking || undefined];
      const durationMs = Date.now() - at;
      const source = { provider: call.preset, model: answer.model || textIn(body.model) };
      chain.add({
        kind: 'utterance',
        id: turnId,
        at,
        parentTurnId: previous?.id ?? null,
        sequence: (previous?.sequence ?? 0) + 1,
        ...source,
        reply: {
          text,
          thinking,
          calls,
          usage,
          estimated: answer.usage ? undefined : true,
          stop: stop ?? 'aborted',
        },
        durationMs,
        firstTokenMs: body.stream ? firstTokenMs : undefined,
        cost: await costOf({ ...source, price }, usage),
        request: JSON.parse(JSON.stringify(request)),
      });
      if (calls.length === 0) {
        chain.add({ kind: 'observation', turnId, gates: [], durationMs: 0 });
        chain.add({
          kind: 'end',
          turnId,
          ending: stop ? { status: 'completed', value: answer.text } : broken(answer, cancelled),
        });
      }
      const names = [turnHash(hashes.sent, [answer])];
      if (answer.id && call.dialect.list === 'input') names.push(responseHash(agent, answer.id));
      const histories = stop ? names.map((hash) => ({ hash, turn: turnId, fields: hashes.fields })) : [];
      try {
        await journal.append(hide(chain.take()), { histories });
      } finally {
        activity.finish(entityId);
      }
    },
  };
}

function broken({ error }: Answer, cancelled: boolean): Ending {
  if (cancelled) return { status: 'cancelled' };
  const message = error ?? "The provider's answer ended before it was whole.";
  return { status: 'failed', error: { code: 'provider_error', message, domain: 'provider' } };
}
