export type { Handling, InterceptedLine, Interceptor, RelayEvent } from './events.ts';
export { type Relay, type RelayOptions, startRelay } from './relay.ts';
export type { WebSocketOptions } from './websocket.ts';
