export type { ArrowStyle, TriggerTree } from '../model/agents/shape.ts';
export { decodeLine, isMessage, type Message } from './decode.ts';
export { encodeEnvelope } from './encode.ts';
export { type FrameSink, LineReader } from './framing.ts';
export { accepts, type FlowNode, parseNode } from './node.ts';
export { defaultArrowStyle, parseRoute, printRoute, type Route } from './route.ts';
export { parseTriggers } from './triggers.ts';
