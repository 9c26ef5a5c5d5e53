import type { Readable, Writable } from 'node:stream';
import type { AcpCantrip } from './acp-agent.ts';

export interface AcpOptions {
  /** Standard input and output by default. */
  input?: Readable;
  output?: Writable;
}

/** Speaks the Agent Client Protocol to an editor: a session is an entity. Settles when the editor hangs up. */
export async function serveAcp(cantrip: AcpCantrip, options: AcpOptions = {}): Promise<void> {
  const { input = process.stdin, output = process.stdout } = options;
  const { runAgent } = await import('./acp-agent.ts');
  return runAgent(cantrip, input, output);
}
