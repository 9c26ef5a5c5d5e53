import { z } from 'zod';
import { Json } from '../../base/json.ts';
import { SenderKind } from '../agents/reports.ts';
import { Recording } from '../loom/recording.ts';
import { defaultPatience, Patience } from './settlement.ts';
import type { Verdict } from './verdict.ts';

export const scenarioVersion = 2;

export const ScenarioMessage = z
  .strictObject({
    from: z.string().min(1),
    /** Since the scenario began. */
    at_ms: z.number().min(0).default(0),
    payload: Json.optional(),
    /** The exact wire line, where a payload would lose something: `10.0`, a huge integer, or text with no envelope. */
    line: z
      .string()
      .regex(/^[^\n]*$/, 'A line has no line break')
      .optional(),
    /** In place of a message: here the agent was started or stopped. */
    process: z.enum(['start', 'stop']).optional(),
    /** The paths in an agent's answer that were seen to differ between runs. The empty path is all of it. */
    varies: z.array(z.string()).optional(),
    /** What the relay did to an agent's message, and does again in a replay. */
    relay: z
      .strictObject({ drop: z.boolean(), deliver: z.string(), copies: z.int().min(1).max(100) })
      .partial()
      .optional(),
  })
  .refine(
    ({ payload, line, process }) =>
      [payload, line, process].filter((body) => body !== undefined).length === 1,
    'Give either "payload" or "line"',
  );
export type ScenarioMessage = z.infer<typeof ScenarioMessage>;

/** A stretch of traffic. The messages of `agents` are expected of them; all others are played to them. */
export const Scenario = z.strictObject({
  /** In the order that they start. */
  agents: z.array(z.string().min(1)).min(1),
  /** Each sender's `remote_addr` in the recording. */
  addresses: z.record(z.string(), z.string()).default({}),
  /** Fields that are never compared, by name or by the end of their path. */
  ignore: z.array(z.string()).default([]),
  /** Filters, as in the log. Answers that match one are not compared. */
  skip: z.array(z.string()).default([]),
  /** Whether each agent must give its answers in the recorded order. */
  ordered: z.boolean().default(true),
  /** Messages that an agent keeps sending by itself. Each must come at least once, however often. */
  background: z
    .array(
      z.strictObject({ from: z.string(), sender: SenderKind, payload: Json, varies: z.array(z.string()) }),
    )
    .default([]),
  /** How long a replay waits for a sender that cannot report that it is done, when the default will not do. */
  patience_ms: Patience.shape.patienceMs.optional(),
  /** Lines of the recorded requests to the model that were seen to differ between runs. */
  varying_request_lines: z.array(z.string()).default([]),
  messages: z.array(ScenarioMessage).min(1),
  /** Answers the agents' model calls. A scenario of version 1 has none, and calls the model. */
  recording: Recording.optional(),
});
export type Scenario = z.infer<typeof Scenario>;

const ScenarioName = z
  .string()
  .trim()
  .regex(/^[\p{L}\p{N}_][\p{L}\p{N}_ .-]{0,79}$/u, 'Use up to 80 letters, digits, spaces, dots, - and _');

export const ScenarioSource = z.object({
  /** Message ids, both inclusive. By default, up to the newest from when the agents that heard it connected. */
  first: z.int().optional(),
  last: z.int().optional(),
  /** The agents to test. By default, those that were connected. */
  agents: z.array(z.string()).optional(),
});
export type ScenarioSource = z.infer<typeof ScenarioSource>;

export interface ScenarioPreview {
  first?: number;
  last?: number;
  /** Every agent that could be tested. */
  candidates: string[];
  /** Those that had already acted when the stretch begins, so that fresh ones may answer differently. */
  midway: string[];
  inputs: number;
  answers: number;
}

export const ScenarioRequest = ScenarioSource.extend({
  name: ScenarioName,
  ignore: z.array(z.string()).default([]),
  replace: z.boolean().optional(),
  patience: Patience.default(defaultPatience),
});
export type ScenarioRequest = z.infer<typeof ScenarioRequest>;

export interface SavedScenario {
  file: string;
  /** Of the replay that checked it. */
  check: Verdict;
}
