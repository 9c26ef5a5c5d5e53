import { writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { describeBacklog, statusWord } from '../../../model/agents/status-text.ts';
import { judgeBacklog } from './backlog-watch.ts';
import { debugHost } from './test-support/debug-host.ts';

test.for([
  [{}, undefined],
  [{ forMs: 9000 }, undefined],
  [{ forMs: 60_000 }, 'busy'],
  [{ forMs: 9000, overdue: true }, 'lagging'],
  [{ forMs: 30_000, overdue: true }, 'stuck'],
  [{ overdue: true, blocked: true }, 'blocked'],
  [{ blocked: true, dropped: true }, 'dropped'],
] as const)('%j is judged %s', ([facts, state]) => {
  expect(judgeBacklog({ dropped: false, blocked: false, overdue: false, ...facts })?.state).toBe(state);
});

const typescriptAgent = (body: string) => `import { existsSync } from 'node:fs';
import { createAgent } from 'conclave';
const agent = createAgent({ name: 'A' });
agent.receive('quick', function quick() {});
${body}
await agent.run();`;

const pythonAgent = (wait: string) => `import asyncio, time
from summoner.client import SummonerClient
from summoner.protocol import Direction
agent = SummonerClient(name="A")
@agent.hook(Direction.RECEIVE)
async def check(message): return message
@agent.receive("quick")
async def quick(message): pass
@agent.receive("slow")
async def slow(message): ${wait}
agent.run()`;

test('an agent that falls behind says so, with the gene and the count, and later with what it lost', async () => {
  const host = await debugHost();
  const sources = {
    Hung: [
      'agent.ts',
      typescriptAgent("agent.receive('a', function hang() { return new Promise(() => {}); });"),
    ],
    Spinner: [
      'agent.ts',
      typescriptAgent(`agent.receive('a', function spin() {
        while (!existsSync('go')) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 50);
      });`),
    ],
    Waiter: ['agent.py', pythonAgent('await asyncio.Event().wait()')],
    Sleeper: ['agent.py', pythonAgent('time.sleep(600)')],
  };
  for (const [name, [file, text]] of Object.entries(sources)) host.write(name, { [file]: text });
  await Promise.all(Object.keys(sources).map((name) => host.start(name)));
  const row = async (name: string) => {
    const agent = await host.agents.get({ name });
    return `${statusWord(agent)}: ${describeBacklog(agent)}`;
  };

  const { state } = await host.api.messages.relay.status();
  const peer = connect(Number(state.address.split(':')[1]), '127.0.0.1').resume();
  onTestFinished(() => void peer.destroy());
  const flood = (count: number, bytes: number) => peer.write(`${'x'.repeat(bytes)}\n`.repeat(count));

  flood(5000, 10);
  await expect
    .poll(() => row('Hung'))
    .toMatch(/^(Lagging|Stuck): in "hang" for \d+s; 4,999 messages waiting$/);
  await expect.poll(() => row('Spinner')).toMatch(/^Blocked: in "spin" for \d+s; 4,999 messages waiting$/);
  await expect
    .poll(() => row('Waiter'))
    .toMatch(/^(Lagging|Stuck): in "slow" for \d+s; 4,999 messages waiting$/);
  await expect.poll(() => row('Sleeper')).toMatch(/^Blocked: in "slow" for \d+s; 4,999 messages waiting$/);

  flood(1000, 30_000);
  await expect
    .poll(() => row('Hung'))
    .toMatch(/^Dropped: the relay disconnected it; in "hang" .*; 5,999 messages not handled$/);
  await expect
    .poll(() => row('Spinner'))
    .toMatch(/^Dropped: the relay disconnected it; in "spin" .*; 5,999 messages not handled$/);

  writeFileSync(join((await host.agents.get({ name: 'Spinner' })).folder, 'go'), '');
  await expect
    .poll(() => row('Spinner'))
    .toMatch(/^Connected: [\d,]+ messages lost when the relay dropped it$/);
  const { lost } = await host.agents.get({ name: 'Spinner' });
  const counted = /lost [\d,]+ messages\. received=(\d+)/;
  await expect.poll(() => host.output('Spinner')).toMatch(counted);
  expect(Number(counted.exec(await host.output('Spinner'))?.[1]) + Number(lost)).toBe(6000);
});
