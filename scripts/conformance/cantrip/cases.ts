import { z } from 'zod';

// Every object is strict, so a key that the runner would not act on fails its case.
const object = <Shape extends z.ZodRawShape>(shape: Shape) => z.strictObject(shape).partial();
const [text, number, flag, anything] = [z.string(), z.number(), z.boolean(), z.unknown()];
const fields = z.record(text, anything);

const CaseUsage = object({ prompt_tokens: number, completion_tokens: number, total_tokens: number });
export type CaseUsage = z.infer<typeof CaseUsage>;

const Response = object({
  content: text.nullable(),
  tool_calls: z.array(z.strictObject({ gate: text, args: fields, id: text.optional() })).nullable(),
  code: text,
  error: z.strictObject({ status: number, message: text }),
  tool_result: z.strictObject({ tool_call_id: text, content: text }),
  usage: CaseUsage,
});

const Model = object({
  responses: z.array(Response),
  raw_response: z.looseObject({ choices: z.array(z.looseObject({ message: fields })) }),
  name: text,
  usage: CaseUsage,
  // These describe how other runners fake a model. Ours always records, and keeps no state.
  type: text,
  provider: text,
  record_inputs: flag,
  stateless: flag,
  retry_behavior: flag,
});
export type Model = z.infer<typeof Model>;

const Gate = object({
  parameters: fields,
  behavior: z.enum(['throw', 'delay']),
  error: text,
  delay_ms: number,
  result: text,
  ephemeral: flag,
  stateful: flag,
  dependencies: z.strictObject({ root: text }),
}).extend({ name: text });
export type GateSetup = z.infer<typeof Gate>;

const Setup = object({
  llm: Model.nullable(),
  child_llm: Model,
  child_llm_l1: Model,
  child_llm_l2: Model,
  fork_llm: Model,
  llm_terminated: Model,
  llm_truncated: Model,
  circle: object({
    gates: z.array(z.union([text, Gate])),
    wards: z.array(fields),
    type: text,
    medium: text,
    circle_type: text,
  }),
  identity: fields,
  folding: object({ trigger_after_turns: number }),
  retry: object({ max_retries: number, retryable_status_codes: z.array(z.literal(429)) }),
  filesystem: z.record(text, text),
});
export type Setup = z.infer<typeof Setup>;

const CaseAction = object({
  construct_cantrip: flag,
  cast: object({ intent: text.nullable(), llm: z.enum(['llm_terminated', 'llm_truncated']) }),
  acp_exchange: z.array(z.strictObject({ id: text, method: text, params: fields })),
  // biome-ignore lint/suspicious/noThenProperty: the file's own name for it
  then: object({
    mutate_identity: object({ system_prompt: text }),
    delete_turn: number,
    annotate_reward: z.strictObject({ turn: number, reward: number }),
    fork: z.strictObject({ from_turn: number, llm: z.literal('fork_llm'), intent: text }),
    extract_thread: number,
    export_loom: z.strictObject({ format: z.literal('jsonl'), redaction: z.literal('default') }),
  }),
});
export type CaseAction = z.infer<typeof CaseAction>;

export const Case = z.strictObject({
  rule: text,
  name: text,
  description: text.optional(),
  setup: Setup,
  action: z.union([CaseAction, z.array(CaseAction)]),
  expect: fields,
});
export type Case = z.infer<typeof Case>;
