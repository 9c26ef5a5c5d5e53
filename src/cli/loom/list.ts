import type { Api } from '../../api/client.ts';
import { ConclaveError } from '../../base/errors.ts';
import { formatCount, formatDate } from '../../base/format.ts';
import { oneLineStart } from '../../model/loom/briefs.ts';
import type { Entry } from '../../model/loom/entries.ts';
import { formatCost } from '../../model/loom/figures.ts';
import { turnLine, turnsOf } from '../../model/loom/turns.ts';
import { type JsonOption, print, table } from '../output.ts';

interface ThreadFlags extends JsonOption {
  agent?: string;
  search?: string;
  limit?: number;
}

export async function listThreads({ loom }: Api, flags: ThreadFlags): Promise<void> {
  const { agent, search, limit } = flags;
  const threads = (await loom.find({ agent, text: search, limit })).rows.map(({ thread }) => thread);
  const rows = threads.map((thread) => [
    thread.id,
    formatDate(thread.updatedAt),
    thread.agent,
    thread.status,
    formatCount(thread.turns),
    formatCost(thread),
    oneLineStart(thread.title),
  ]);
  print(flags, threads, () =>
    rows.length === 0
      ? 'No threads were found.'
      : table([['ID', 'TIME', 'AGENT', 'STATUS', 'TURNS', 'COST', 'FIRST MESSAGE'], ...rows]),
  );
}

/** A thread's turns as an export has them, each with its intent and without its entries. */
export function shownTurns(entries: Entry[]) {
  return turnsOf(entries).map((turn) => {
    const { entries: _, ...line } = turnLine(turn, null);
    return { ...line, intent: turn.intent };
  });
}

/** With no `id` it shows the newest thread. */
export async function showThread(api: Api, id: string | undefined, flags: ThreadFlags): Promise<void> {
  const threadId = id === undefined ? await newestThread(api, flags.agent) : await api.loom.locate({ id });
  const turns = shownTurns(await api.loom.store.list({ threadId }));
  const described = turns.map(({ id, parent_id, intent, utterance, observation, metadata }, at) => {
    const follows = parent_id && parent_id !== turns[at - 1]?.id ? `, after ${parent_id}` : '';
    const parts = Object.entries({ user: intent, model: utterance, tools: observation });
    return [
      `${id}  ${metadata.model}${follows}`,
      ...parts.flatMap(([speaker, text]) => (text ? `  ${speaker}: ${text.replaceAll('\n', '\n    ')}` : [])),
    ].join('\n');
  });
  print(flags, turns, () => described.join('\n\n') || 'This thread has no turns.');
}

async function newestThread({ loom }: Api, agent: string | undefined): Promise<string> {
  const [newest] = (await loom.find({ agent, limit: 1 })).rows;
  if (newest) return newest.thread.id;
  throw new ConclaveError('no_threads', agent ? `${agent} has no threads.` : 'The loom has no threads.', {
    hint: 'A thread is recorded when an agent calls a model.',
  });
}
