import type { MessagePort } from 'node:worker_threads';
import type { Json } from '../../../base/json.ts';

export interface SandboxSetup {
  memoryMb: number;
  /** As JSON text, like everything that crosses into QuickJS. */
  context: string | undefined;
  /** The worker sleeps on this while a gate runs, and then finds the answer on `answers`. */
  wake: Int32Array;
  answers: MessagePort;
}

export interface Job {
  code: string;
  /** Where `Date` starts and what seeds `Math.random`, so that a replay sees the same. */
  clock: number;
  /** The gates to define as functions. */
  gates: string[];
}

export interface GateRequest {
  name: string;
  args: Json[];
}

export type GateAnswer = { value: Json } | { error: string; code: string };

export interface Evaluation {
  /** What it printed. */
  logs: string;
  /** The start of its last value or of what it threw, and how long the whole was. */
  preview?: string;
  length?: number;
  failed?: boolean;
  /** Why the sandbox is no longer fit for use, if it isn't. */
  broken?: string;
}

export type FromWorker =
  | { type: 'ready' }
  | { type: 'gate'; request: string }
  | { type: 'log'; text: string }
  | { type: 'result'; result: Omit<Evaluation, 'logs'> };

export const MAX_LOG_CHARS = 8000;
export const MAX_PREVIEW_CHARS = 2000;
