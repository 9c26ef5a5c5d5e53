// Writes a reply as its provider would send it, whole or as a stream of events, in each of the four dialects.

import { randomUUID } from 'node:crypto';
import { itemsOf, orNone, textIn } from '../../llm/fields.ts';
import {
  type DialectName,
  type Fields,
  type LlmChoice,
  type LlmReply,
  type LlmRequest,
  objectIn,
} from '../../llm/index.ts';

/** A response, and the events that stream it. An event that has a `type` is sent under that name. */
interface Written {
  whole: Fields;
  events: (Fields | '[DONE]')[];
}

const writers: Record<DialectName, (reply: LlmReply, request: LlmRequest) => Written> = {
  'chat-completions': chatCompletion,
  responses: response,
  anthropic: message,
  gemini: generatedContent,
};

export function writeReply(
  request: LlmRequest,
  reply: LlmReply,
  path: string,
): { type: string; body: string } {
  const { dialect = 'chat-completions', stream } = request;
  const { whole, events } = writers[dialect](reply, request);
  // Without `alt=sse`, Gemini streams one JSON list.
  const asList = stream && dialect === 'gemini' && !path.includes('alt=sse');
  if (!stream || asList) return { type: 'application/json', body: JSON.stringify(asList ? events : whole) };
  const lines = events.map((event) =>
    typeof event === 'string'
      ? `data: ${event}`
      : `${event.type ? `event: ${event.type}\n` : ''}data: ${JSON.stringify(event)}`,
  );
  return { type: 'text/event-stream', body: `${lines.join('\n\n')}\n\n` };
}

export const newId = (prefix: string) => prefix + randomUUID().replaceAll('-', '');
const nowInSeconds = () => Math.floor(Date.now() / 1000);

function chatCompletion(reply: LlmReply, request: LlmRequest): Written {
  const choices = [reply, ...reply.alternatives].map(
    ({ text, thinking, calls, images, stop, native }, index) => {
      const [own = {}] = native?.items ?? [];
      const refused = stop === 'refusal' && text !== '';
      const tool_calls = calls.map(({ id, gate: name, args, kind }, n) => ({
        ...itemsOf(own.tool_calls)[n],
        id,
        ...(kind === 'custom'
          ? { type: kind, custom: { name, input: args } }
          : { type: 'function', function: { name, arguments: args } }),
      }));
      const message = {
        role: 'assistant',
        content: refused || (!text && calls.length > 0) ? null : text,
        refusal: refused ? text : undefined,
        reasoning: own.reasoning_content ? undefined : thinking || undefined,
        images: orNone(images.map((url) => ({ type: 'image_url', image_url: { url } }))),
        ...own,
        tool_calls: orNone(tool_calls),
      };
      const ordinary = calls.length > 0 ? 'tool_calls' : 'stop';
      const finish_reason =
        stop === 'length' ? stop : stop === 'refusal' && !refused ? 'content_filter' : ordinary;
      return { index, message, finish_reason };
    },
  );
  const usage = reply.usage && {
    prompt_tokens: reply.usage.prompt,
    completion_tokens: reply.usage.completion,
    total_tokens: reply.usage.prompt + reply.usage.completion,
    prompt_tokens_details: { cached_tokens: reply.usage.cached },
  };
  const head = { id: newId('chatcmpl-'), created: nowInSeconds(), model: reply.model };
  const chunk = (fields: Fields) => ({ ...head, object: 'chat.completion.chunk', ...fields });
  const chunks = choices.flatMap(({ index, message, finish_reason }) => {
    const delta = { ...message, tool_calls: message.tool_calls?.map((call, n) => ({ index: n, ...call })) };
    return [
      chunk({ choices: [{ index, delta, finish_reason: null }] }),
      chunk({ choices: [{ index, delta: {}, finish_reason }] }),
    ];
  });
  // Code that did not ask for the counts may not expect a chunk without choices.
  const [{ include_usage: counted } = {}] = itemsOf([request.extra?.stream_options]);
  return {
    whole: { ...head, object: 'chat.completion', choices, usage },
    events: [...chunks, ...(counted && usage ? [chunk({ choices: [], usage })] : []), '[DONE]'],
  };
}

/** A reply as the items of the Responses API, each with an id. */
export function outputOf({ text, calls, stop, native }: LlmChoice): Fields[] {
  if (native) return native.items;
  const part =
    stop === 'refusal' ? { type: 'refusal', refusal: text } : { type: 'output_text', text, annotations: [] };
  const said = {
    type: 'message',
    id: newId('msg_'),
    status: 'completed',
    role: 'assistant',
    content: [part],
  };
  const made = calls.map(({ id, gate, args }) => {
    return {
      type: 'function_call',
      id: newId('fc_'),
      status: 'completed',
      call_id: id,
      name: gate,
      arguments: args,
    };
  });
  return [...(text ? [said] : []), ...made];
}

