import type { DeltaKind } from '../model/engine/runs.ts';
import {
  contentText,
  countIn,
  type Dialect,
  errorIn,
  fieldsOf,
  itemsOf,
  roleOf,
  type Said,
  textIn,
} from './dialect.ts';

const deltaKinds = new Map<unknown, DeltaKind>([
  ['response.output_text.delta', 'text'],
  ['response.reasoning_summary_text.delta', 'thinking'],
  ['response.function_call_arguments.delta', 'args'],
]);

function read(item: unknown): Said {
  const { type, role, content, call_id, name, arguments: args, output } = fieldsOf(item);
  const callId = textIn(call_id);
  if (type === 'function_call_output') return { role: 'tool', text: contentText(output), callId };
  if (type === 'function_call')
    return { role: 'assistant', text: '', calls: [{ id: callId, gate: textIn(name), args: textIn(args) }] };
  // With no role it is something else of the model's, such as its reasoning.
  return role ? { role: roleOf(role), text: contentText(content) } : { role: 'assistant', text: '' };
}

export const responses: Dialect = {
  list: 'input',
  read,

  reader: (answer, delta) => (json) => {
    const event = fieldsOf(json);
    const kind = deltaKinds.get(event.type);
    if (kind) delta(kind, textIn(event.delta));
    // A stream's last event holds the whole response.
    const response = fieldsOf(event.response ?? event);
    answer.error ??= event.type === 'error' ? textIn(event.message) : errorIn(response);
    if (response.status !== 'completed' && response.status !== 'incomplete') return;
    const output = itemsOf(response.output).map(read);
    const usage = fieldsOf(response.usage);
    answer.id = textIn(response.id);
    answer.model = textIn(response.model);
    answer.text = output.map(({ text }) => text).join('');
    answer.calls = output.flatMap(({ calls = [] }) => calls);
    answer.stop = response.status === 'completed' ? 'end' : 'length';
    if (!response.usage) return;
    const cached = countIn(fieldsOf(usage.input_tokens_details).cached_tokens);
    answer.usage = { prompt: countIn(usage.input_tokens), completion: countIn(usage.output_tokens), cached };
  },
};
