import { createHash } from 'node:crypto';
import pLimit, { type LimitFunction } from 'p-limit';
import type { z } from 'zod';
import type { Json } from '../../base/json.ts';
import { agentOfInstance } from '../../model/agents/agent.ts';
import { agentEnv } from '../../model/agents/reports.ts';
import { blueprints, type Cantrip } from '../cantrip.ts';
import { resumeConversation } from '../entity/restore.ts';
import { configError } from '../errors.ts';
import { stringifyKeepingDigits } from '../gates/arguments.ts';
import { refuseStrayKeys } from '../options.ts';
import type { Entity, Run } from '../run/types.ts';

/** What `answerWith` uses of an `answer` handler's context. */
export interface AskedContext {
  signal: AbortSignal;
  conversation?: string;
  stream(text: string): void;
}

/** Sets the conversations of two handlers in one module apart, in the same way at each start. */
let handlers = 0;

/**
 * A handler for `agent.answer` that casts each payload as an intent, and streams the model's text. The asks of one
 * conversation go to one entity in turn. That is resumed from the loom, so a conversation outlives a restart.
 *
 * @example
 * agent.answer(answerWith(assistant));
 */
export function answerWith<T = Json>(
  cantrip: Cantrip,
  options: { output?: z.ZodType<T> } = {},
): (payload: unknown, context: AskedContext) => Promise<T> {
  refuseStrayKeys('answerWith()', options, ['output']);
  const blueprint = blueprints.get(cantrip);
  if (!blueprint)
    throw configError(
      'not_a_cantrip',
      'answerWith() was given no cantrip.',
      'Pass it what cantrip() returns.',
    );
  const { [agentEnv.agent]: instance, [agentEnv.strand]: strand } = process.env;
  const owner = [instance && agentOfInstance(instance), strand, ++handlers];
  const turns = new Map<string, LimitFunction>();

  return async function answer(payload, { signal, conversation, stream }) {
    const intent = typeof payload === 'string' ? payload : stringifyKeepingDigits(payload);
    if (conversation === undefined) return follow(cantrip.cast(intent, { ...options, signal }), stream);

    const digest = createHash('sha256')
      .update(JSON.stringify([...owner, conversation]))
      .digest('hex');
    const id = `conversation-${digest.slice(0, 20)}`;
    const inTurn = turns.get(id) ?? pLimit(1);
    turns.set(id, inTurn);
    return inTurn(async () => {
      let entity: Entity | undefined;
      try {
        signal.throwIfAborted();
        entity = await resumeConversation(blueprint, id);
        return await follow(entity.send(intent, { ...options, signal }), stream);
      } finally {
        await entity?.close();
        if (inTurn.pendingCount === 0) turns.delete(id);
      }
    });
  };
}

async function follow<T>(run: Run<T>, stream: (text: string) => void): Promise<T> {
  let lastTurn: string | undefined;
  for await (const event of run) {
    if (event.type !== 'delta' || event.kind !== 'text' || event.entityId !== run.entityId) continue;
    stream(lastTurn && lastTurn !== event.turnId ? `\n\n${event.text}` : event.text);
    lastTurn = event.turnId;
  }
  return run.answer();
}
