// The dialects in which programs talk to models. Everything here is pure: the callers own the sockets.

import { anthropic } from './dialects/anthropic.ts';
import { chatCompletions } from './dialects/chat-completions.ts';
import { gemini } from './dialects/gemini.ts';
import { responses } from './dialects/responses.ts';
import type { Dialect, DialectName } from './types.ts';

export { emptyReply, messageOf } from './dialects/common.ts';
export { objectIn } from './fields.ts';
export { readError, readReply, replyReader } from './reply.ts';
export { CHARS_PER_TOKEN, estimateUsage } from './tokens.ts';
export type * from './types.ts';

export const dialects: Record<DialectName, Dialect> = {
  'chat-completions': chatCompletions,
  responses,
  anthropic,
  gemini,
};

const endpoints: [RegExp, Dialect][] = [
  [/\/chat\/completions$/, chatCompletions],
  [/\/responses$/, responses],
  // OpenAI's Assistants API has `/threads/ID/messages`, which asks no model.
  [/(?<!\/threads\/[^/]+)\/messages$/, anthropic],
  [/:(generateContent|streamGenerateContent)$/, gemini],
];

/** The dialect of a POST to `path`; undefined when that asks no model for a reply. */
export function dialectAt(path: string): Dialect | undefined {
  const bare = path.replace(/\/?(\?.*)?$/, '');
  return endpoints.find(([pattern]) => pattern.test(bare))?.[1];
}
