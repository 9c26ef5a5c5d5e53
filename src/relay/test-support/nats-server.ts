import { onTestFinished } from 'vitest';
import { startNats } from './nats-process.ts';
import { scratchFolder } from './scratch.ts';

/** A real NATS server, killed when the test ends. */
export async function natsServer(flags?: string[]) {
  const server = await startNats(scratchFolder(), flags);
  onTestFinished(server.kill);
  return server;
}
