import { errorInfo } from '../../base/errors.ts';
import type { ConnectionTest, Provider } from '../../model/llm/providers.ts';
import type { Message } from '../../model/loom/context.ts';
import { redacted } from '../secrets.ts';
import { clip } from '../text.ts';
import { providerError } from './failures.ts';
import type { Llm } from './llm.ts';
import { providerLlm } from './provider.ts';

const DEADLINE_MS = 120_000;

/** Enough for a reasoning model to think before so simple a call. */
const MAX_TOKENS = 4096;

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
  const ask = (messages: Message[], toolChoice: 'required' | 'auto') =>
    llm.query({ messages, tools: [tool], toolChoice, identity: { maxTokens: MAX_TOKENS } }, { signal });
  const question: Message = {
    role: 'user',
    text: 'Call ping with the word "hello". After its result, say ok.',
  };
  const { text, calls, sealed } = await ask([question], 'required');
  if (!calls.some(({ gate }) => gate === tool.name)) {
    const message = `${llm.model} answers, but did not call the tool that it was asked to call.`;
    const hint =
      'Casts need a model that can call tools. For a local server, check that its chat template has them.';
    throw providerError('no_tool_call', message, 'after_user_action', hint);
  }
  const results = calls.map(
    ({ id }): Message => ({ role: 'tool', callId: id, text: 'pong', isError: false }),
  );
  const closing = await ask([question, { role: 'assistant', text, calls, sealed }, ...results], 'auto');
  return clip(closing.text ?? '', 120).trim();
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
