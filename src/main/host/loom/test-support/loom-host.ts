import { expect, onTestFinished } from 'vitest';
import type { ExportRequest } from '../../../../model/loom/transfer.ts';
import { turnsOf } from '../../../../model/loom/turns.ts';
import { agentsHost } from '../../agents/test-support/agents.ts';
import { startMockModel } from './mock-model.ts';

export async function mockModel(...script: Parameters<typeof startMockModel>) {
  const model = await startMockModel(...script);
  onTestFinished(() => model.close());
  return model;
}

/** A real host, with short ways to read its loom. */
export async function loomHost(...given: Parameters<typeof agentsHost>) {
  const host = await agentsHost(...given);
  const { loom } = host.api;
  const entries = (entityId?: string) => loom.store.list({ entityId });
  return {
    ...host,
    loom,
    entries,
    turns: async (entityId?: string) => turnsOf(await entries(entityId)),
    threads: async (filter = {}) => (await loom.find(filter)).rows.map(({ thread }) => thread),
    useModel: ({ baseUrl }: { baseUrl: string }, apiKey?: string) =>
      loom.providers.save({ name: 'mock', settings: { preset: 'custom', model: 'gpt-4o', baseUrl }, apiKey }),
    /** Waits until the entity's last entry is the end of a run. */
    async ending(entityId: string) {
      await expect.poll(async () => (await entries(entityId)).at(-1)?.kind).toBe('end');
      return (await entries(entityId)).findLast((entry) => entry.kind === 'end')?.ending;
    },
    async exported(request: Partial<ExportRequest> = {}) {
      return (await Array.fromAsync(await loom.export(request))).join('');
    },
  };
}

/** Resolves with the feed's first value for which `holds` is true. */
export async function firstOf<T>(feed: Promise<AsyncIterable<T>>, holds: (value: T) => unknown): Promise<T> {
  for await (const value of await feed) if (holds(value)) return value;
  throw new Error('The feed ended.');
}

export const parseJsonLines = (text: string) =>
  text
    .trimEnd()
    .split('\n')
    .map((line) => JSON.parse(line));
