export { ConclaveError } from '../model/errors.ts';
export type { Action, ArrowStyle } from '../model/shape.ts';
export type { Message } from '../protocol/decode.ts';
export type { Proposals } from '../protocol/flow.ts';
export { createAgent } from './agent.ts';
export { type FlowEvent, move, stay, test } from './events.ts';
export type { Logger } from './log.ts';
export type { RunOptions } from './strand.ts';
export type { Agent, AgentOptions, Context, FlowOptions, Incoming, Priority, Schema } from './types.ts';
