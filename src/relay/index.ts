export type { Handling } from '../model/messages.ts';
export type { InterceptedLine, Interceptor, RelayEvent } from './events.ts';
export { type Relay, type RelayOptions, startRelay } from './relay.ts';
export { readServerConfig, type ServerConfig } from './server-config.ts';
export type { WebSocketOptions } from './websocket.ts';
