// Finds what was asked and answered at a message, in the chat or in a thread, for a new case.

import { ConclaveError } from '../../../base/errors.ts';
import { parseExact } from '../../../base/exact-json.ts';
import { agentOfInstance } from '../../../model/agents/agent.ts';
import { type AskingMessage, readAsking } from '../../../model/asking/wire.ts';
import type { CaseOrigin, CaseProposal } from '../../../model/evaluation/views.ts';
import type { Entry } from '../../../model/loom/entries.ts';
import { pagesOf } from '../../../model/messages/export.ts';
import { formatTerm } from '../../../model/messages/filter.ts';
import { readPayload } from '../../../model/messages/payload.ts';
import { maskStrings } from '../../../store/loom/protect.ts';
import type { EvaluationsContext } from './context.ts';

/** A conversation is taken from this many of its latest exchanges. */
const MOST_EXCHANGES = 1000;

const json = (value: unknown) => JSON.stringify(value ?? null);

export async function proposeCase(context: EvaluationsContext, origin: CaseOrigin): Promise<CaseProposal> {
  await context.traffic.flush();
  const proposal =
    origin.type === 'exchange'
      ? ofExchange(context, origin)
      : await (origin.type === 'message' ? ofMessage(context, origin.id) : ofTurn(context, origin.id));
  if (proposal) return maskStrings(proposal, context.secrets);
  throw new ConclaveError('nothing_asked', 'What was asked here is not in the history.', {
    hint: 'Type the case in, under Cases in the Evaluations view.',
  });
}

function ofExchange(
  { exchanges }: EvaluationsContext,
  { conversation, request }: { conversation: string; request: string },
): CaseProposal | undefined {
  const all = exchanges(conversation, MOST_EXCHANGES);
  const at = all.findIndex((each) => each.request === request);
  const picked = all[at];
  if (!picked) return undefined;
  const earlier = all
    .slice(0, at)
    .filter(({ agent, status }) => agent === picked.agent && status === 'answered');
  const inputs = [...earlier, picked].map(({ question }) => question);
  return { agent: agentOfInstance(picked.agent), inputs, answer: picked.answer };
}

/** An ask or a reply gives both the ask and its answer. Any other message is an input as it is. */
async function ofMessage({ store }: EvaluationsContext, id: number): Promise<CaseProposal | undefined> {
  const message = await store.messages.get(id);
  if (!message) return undefined;
  const picked = readAsking(message.content);
  if (!picked) return { inputs: [json(readPayload(message.content, parseExact))] };

  const said: AskingMessage[] = [picked];
  const filter = `${formatTerm('request', picked.request)} -kind:conclave.text`;
  for await (const page of pagesOf(store.messages.page, { filter, from: 'oldest' }))
    said.push(
      ...page.flatMap(({ content }) => readAsking(content) ?? []).filter((each) => each.id === picked.id),
    );
  const ask = said.find((each) => each.kind === 'conclave.ask');
  const answer = said.find((each) => each.kind === 'conclave.answer');
  return (
    ask && {
      agent: agentOfInstance(ask.to),
      inputs: [json(ask.payload)],
      answer: answer && json(answer.payload),
    }
  );
}

/** What an agent gives its model is often not what it was asked, so the message behind an intent is preferred. */
async function ofTurn(context: EvaluationsContext, id: string): Promise<CaseProposal | undefined> {
  const { store } = context;
  const whole = await store.loom.path(id);
  // A child's intent comes from its parent's model, and no case can begin there.
  const childAt = whole.findIndex((entry) => entry.kind === 'identity' && entry.origin.type === 'child');
  const path = childAt === -1 ? whole : whole.slice(0, childAt);
  const last = path.at(-1);
  if (!last) return undefined;

  const asked: CaseProposal[] = [];
  const handled = new Set<number>();
  for (const { traceId, text } of path.filter((entry) => entry.kind === 'intent')) {
    const messageId = traceId === undefined ? undefined : await store.traces.messageOfTrace(traceId);
    if (messageId !== undefined && handled.has(messageId)) continue;
    if (messageId !== undefined) handled.add(messageId);
    const caused = messageId === undefined ? undefined : await ofMessage(context, messageId);
    if (caused || text) asked.push(caused ?? { inputs: [json(text)] });
  }
  if (asked.length === 0) return undefined;
  // In a fork, the agent's answer to the message is the very thing that was changed.
  const isFork = path.some((entry) => entry.kind === 'identity' && entry.origin.type === 'fork');
  const later = await store.loom.list({ entityId: last.entityId, after: last.id });
  return {
    agent: agentOfInstance((await store.loom.threadOf(id))?.agent ?? '') || undefined,
    inputs: asked.flatMap(({ inputs }) => inputs),
    answer: (isFork ? undefined : asked.at(-1)?.answer) ?? answerIn([last, ...later]),
  };
}

/** What the run that these entries begin in came to. */
function answerIn(entries: Entry[]): string | undefined {
  const end = entries.find((entry) => entry.kind === 'end');
  return end?.ending.status === 'completed' ? json(end.ending.value) : undefined;
}
