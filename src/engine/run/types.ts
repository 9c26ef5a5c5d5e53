import type { z } from 'zod';
import type { ErrorInfo } from '../../base/errors.ts';
import type { ImageSource } from '../../base/images.ts';
import type { Json } from '../../base/json.ts';
import type { ApprovalRequest, RunEvent } from '../../model/engine/runs.ts';
import type { Usage } from '../../model/loom/entries.ts';
import type { Turn } from '../../model/loom/turns.ts';
import type { Outcome } from './batches.ts';

export type Approve = (request: ApprovalRequest, signal: AbortSignal) => boolean | Promise<boolean>;

export interface SendOptions<T = Json> {
  /** The schema that the answer must fit. Only `done` can then end the run. */
  output?: z.ZodType<T>;
  /** Images for the model to see with the intent: a file's bytes, a `data:` URL or an address. */
  images?: readonly ImageSource[];
  /** Cancels the run. */
  signal?: AbortSignal;
  /** Asks the user about this run's calls and its children's, in place of the cantrip's way. */
  approve?: Approve;
}

export type Result<T = Json> = {
  entityId: string;
  /** The run's last entry in the loom; null if the loom could not be written at all. */
  leafId: string | null;
  turns: number;
  /** Children's included. */
  usage: Usage;
  /** US dollars, children's included; undefined when a price is unknown. */
  cost: number | undefined;
  /** Every event but deltas and rates. */
  events: RunEvent[];
} & (
  | { status: 'completed'; value: T; json: string }
  | { status: 'truncated'; ward: string; summary: string }
  | { status: 'cancelled' }
  | { status: 'failed'; error: ErrorInfo }
);

/** One intent being pursued. Iterate over it for its events, its children's among them. */
export interface Run<T = Json> extends AsyncIterable<RunEvent> {
  readonly entityId: string;
  /** Never rejects, and settles once the ending is durable. */
  readonly result: Promise<Result<T>>;
  /** The answer. Rejects with a `ConclaveError` when the run ends in any other way. */
  answer(): Promise<T>;
  /** The turns from the root to the run's last, once it has ended. */
  thread(): Promise<Turn[]>;
  /** Answers a `gate.batch` event, with exactly one outcome for each of its calls. */
  submit(batchId: string, outcomes: readonly Outcome[]): void;
  /** Stops the model, the gates and the children. A run that has ended keeps its result. */
  cancel(): Promise<Result<T>>;
}

export interface Entity {
  readonly id: string;
  /** Of all its own turns. */
  readonly usage: Usage;
  /** Starts a run, with all that earlier ones saw and did. One runs at a time. */
  send<T = Json>(intent: string, options?: SendOptions<T>): Run<T>;
  /** Starts a run with no new intent, as after a fork, a resume or a ward. */
  proceed<T = Json>(options?: SendOptions<T>): Run<T>;
  /** Writes its thread to `<root>/<id>/state.json`, and returns that path. */
  save(root: string): Promise<string>;
  /** Cancels any run and frees the sandbox. The thread stays in the loom. */
  close(): Promise<void>;
}
