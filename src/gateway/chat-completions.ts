import type { Call } from '../model/loom/entries.ts';
import { contentText, countIn, type Dialect, fieldsOf, itemsOf, roleOf, textIn } from './dialect.ts';

function callOf(item: Record<string, unknown>): Call {
  const { name, arguments: args, input } = fieldsOf(item.function ?? item.custom);
  return { id: textIn(item.id), gate: textIn(name), args: textIn(args ?? input) };
}

export const chatCompletions: Dialect = {
  list: 'messages',

  read(item) {
    const { role, content, tool_calls: calls, tool_call_id: callId } = fieldsOf(item);
    return {
      role: roleOf(role),
      text: contentText(content),
      calls: itemsOf(calls).map(callOf),
      callId: textIn(callId),
    };
  },

  reader(answer, delta) {
    const byIndex = new Map<unknown, Call>();
    return (json) => {
      const { id, model, choices, usage } = fieldsOf(json);
      answer.id ||= textIn(id);
      answer.model ||= textIn(model);
      if (usage) {
        const { prompt_tokens, completion_tokens, prompt_tokens_details } = fieldsOf(usage);
        const cached = countIn(fieldsOf(prompt_tokens_details).cached_tokens);
        answer.usage = { prompt: countIn(prompt_tokens), completion: countIn(completion_tokens), cached };
      }
      const choice = itemsOf(choices).find(({ index }) => !index);
      if (!choice) return;
      const message = fieldsOf(choice.delta ?? choice.message);
      delta('text', contentText(message.content) + textIn(message.refusal));
      delta('thinking', textIn(message.reasoning_content ?? message.reasoning));
      for (const item of itemsOf(message.tool_calls)) {
        const part = callOf(item);
        const open = choice.delta ? byIndex.get(item.index) : undefined;
        // Some servers give every call the same index, so a new id is a new call.
        if (open && (!part.id || part.id === open.id)) open.args += part.args;
        else {
          byIndex.set(item.index, part);
          answer.calls.push(part);
        }
        delta('args', part.args);
      }
      if (choice.finish_reason === 'length') answer.stop = 'length';
      else if (choice.finish_reason === 'content_filter') answer.stop = 'refusal';
      else if (choice.finish_reason || choice.message) answer.stop = 'end';
    };
  },
};
