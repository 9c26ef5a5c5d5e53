export type { Action, ArrowStyle, TriggerTree } from '../model/shape.ts';
export { decodeContent, decodeLine, isMessage, type Message } from './decode.ts';
export { encodeEnvelope, stringifyPayload } from './encode.ts';
export {
  type Activation,
  activate,
  comparePriorities,
  type Proposals,
  propose,
  proposedBy,
  readStates,
  type States,
} from './flow.ts';
export { type FrameSink, LineReader, relayedBytes, relayLine } from './framing.ts';
export { accepts, type FlowNode, parseNode } from './node.ts';
export {
  checkArrowStyle,
  defaultArrowStyle,
  parseRoute,
  printRoute,
  type Route,
  routeAccepts,
} from './route.ts';
export { isWithin, listTriggers, parseTriggers, type Trigger, toTriggerTree } from './triggers.ts';
