import { expect } from 'vitest';
import { printTrail } from '../../../../model/debugger/trail.ts';
import { agentsHost } from '../../agents/test-support/agents.ts';
import { testWorkspace } from '../../test-support/test-host.ts';

/** A real host with these examples running, started in this order. */
export async function debugHost(...examples: string[]) {
  const host = await agentsHost(testWorkspace(...examples));
  const { api } = host;
  for (const name of examples) expect((await host.start(name)).status.type).toBe('connected');
  const trailOf = async (id: number) => printTrail(await api.debugger.trail({ id }));
  return {
    ...host,
    debug: api.debugger,
    send: (payload: unknown) => api.messages.send({ text: JSON.stringify(payload) }),
    /** Waits for a message's trail to match, and returns its text. */
    async trail(id: number, pattern: RegExp | string) {
      await expect.poll(() => trailOf(id)).toMatch(pattern);
      return trailOf(id);
    },
    heard: (filter: string, count = 1) =>
      expect.poll(async () => (await api.messages.page({ filter })).messages).toHaveLength(count),
    paused: () => expect.poll(async () => (await api.debugger.status()).paused[0]),
  };
}
