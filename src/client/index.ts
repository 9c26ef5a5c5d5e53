import '../base/node/require-node.ts';

export { ConclaveError } from '../base/errors.ts';
export type { Action, ArrowStyle } from '../model/agents/shape.ts';
export type { AskOptions } from '../model/asking/asker.ts';
export type { Message } from '../protocol/decode.ts';
export type { Proposals } from '../protocol/flow.ts';
export type { RunOptions } from './config.ts';
export { createAgent } from './define/agent.ts';
export { type FlowEvent, move, stay, test } from './define/events.ts';
export type {
  Agent,
  AgentOptions,
  AnswerContext,
  Context,
  FlowOptions,
  Incoming,
  Priority,
  Schema,
} from './define/types.ts';
export type { Logger } from './log.ts';
