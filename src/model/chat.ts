import { z } from 'zod';
import type { ErrorInfo } from '../base/errors.ts';
import { parseExact } from '../base/exact-json.ts';
import { LONGEST_TIMEOUT_MS } from './asking/wire.ts';

/** One question of the user's, and what came of it. Payloads are JSON text, which keeps their numbers exact. */
export interface Exchange {
  /** The id of all that the question caused. */
  request: string;
  conversation: string;
  agent: string;
  at: number;
  question: string;
  status: 'running' | 'answered' | 'failed' | 'cancelled';
  /** What the agent has streamed. It is kept only where no answer came. */
  streamed: string;
  answer?: string;
  error?: ErrorInfo;
  /** The instance that answered, and the id of its run, if it is an agent of this workspace. */
  answerer?: { name: string; run?: string };
}

export interface Conversation {
  id: string;
  /** The agent that was last asked in it. */
  agent: string;
  /** The start of its first question. */
  title: string;
  exchanges: number;
  updatedAt: number;
}

export const Question = z.object({
  agent: z.string().trim().min(1).max(200),
  /** As JSON text. */
  payload: z.string(),
  /** Left out, a new conversation begins. */
  conversation: z.string().trim().min(1).max(200).optional(),
  timeoutMs: z.number().positive().max(LONGEST_TIMEOUT_MS).optional(),
});
export type Question = z.infer<typeof Question>;

/** What the user typed, as a payload's JSON text. What is not JSON is sent as text. */
export function typedPayload(typed: string): string {
  try {
    JSON.parse(typed);
    return typed;
  } catch {
    return JSON.stringify(typed);
  }
}

/** A payload as a person reads it: text as it is, and any other value as indented JSON. */
export function showPayload(json: string): { text: string; isJson: boolean } {
  const value = parseExact(json);
  return typeof value === 'string'
    ? { text: value, isJson: false }
    : { text: JSON.stringify(value, null, 2), isJson: true };
}
