import type { Command } from 'commander';
import { ConclaveError, describeError } from '../../base/errors.ts';
import { parseExact } from '../../base/exact-json.ts';
import { formatDate } from '../../base/format.ts';
import { type Exchange, showPayload } from '../../model/chat.ts';
import { withAnyHost } from '../command.ts';
import { type JsonOption, print, table } from '../output.ts';

/** An exchange as `--json` prints it, with its payloads as values. */
export function exportedExchange({
  request,
  conversation,
  agent,
  at,
  status,
  question,
  answer,
  error,
}: Exchange) {
  const payloads = { question: parseExact(question), answer: answer && parseExact(answer) };
  return { request, conversation, agent, at, status, ...payloads, error };
}

export async function list(
  options: JsonOption & { agent?: string; limit?: number },
  command: Command,
): Promise<void> {
  const found = await withAnyHost(command, ({ chat }) => chat.conversations(options));
  print(options, found, () =>
    found.length === 0
      ? 'No conversations yet. `conclave ask AGENT TEXT` begins one.'
      : table([
          ['ID', 'AGENT', 'UPDATED', 'ASKS', 'FIRST QUESTION'],
          ...found.map((each) => [
            each.id,
            each.agent,
            formatDate(each.updatedAt),
            `${each.exchanges}`,
            each.title,
          ]),
        ]),
  );
}

export async function show(conversation: string, options: JsonOption, command: Command): Promise<void> {
  const exchanges = await withAnyHost(command, async ({ chat }) => {
    for await (const all of await chat.watchExchanges({ conversation, limit: Number.MAX_SAFE_INTEGER }))
      return all;
  });
  if (!exchanges?.length) {
    throw new ConclaveError('unknown_conversation', `There is no conversation "${conversation}".`, {
      hint: '`conclave conversations` lists them.',
    });
  }
  print(options, exchanges.map(exportedExchange), () => exchanges.map(describeExchange).join('\n\n'));
}

export async function remove(conversation: string, options: JsonOption, command: Command): Promise<void> {
  await withAnyHost(command, ({ chat }) => chat.remove({ conversation }));
  print(options, { removed: conversation }, () => `Removed ${conversation}.`);
}

function describeExchange({ request, agent, question, answer, error, status }: Exchange): string {
  const outcome =
    answer === undefined ? `(${error ? describeError(error) : status})` : showPayload(answer).text;
  return `You: ${showPayload(question).text}\n${agent}: ${outcome}\n(request ${request})`;
}
