import '../base/node/require-node.ts';

export type { RelayEvent } from './events.ts';
export { type Relay, type RelayOptions, startRelay } from './relay.ts';
