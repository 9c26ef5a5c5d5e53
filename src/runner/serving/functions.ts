import type { Question } from './conversations.ts';
import { frameworkAdapter, type ImportPackage, readAiSdkStream } from './frameworks.ts';

/** The source of a function such as `(question, { history } = {}) => …`. */
const SECOND_IS_PATTERN = /^[^(=]*\((?:[^(){},]+|\s*\{[^{}]*\}[^(){},]*),\s*\{/;

/** Serves a function that returns its answer, yields it in pieces, or makes the agent that is to answer. */
export async function askFunction(
  // biome-ignore lint/complexity/noBannedTypes: nothing is known of the project's function.
  served: Function,
  question: Question,
  importPackage: ImportPackage,
): Promise<unknown> {
  const { payload, text, conversation, signal } = question;
  const asked = { role: 'user', content: text };
  const history = structuredClone(conversation.history);
  const details = { history, messages: [...history, { ...asked }], conversationId: conversation.id, signal };
  // A second parameter with a default is not counted in `length`, and is for something else unless it is taken apart.
  const takesDetails = served.length !== 1 || SECOND_IS_PATTERN.test(String(served));
  const result = await (takesDetails ? served(payload, details) : served(payload));
  const made = frameworkAdapter(result, importPackage);
  if (made) return made(question);

  const answer = await answerIn(result, question);
  signal.throwIfAborted();
  const content = typeof answer === 'string' ? answer : JSON.stringify(answer ?? null);
  conversation.add([asked, { role: 'assistant', content }]);
  return answer;
}

async function answerIn(result: unknown, question: Question): Promise<unknown> {
  if (typeof result !== 'object' || result === null) return result;
  // The results of the AI SDK's `streamText` and `generateText`.
  if ('textStream' in result) return readAiSdkStream(result, question);
  if ('steps' in result && 'totalUsage' in result && 'text' in result) return result.text;
  if (!(Symbol.asyncIterator in result) && !('next' in result && Symbol.iterator in result)) return result;

  let text = '';
  let whole: unknown;
  for await (const piece of result as AsyncIterable<unknown>) {
    question.signal.throwIfAborted();
    if (typeof piece === 'string') {
      text += piece;
      question.stream(piece);
    } else whole = piece;
  }
  return whole ?? text;
}
