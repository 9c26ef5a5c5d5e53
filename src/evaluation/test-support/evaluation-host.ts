import { randomUUID } from 'node:crypto';
import { expect } from 'vitest';
import { loomHost, mockModel } from '../../main/host/loom/test-support/loom-host.ts';
import { resultOf } from '../../model/evaluation/progress.ts';
import { openConfig } from '../../workspace/config.ts';
import { readScenario } from '../scenario/file.ts';
import { replayScenario } from '../scenario/replay.ts';

/** Short, since every wait costs it in full. An answer that is known to be due is waited for longer. */
export const patience = { patienceMs: 700, timeoutMs: 30_000 };

/** A scripted model that never answers twice alike. */
export const changefulModel = () =>
  mockModel((_, response) => {
    const message = { role: 'assistant', content: `Reply ${randomUUID()}` };
    response.writeHead(200, { 'content-type': 'application/json' });
    response.end(
      JSON.stringify({
        id: randomUUID(),
        model: 'gpt-4o',
        choices: [{ index: 0, message, finish_reason: 'stop' }],
      }),
    );
    return undefined;
  });

/** A real host, with short ways to talk to its agents and to save and replay what they said. */
export async function evaluationHost(...given: Parameters<typeof loomHost>) {
  const host = await loomHost(...given);
  const { api, workspace } = host;
  const send = (payload: unknown) => api.messages.send({ text: JSON.stringify(payload) });
  const heard = (filter: string, count = 1) =>
    expect.poll(async () => (await api.messages.page({ filter, limit: 1000 })).messages).toHaveLength(count);
  return {
    ...host,
    send,
    heard,
    async save(request = {}) {
      const { file, check } = await resultOf(
        api.debugger.scenario.save({ name: 'saved', replace: true, patience, ...request }),
      );
      return { file, check, scenario: readScenario(file) };
    },
    replay: (scenario, options = {}) =>
      replayScenario(scenario, { config: openConfig(workspace), patience, ...options }),
  };
}
