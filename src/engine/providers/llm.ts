import type { DeltaKind } from '../../model/engine/runs.ts';
import type { Price } from '../../model/llm/providers.ts';
import type { Query } from '../../model/loom/context.ts';
import type { Reply } from '../../model/loom/entries.ts';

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

/** A language model of the AI SDK, such as `bedrock('…')` or `vertex('…')`. */
export interface AiSdkModel {
  readonly specificationVersion: string;
  readonly provider: string;
  readonly modelId: string;
  doStream(options: never): PromiseLike<unknown>;
}

/** A function is called at each intent, so that the model can follow the user's settings. */
export type LlmSource = Llm | AiSdkModel | (() => Promise<Llm | AiSdkModel>);
