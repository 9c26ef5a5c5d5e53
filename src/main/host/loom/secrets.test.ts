import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { createMasker } from '../../../base/mask.ts';
import { maskStrings } from '../../../store/loom/protect.ts';
import { firstOf, loomHost, mockModel } from './test-support/loom-host.ts';

const CANARY = 'canary-0123456789abcdef';

test('a secret is in no view, file, export or trace, yet a fork of its thread still sees it', async () => {
  const { loom, api, workspace, ending, turns, entries, exported, useModel } = await loomHost();
  const model = await mockModel(({ messages }) => {
    const { role, content } = messages.at(-1);
    if (content === 'Hang') return { text: `It is ${CANARY} and ${CANARY.slice(0, 12)}`, hang: true };
    return role === 'tool'
      ? { refuse: [400, `Bad ${CANARY}`] }
      : { text: CANARY, calls: [['echo', { text: CANARY }]] };
  });
  await useModel(model);
  await api.agents.secrets.set({ name: 'CANARY', value: CANARY });
  const id = await loom.cast({
    spec: { gates: ['echo'], wards: { maxTurns: 3 } },
    intent: `Repeat ${CANARY}`,
  });
  expect((await ending(id)).status).toBe('failed');

  const [turn] = await turns(id);
  await loom.fork({ from: turn.id, intent: 'Hang' });
  await firstOf(loom.watchThread({ id }), ({ drafts }) => drafts[0]?.text === 'It is [secret] and ');
  expect(model.requests.at(-1).body.messages[0].content).toBe(`Repeat ${CANARY}`);
  await loom.cancel({});

  const collector = await mockModel((_, response) => void response.end('{}'));
  await loom.sendTraces({ url: new URL(collector.baseUrl).origin });
  const shown = [await entries(), await loom.find({}), await loom.sent({ id: turn.id })].map((value) =>
    JSON.stringify(value),
  );
  for (const text of [
    ...shown,
    await exported(),
    await exported({ format: 'chat' }),
    collector.requests[0].raw,
  ]) {
    expect(text).toContain('Repeat [secret]');
    expect(text).not.toContain(CANARY);
  }
  const files = readdirSync(workspace.data, { recursive: true, withFileTypes: true }).filter((entry) =>
    entry.isFile(),
  );
  expect(files.map(({ name }) => name)).toContain('conclave.db-wal');
  expect(files.filter((file) => readFileSync(join(file.parentPath, file.name)).includes(CANARY))).toEqual([]);
});

test('masking reaches keys, leaves numbers alone, and copies nothing that has no secret', () => {
  const masker = createMasker(['123456']);
  const clean = { at: 1712345678, list: ['a'] };
  expect(maskStrings(clean, masker)).toBe(clean);
  expect(maskStrings({ ...clean, x123456: ['pin 123456'] }, masker)).toEqual({
    ...clean,
    'x[secret]': ['pin [secret]'],
  });
});
