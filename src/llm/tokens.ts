import type { Usage } from '../model/loom/entries.ts';
import type { LlmMessage, LlmRequest } from './types.ts';

export const CHARS_PER_TOKEN = 4;

/** Providers count an image by its pixels, never by its bytes. This is what OpenAI counts at low detail. */
const TOKENS_PER_IMAGE = 85;

/** An allowance for the role and the markers around each message. */
const CHARS_PER_MESSAGE = 16;

type Written = Partial<Pick<LlmMessage, 'text' | 'thinking' | 'calls' | 'images'>>;

function charsOf({ text = '', thinking = '', calls = [], images = [] }: Written): number {
  const inCalls = calls.reduce((sum, { gate, args }) => sum + gate.length + args.length, 0);
  return (
    CHARS_PER_MESSAGE +
    text.length +
    thinking.length +
    inCalls +
    images.length * TOKENS_PER_IMAGE * CHARS_PER_TOKEN
  );
}

/** Counts for a call whose provider gave none. Whoever shows them must say that they are estimated. */
export function estimateUsage(
  { system = '', messages, tools }: Pick<LlmRequest, 'system' | 'tools'> & { messages: readonly Written[] },
  reply: Written & { alternatives?: Written[] },
): Usage {
  const tokens = (written: readonly Written[], more = 0) =>
    Math.ceil(written.reduce((sum, each) => sum + charsOf(each), more) / CHARS_PER_TOKEN);
  const declared = JSON.stringify(
    tools.map(({ name, description, parameters }) => [name, description, parameters]),
  );
  return {
    prompt: tokens(messages, system.length + declared.length),
    completion: tokens([reply, ...(reply.alternatives ?? [])]),
    cached: 0,
  };
}
