import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { packageRoot } from '../src/base/node/paths.ts';
import { folderWith } from '../src/client/test-support/setup.ts';
import { startTestRelay } from '../src/testing/test-relay.ts';

test("the README's agent answers a ring", async () => {
  const [, source] = /```ts\n(.*?)```/s.exec(readFileSync(join(packageRoot, 'README.md'), 'utf8')) ?? [];
  await using relay = await startTestRelay();
  await relay.start(folderWith({ 'agent.ts': source }));
  relay.send({ op: 'ring' });
  expect(await relay.next({ ding: 1 })).toMatchObject({ ding: 1 });
});
