import { errorInfo } from '../../base/errors.ts';
import type { ToolChoice } from '../../model/engine/cantrip.ts';
import type { ConnectionTest, Provider } from '../../model/llm/providers.ts';
import type { Message } from '../../model/loom/context.ts';
import type { Reply } from '../../model/loom/entries.ts';
import { redact, redacted } from '../secrets.ts';
import { clip } from '../text.ts';
import { providerError } from './failures.ts';
import type { Llm, QueryOptions } from './llm.ts';
import { providerLlm } from './provider.ts';

const DEADLINE_MS = 120_000;

/** Enough for a reasoning model to think before so simple a call. */
const MAX_TOKENS = 4096;

const MAX_CHARS = 600;

const tool = {
  name: 'ping',
  description: 'Check the connection.',
  parameters: {
    type: 'object',
    properties: { word: { type: 'string', description: 'Any word' } },
    required: ['word'],
  },
};

/**
 * Has the model call a tool and take its result, as every cast does, and returns its closing words. A plain
 * question would prove less: some models answer one, and refuse any request that has tools.
 */
export async function callTestTool(llm: Llm, signal?: AbortSignal): Promise<string> {
  const question: Message = { role: 'user', text: 'Call ping with the word "hello".' };
  const { text, calls, sealed } = await ask(llm, [question], 'required', signal);
  if (!calls.some(({ gate }) => gate === tool.name)) {
    const message = `${llm.model} answers, but did not call the tool that it was asked to call.`;
    const hint =
      'Casts need a model that can call tools. For a local server, check that its chat template has them.';
    throw providerError('no_tool_call', message, 'after_user_action', hint);
  }
  const results = calls.map(
    ({ id }): Message => ({ role: 'tool', callId: id, text: 'pong', isError: false }),
  );
  const closing = await ask(
    llm,
    [question, { role: 'assistant', text, calls, sealed }, ...results],
    'auto',
    signal,
  );
  return clip(redact(closing.text ?? ''), 80).trim();
}

/** A small model may ramble for minutes, so a reply is cut off once it has `MAX_CHARS` of text. */
async function ask(
  llm: Llm,
  messages: Message[],
  toolChoice: ToolChoice,
  signal?: AbortSignal,
): Promise<Pick<Reply, 'text' | 'calls' | 'sealed'>> {
  const rambling = new AbortController();
  let text = '';
  const options: QueryOptions = {
    signal: AbortSignal.any(signal ? [signal, rambling.signal] : [rambling.signal]),
    onDelta(kind, delta) {
      if (kind === 'text') text += delta;
      if (text.length > MAX_CHARS) rambling.abort();
    },
  };
  try {
    return await llm.query(
      { messages, tools: [tool], toolChoice, identity: { maxTokens: MAX_TOKENS } },
      options,
    );
  } catch (error) {
    if (!rambling.signal.aborted) throw error;
    return { text, calls: [] };
  }
}

/** Never rejects. The provider's key is masked in the outcome, since providers quote a key that they refuse. */
export async function testConnection(provider: Provider, cancelled?: AbortSignal): Promise<ConnectionTest> {
  const deadline = AbortSignal.timeout(DEADLINE_MS);
  const start = performance.now();
  try {
    const reply = await callTestTool(
      providerLlm(provider),
      AbortSignal.any(cancelled ? [deadline, cancelled] : [deadline]),
    );
    return redacted({ ok: true, ms: Math.round(performance.now() - start), reply });
  } catch (error) {
    const late = {
      code: 'timeout',
      message: 'The provider had not finished in two minutes.',
      hint: 'Check its address.',
    };
    return { ok: false, error: deadline.aborted ? late : redacted(errorInfo(error)) };
  }
}
