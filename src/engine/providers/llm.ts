import type { DeltaKind } from '../../model/engine/runs.ts';
import type { Price } from '../../model/llm/providers.ts';
import { charsIn, type Query } from '../../model/loom/context.ts';
import type { Reply, Tool, Usage } from '../../model/loom/entries.ts';

export interface QueryOptions {
  signal?: AbortSignal;
  onDelta?(kind: DeltaKind, text: string): void;
}

/** A model. It keeps nothing between queries. */
export interface Llm {
  readonly provider: string;
  readonly model: string;
  /** Its context window, in tokens. */
  readonly window: number;
  readonly price?: Price;
  /** Makes one attempt. The engine tries again after an error whose `retry` is `yes`. */
  query(query: Query, options?: QueryOptions): Promise<Reply>;
}

/** A function is called at each intent, so that the model can follow the user's settings. */
export type LlmSource = Llm | (() => Promise<Llm>);

export const CHARS_PER_TOKEN = 4;

const toolChars = new WeakMap<Tool[], number>();

/** `chars` is what `charsIn` gives for the messages. */
export function estimateTokens(tools: Tool[], chars: number): number {
  const forTools = toolChars.get(tools) ?? JSON.stringify(tools).length;
  toolChars.set(tools, forTools);
  return Math.ceil((forTools + chars) / CHARS_PER_TOKEN);
}

export function estimateUsage(query: Query, { text, calls }: Pick<Reply, 'text' | 'calls'>): Usage {
  const completion = Math.ceil(charsIn([{ role: 'assistant', text, calls }]) / CHARS_PER_TOKEN);
  return { prompt: estimateTokens(query.tools, charsIn(query.messages)), completion, cached: 0 };
}
