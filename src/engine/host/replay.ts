import { ConclaveError } from '../../base/errors.ts';
import { hostLink } from '../../link/host-link.ts';
import { agentEnv } from '../../model/agents/reports.ts';
import type { Query } from '../../model/loom/context.ts';
import type { Reply } from '../../model/loom/entries.ts';
import { replayRequest } from '../../model/loom/recording.ts';
import { SCRIPTED } from '../../model/loom/threads.ts';
import type { Llm, QueryOptions } from '../providers/llm.ts';

/** Asks the model, unless this process is part of a replay whose recording answers in its place. */
export async function askModel(llm: Llm, query: Query, options: QueryOptions): Promise<Reply> {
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
