import type { Edits, RequestEditor } from '../../../gateway/forks/edit.ts';
import type { ForkWriter } from '../../../gateway/forks/writer.ts';
import type { LlmMessage, LlmRequest } from '../../../llm/index.ts';
import type { Provider } from '../../../model/llm/providers.ts';
import type { Call, ForkChange } from '../../../model/loom/entries.ts';
import type { Forking } from '../../../model/loom/forks.ts';
import type { Deployment } from '../../deployment.ts';
import type { Destinations } from './destination.ts';
import type { ForkPoint, RecordedTurn } from './point.ts';

/** What all the forks of one request share. */
export interface ForkPlan {
  deployment: Deployment;
  forking: Forking;
  recorded: RecordedTurn;
  point: ForkPoint;
  edits: Edits;
  /** The recorded requests of the speaker whose prompt or model is changed. */
  sameSpeaker: LlmRequest[];
  editor: RequestEditor;
  /** The provider that the user chose for that speaker. */
  chosen?: Provider;
  destinations: Destinations;
  /** The messages of the first request that the shared entries do not hold. */
  news: LlmMessage[];
  /** Left out when a fork that was waiting goes on. */
  change?: ForkChange;
}

/** A command that follows a fork. */
export interface ForkListener {
  onProgress?(doing: string): void;
  /** Asks the user for a result that was not recorded. Without one, the fork waits in the loom. */
  askForResult?(call: Call, signal: AbortSignal): Promise<string | undefined>;
}

export interface Fork extends ForkPlan, ForkListener {
  writer: ForkWriter;
  signal: AbortSignal;
}