function itemEvents(item: Fields, output_index: number): Fields[] {
  const at = { item_id: item.id, output_index };
  const around = (empty: Fields, inner: Fields[]) => [
    { type: 'response.output_item.added', output_index, item: { ...item, ...empty } },
    ...inner,
    { type: 'response.output_item.done', output_index, item },
  ];
  const text = (name: string, field: string, value: unknown, place: Fields = at) => [
    { type: `response.${name}.delta`, ...place, delta: value, logprobs: [] },
    { type: `response.${name}.done`, ...place, [field]: value, logprobs: [] },
  ];
  if (item.type === 'function_call')
    return around({ arguments: '' }, text('function_call_arguments', 'arguments', item.arguments));
  if (item.type === 'custom_tool_call')
    return around({ input: '' }, text('custom_tool_call_input', 'input', item.input));
  if (item.type !== 'message' && item.type !== 'reasoning') return around({}, []);
  const [list, index, part] =
    item.type === 'message'
      ? ['content', 'content_index', 'content_part']
      : ['summary', 'summary_index', 'reasoning_summary_part'];
  const parts = itemsOf(item[list]).flatMap((each, n) => {
    const place = { ...at, [index]: n };
    const field = each.type === 'refusal' ? 'refusal' : 'text';
    return [
      { type: `response.${part}.added`, ...place, part: { ...each, [field]: '' } },
      ...text(
        item.type === 'message' ? textIn(each.type) : 'reasoning_summary_text',
        field,
        each[field],
        place,
      ),
      { type: `response.${part}.done`, ...place, part: each },
    ];
  });
  return around({ [list]: [] }, parts);
}

function response(reply: LlmReply, request: LlmRequest): Written {
  const output = outputOf(reply);
  const filtered = reply.stop === 'refusal' && !reply.text;
  const reason = reply.stop === 'length' ? 'max_output_tokens' : filtered ? 'content_filter' : undefined;
  const whole = {
    id: reply.id ?? newId('resp_'),
    object: 'response',
    created_at: nowInSeconds(),
    model: reply.model,
    status: reason ? 'incomplete' : 'completed',
    incomplete_details: reason ? { reason } : null,
    error: null,
    output,
    parallel_tool_calls: true,
    tool_choice: request.toolChoice ?? 'auto',
    tools: request.tools.map(({ native }) => native?.items[0]),
    usage: reply.usage && {
      input_tokens: reply.usage.prompt,
      output_tokens: reply.usage.completion,
      total_tokens: reply.usage.prompt + reply.usage.completion,
      input_tokens_details: { cached_tokens: reply.usage.cached },
      output_tokens_details: { reasoning_tokens: 0 },
    },
  };
  const events = [
    { type: 'response.created', response: { ...whole, status: 'in_progress', output: [], usage: undefined } },
    ...output.flatMap(itemEvents),
    { type: `response.${whole.status}`, response: whole },
  ];
  return { whole, events: events.map((event, sequence_number) => ({ ...event, sequence_number })) };
}

const stopReasons = {
  end: 'end_turn',
  length: 'max_tokens',
  refusal: 'refusal',
  paused: 'pause_turn',
  overflow: 'model_context_window_exceeded',
};

function blockEvents(block: Fields, index: number): Fields[] {
  const events = (empty: Fields, ...deltas: Fields[]) => [
    { type: 'content_block_start', index, content_block: { ...block, ...empty } },
    ...deltas.map((delta) => ({ type: 'content_block_delta', index, delta })),
    { type: 'content_block_stop', index },
  ];
  const { type, text, thinking, signature, input } = block;
  if (type === 'text') return events({ text: '' }, { type: 'text_delta', text });
  if (type === 'thinking')
    return events(
      { thinking: '', signature: '' },
      { type: 'thinking_delta', thinking },
      { type: 'signature_delta', signature },
    );
  return input
    ? events({ input: {} }, { type: 'input_json_delta', partial_json: JSON.stringify(input) })
    : events({});
}

function message({ text, calls, stop = 'end', native, model, usage }: LlmReply): Written {
  const content = native?.items ?? [
    ...(text ? [{ type: 'text', text }] : []),
    ...calls.map(({ id, gate, args }) => ({ type: 'tool_use', id, name: gate, input: objectIn(args) ?? {} })),
  ];
  const { prompt = 0, completion = 0, cached = 0, cacheWrite = 0 } = usage ?? {};
  const counts = {
    input_tokens: prompt - cached - cacheWrite,
    output_tokens: completion,
    cache_read_input_tokens: cached,
    cache_creation_input_tokens: cacheWrite,
  };
  const delta = {
    stop_reason: stop === 'end' && calls.length > 0 ? 'tool_use' : stopReasons[stop],
    stop_sequence: null,
  };
  const whole = {
    id: newId('msg_'),
    type: 'message',
    role: 'assistant',
    model,
    content,
    ...delta,
    usage: counts,
  };
  const events = [
    { type: 'message_start', message: { ...whole, content: [], stop_reason: null } },
    ...content.flatMap(blockEvents),
    { type: 'message_delta', delta, usage: counts },
    { type: 'message_stop' },
  ];
  return { whole, events };
}

const finishReasons = {
  end: 'STOP',
  length: 'MAX_TOKENS',
  refusal: 'SAFETY',
  paused: 'CONTINUATION',
  overflow: 'MAX_TOKENS',
};

function generatedContent(reply: LlmReply): Written {
  const candidates = [reply, ...reply.alternatives].map(({ text, calls, stop = 'end', native }, index) => {
    const parts = native?.items ?? [
      ...(text ? [{ text }] : []),
      ...calls.map(({ gate, args }) => ({ functionCall: { name: gate, args: objectIn(args) ?? {} } })),
    ];
    return { index, content: { role: 'model', parts }, finishReason: finishReasons[stop] };
  });
  const usageMetadata = reply.usage && {
    promptTokenCount: reply.usage.prompt,
    candidatesTokenCount: reply.usage.completion,
    totalTokenCount: reply.usage.prompt + reply.usage.completion,
    cachedContentTokenCount: reply.usage.cached || undefined,
  };
  const whole = { candidates, usageMetadata, modelVersion: reply.model, responseId: newId('') };
  return { whole, events: [whole] };
}
