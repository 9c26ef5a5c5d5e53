import OpenAI from 'openai';
import { version } from '../../base/node/version.ts';
import type { Message, Query } from '../../model/loom/context.ts';
import type { Call, Reply, Usage } from '../../model/loom/entries.ts';
import { cutShort, overflow, providerError } from './failures.ts';
import {
  type Answer,
  type Endpoint,
  type Exchange,
  objectOf,
  type Send,
  sealerFor,
  withoutEnvironment,
} from './wire.ts';

/** What must go back with a turn: OpenRouter's reasoning, and Gemini's signatures by the position of the call. */
interface Native {
  reasoning_details?: unknown[];
  extra_content?: unknown[];
}

/** A delta as compatible servers really send it, which is looser than the SDK's type. */
interface Delta {
  content?: string | null;
  refusal?: string | null;
  reasoning?: string | null;
  reasoning_content?: string | null;
  reasoning_details?: unknown[] | null;
  tool_calls?: CallDelta[] | null;
}

interface CallDelta {
  index?: number;
  id?: string | null;
  function?: { name?: string | null; arguments?: string | object | null };
  custom?: { name?: string; input?: string };
  extra_content?: unknown;
}

type Building = Call & { index: number | undefined; extra: unknown };

export function connectOpenAi(endpoint: Endpoint): Send {
  const { baseUrl, apiKey, model, preset } = endpoint;
  const sealer = sealerFor<Native>(endpoint);
  const client = withoutEnvironment(
    'OPENAI_',
    () =>
      new OpenAI({
        baseURL: baseUrl,
        // The SDK insists on a key, so one is given and its header then removed.
        apiKey: apiKey ?? 'none',
        // By the user agent, the app's recording proxy knows that the loom has this call already.
        defaultHeaders: { 'User-Agent': `conclave/${version}`, ...(!apiKey && { Authorization: null }) },
        maxRetries: 0,
        logLevel: 'off',
      }),
  );

  function messageOf(message: Message) {
    if (message.role === 'tool') return { role: 'tool', tool_call_id: message.callId, content: message.text };
    if (message.role !== 'assistant') return { role: message.role, content: message.text };
    const native = sealer.open(message.sealed);
    const calls = message.calls.map(({ id, gate, args }, index) => ({
      id,
      type: 'function',
      function: { name: gate, arguments: objectOf(args) ? args : '{}' },
      extra_content: native?.extra_content?.[index] ?? undefined,
    }));
    return {
      role: 'assistant',
      content: message.text ?? (calls.length > 0 ? null : ''),
      tool_calls: calls.length > 0 ? calls : undefined,
      reasoning_details: native?.reasoning_details,
    };
  }

  function requestOf({ messages, tools, toolChoice, identity }: Query) {
    // Many chat templates take a single system message.
    const system = messages.flatMap(({ role, text }) => (role === 'system' ? [text] : [])).join('\n\n');
    const rest = messages.filter(({ role }) => role !== 'system');
    return {
      model,
      messages: [...(system ? [{ role: 'system', content: system }] : []), ...rest.map(messageOf)],
      ...(tools.length > 0 && {
        tools: tools.map((tool) => ({ type: 'function', function: tool })),
        tool_choice: toolChoice,
      }),
      temperature: identity.temperature,
      top_p: identity.topP,
      stop: identity.stop,
      [preset.maxTokensField]: identity.maxTokens,
      stream_options: { include_usage: true },
      ...identity.extra,
      stream: true,
    } as OpenAI.ChatCompletionCreateParamsStreaming;
  }

  return async (query, exchange) => {
    const request = client.chat.completions.create(requestOf(query), { signal: exchange.signal });
    const { data: stream, response } = await request.withResponse();
    const { native, ...answer } = await readStream(chunksOf(stream, response), exchange);
    return { ...answer, sealed: native && sealer.seal(native) };
  };
}

