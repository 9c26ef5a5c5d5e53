import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { folderWith } from '../../src/client/test-support/setup.ts';
import { startTestRelay } from '../../src/testing/test-relay.ts';

const guide = readFileSync(join(import.meta.dirname, 'first-agent.md'), 'utf8');
const [first, flow, additions] = [...guide.matchAll(/```ts\n(.*?)```/gs)].map((match) => match[1]);

test("the guide's agents do what it says", async () => {
  await using relay = await startTestRelay();
  const [listener] = await Promise.all(
    [first, flow.replace('await agent.run', `${additions}$&`)].map((source) =>
      relay.start(folderWith({ 'agent.ts': source })),
    ),
  );

  for (const payload of [{ lot: 'clock' }, { bid: 5 }, { bid: 3 }]) relay.send(payload);
  await listener.printed('content={"bid":5}');
  expect(await relay.next({ refused: 3 })).toEqual({ refused: 3, best: 5, from: 'auction' });
  await relay.next(({ content }: any) => 'going' in content);
  relay.send('sold');
  expect(await relay.next({ state: 'idle' })).toMatchObject({ best: 5 });
});
