import { z } from 'zod';
import { Json } from '../../base/json.ts';

export const scenarioVersion = 1;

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
    /** What the relay did to an agent's message, and does again in a replay. */
    relay: z
      .strictObject({ drop: z.boolean(), deliver: z.string(), copies: z.int().min(1).max(100) })
      .partial()
      .optional(),
  })
  .refine(
    ({ payload, line }) => (payload === undefined) !== (line === undefined),
    'Give either "payload" or "line"',
  );
export type ScenarioMessage = z.infer<typeof ScenarioMessage>;

/** A stretch of traffic. The messages of `agents` are expected of them; all others are played to them. */
export const Scenario = z.strictObject({
  /** In the order that they start. */
  agents: z.array(z.string().min(1)).min(1),
  /** Each sender's `remote_addr` in the recording. */
  addresses: z.record(z.string(), z.string()).default({}),
  /** Fields whose values differ from run to run, by name or by the end of their path. */
  ignore: z.array(z.string()).default([]),
  /** Filters, as in the log. Answers that match one are not compared. */
  skip: z.array(z.string()).default([]),
  /** Whether each agent must give its answers in the recorded order. */
  ordered: z.boolean().default(true),
  messages: z.array(ScenarioMessage).min(1),
});
export type Scenario = z.infer<typeof Scenario>;

export const ScenarioName = z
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
  ignore: string[];
}
