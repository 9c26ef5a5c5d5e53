import { recordedConversations } from '../../../gateway/recording/training.ts';
import { type Message, ModelContext } from '../../../model/loom/context.ts';
import type { Entry } from '../../../model/loom/entries.ts';
import type { WholeThread } from './threads.ts';

/** One conversation for each entity that spoke, in the form that OpenAI's fine-tuning and most trainers read. */
export function* trainingLines({ entries }: WholeThread) {
  const byId = new Map(entries.map((entry) => [entry.id, entry]));
  const lastReplies = new Map(
    entries.flatMap((entry) =>
      entry.kind === 'utterance' && entry.reply.stop !== 'aborted' ? [[entry.entityId, entry]] : [],
    ),
  );
  for (const last of lastReplies.values()) {
    const path: Entry[] = [];
    for (let entry: Entry | undefined = last; entry; entry = byId.get(entry.parentId ?? '')) path.push(entry);
    path.reverse();
    if (last.request !== undefined) {
      yield* recordedConversations(path);
      continue;
    }
    const answer = chatMessage({ role: 'assistant', ...last.reply });
    // Folds are left out: a trainer wants the turns themselves.
    const { messages, tools } = new ModelContext(
      path.slice(0, -1).filter(({ kind }) => kind !== 'fold'),
    ).query();
    yield {
      messages: [...messages.map(chatMessage), answer],
      tools: tools.length > 0 ? tools.map((tool) => ({ type: 'function', function: tool })) : undefined,
    };
  }
}

function chatMessage(message: Message) {
  if (message.role === 'tool') return { role: 'tool', tool_call_id: message.callId, content: message.text };
  if (message.role !== 'assistant') return { role: message.role, content: message.text };
  const calls = message.calls.map(({ id, gate, args }) => {
    return { id, type: 'function', function: { name: gate, arguments: args } };
  });
  return {
    role: 'assistant',
    content: message.text ?? null,
    tool_calls: calls.length > 0 ? calls : undefined,
  };
}