/** A server that cannot stream sends the whole completion as JSON, which is then the one chunk. */
async function* chunksOf(stream: AsyncIterable<OpenAI.ChatCompletionChunk>, response: Response) {
  // Some label a real stream as JSON, so the copy is read only when no event came.
  let copy = response.headers.get('content-type')?.includes('application/json') && response.clone();
  for await (const chunk of stream) {
    copy = undefined;
    yield chunk;
  }
  const whole = copy
    ? (objectOf(await copy.text()) as (Partial<OpenAI.ChatCompletion> & { error?: object }) | undefined)
    : undefined;
  if (whole?.error) throw new OpenAI.APIError(undefined, whole.error, undefined, response.headers);
  const { message, finish_reason } = whole?.choices?.[0] ?? {};
  if (!message) return;
  const delta = { ...message, tool_calls: message.tool_calls?.map((call, index) => ({ ...call, index })) };
  yield {
    ...whole,
    object: 'chat.completion.chunk',
    choices: [{ index: 0, delta, finish_reason: finish_reason ?? 'stop' }],
  } as OpenAI.ChatCompletionChunk;
}

async function readStream(
  stream: AsyncIterable<OpenAI.ChatCompletionChunk>,
  { onDelta, alive }: Exchange,
): Promise<Answer & { native?: Native }> {
  const written = { text: '', thinking: '' };
  const building: Building[] = [];
  const details: unknown[] = [];
  let usage: Usage | undefined;
  let finish: string | undefined;
  let refused = false;
  let heard = false;
  const write = (kind: keyof typeof written, text: string | null | undefined) => {
    written[kind] += text ?? '';
    if (text) onDelta(kind, text);
  };

  for await (const chunk of stream) {
    alive();
    heard = true;
    if (chunk.usage?.prompt_tokens) {
      const { prompt_tokens: prompt, completion_tokens: completion, prompt_tokens_details } = chunk.usage;
      usage = { prompt, completion: completion ?? 0, cached: prompt_tokens_details?.cached_tokens ?? 0 };
    }
    const choice = chunk.choices?.[0];
    const delta: Delta = choice?.delta ?? {};
    finish = choice?.finish_reason || finish;
    refused ||= !!delta.refusal;
    write('thinking', delta.reasoning_content ?? delta.reasoning);
    write('text', delta.content || delta.refusal);
    details.push(...(delta.reasoning_details ?? []));
    for (const piece of delta.tool_calls ?? []) onDelta('args', addToCall(building, piece));
  }

  if (!heard) throw overflow('The provider sent an empty reply, as some do when the context is too long.');
  if (!finish) throw cutShort();
  if (finish === 'error') throw providerError('provider_failed', 'The provider failed in mid-reply.', 'yes');
  const stop: Reply['stop'] =
    refused || finish === 'content_filter' ? 'refusal' : finish === 'length' ? 'length' : 'end';
  const extras = building.map(({ extra }) => extra);
  const native: Native = {
    ...(details.length > 0 && { reasoning_details: details }),
    ...(extras.some(Boolean) && { extra_content: extras }),
  };
  const calls = building.map(({ id, gate, args }) => ({ id, gate, args }));
  return { ...written, calls, usage, stop, native: Object.keys(native).length > 0 ? native : undefined };
}

/** Servers leave out the index, or give every call the same one. Returns the text added. */
function addToCall(calls: Building[], piece: CallDelta): string {
  const name = piece.function?.name ?? piece.custom?.name ?? '';
  const given = piece.function?.arguments ?? piece.custom?.input ?? '';
  const args = typeof given === 'string' ? given : JSON.stringify(given);
  let call = calls.findLast(({ index }) => piece.index === undefined || index === piece.index);
  const newId = piece.id && call?.id && piece.id !== call.id;
  const namedAgain = name && args && call?.gate && objectOf(call.args);
  if (!call || newId || namedAgain) {
    call = { id: '', gate: '', args: '', index: piece.index, extra: undefined };
    calls.push(call);
  }
  call.id ||= piece.id ?? '';
  call.gate ||= name;
  call.args += args;
  call.extra ??= piece.extra_content;
  return args;
}
