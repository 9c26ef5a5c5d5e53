import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { startTestRelay } from 'conclave/testing';
import { expect, test } from 'vitest';

test('every message is counted in some report, and reports are not', async () => {
  await using relay = await startTestRelay();
  await relay.start(import.meta.dirname, { args: ['--seconds', '0.2'] });

  relay.send({ kind: 'report' }, { from: '127.0.0.1:9' });
  for (const from of ['127.0.0.1:1', '127.0.0.1:1', '127.0.0.1:2']) relay.send('news', { from });
  expect(await relay.next()).toEqual({
    kind: 'report',
    messages: 3,
    peers: { '127.0.0.1:1': 2, '127.0.0.1:2': 1 },
  });
});

test('a stop sends the batch in hand', async () => {
  await using relay = await startTestRelay();
  const folder = relay.copy(import.meta.dirname);
  mkdirSync(join(folder, 'configs'));
  writeFileSync(join(folder, 'configs', 'client_config.json'), '{ "logger": { "log_decisions": true } }');
  const reporter = await relay.start(folder, { args: ['--seconds', '3600'] });

  relay.send('news');
  await reporter.printed('route=anything');
  await reporter.stop();
  expect(await relay.next()).toMatchObject({ messages: 1 });
});
