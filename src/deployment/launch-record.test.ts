import { join } from 'node:path';
import { expect, test } from 'vitest';
import { testWorkspace } from '../main/host/test-support/test-host.ts';
import { LaunchRecorder, MOST_TYPED_CHARS, readLaunchRecord } from './launch-record.ts';

const unsealed = { seal: (bytes) => bytes, unseal: (bytes) => bytes };

test('a launch record of version 1 opens, and an id cannot name another file', () => {
  const config = { workspace: { data: join(import.meta.dirname, 'fixtures') }, secrets: unsealed };
  expect(readLaunchRecord(config, '01')).toMatchObject({
    args: ['--city', 'Oslo'],
    typed: [{ prompt: 'Ask>', keys: 'Rain?\r' }],
    exited: true,
  });
  expect(readLaunchRecord(config, '../launches/01')).toBeUndefined();
});

test("keys are kept by the line, with its prompt and without the terminal's own replies", () => {
  const config = { workspace: testWorkspace(), secrets: unsealed };
  const recorder = new LaunchRecorder(config, { folder: '.', args: [], isForeground: false });
  recorder.printed('Welcome\r\n\x1b[1mYou:\x1b[0m ');
  for (const keys of ['\x1b[2;6R', 'H', '\x1b[D', 'i', '\r', '\x1b[I', 'Bye\r']) recorder.typed(keys);
  expect(readLaunchRecord(config, recorder.save()).typed).toMatchObject([
    { prompt: 'You:', keys: 'H\x1b[Di\r' },
    { keys: 'Bye\r' },
  ]);
});

test('input up to the stated limit is kept whole', () => {
  const config = { workspace: testWorkspace(), secrets: unsealed };
  const recorder = new LaunchRecorder(config, { folder: '.', args: [], isForeground: true });
  recorder.save();
  recorder.typed('é'.repeat(MOST_TYPED_CHARS));
  expect(readLaunchRecord(config, recorder.save()).typed[0].keys.length).toBe(MOST_TYPED_CHARS);
});
