import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import * as fc from 'fast-check';
import { readProcessTable } from '../src/launch/executor/process-table.ts';
import { openDatabase } from '../src/store/database.ts';
import { addressFile } from '../src/workspace/host-address.ts';
import { crashPage, expect, openView, test } from './support/index.ts';
import { openWindow, reachHost } from './support/launch.ts';

// The first nine already kill each kind of process.
const KILLS = process.env.CONCLAVE_LONG_TESTS ? 50 : 9;

// Notes a turn only once the engine has moved past it, which it does only on the host's acknowledgement.
const writer = `import { appendFileSync } from 'node:fs';
import { createAgent } from 'conclave';
import { cantrip, scriptedLlm } from 'conclave/engine';
const agent = createAgent({ name: 'Writer' });
const llm = scriptedLlm(({ messages }) => (messages.length < 5 ? { calls: [{ gate: 'echo', args: { text: 'on' } }] } : { done: 'ok' }));
const work = cantrip({ name: 'work', llm, circle: { gates: ['echo', 'done'], wards: { maxTurns: 9 } } });
let count = 0;
agent.send('tick', { every: 0.01 }, () => ({ count: count++ }));
agent.send('work', { every: 0.05 }, async () => {
  for await (const event of work.cast('Go')) if (event.type === 'turn.end') appendFileSync('../../acknowledged', event.turnId + '\\n');
});
await agent.run();
`;

/** The processes whose command line names this workspace: the window, the host and the agents. */
async function processesOf(root: string) {
  const commandOf = (pid: number) => {
    try {
      return readFileSync(`/proc/${pid}/cmdline`, 'utf8');
    } catch {
      return '';
    }
  };
  return (await readProcessTable())
    .map(({ pid }) => commandOf(pid))
    .filter((command) => command.includes(root));
}

test(`${KILLS} kills of the host, the window and an agent lose nothing that was shown or acknowledged`, async ({
  workspace,
}) => {
  test.setTimeout(600_000);
  workspace.write('agents/agent_Writer/agent.ts', writer);
  workspace.add('Ticker');
  const names = ['Ticker', 'Writer'];
  const victim = fc.constantFrom('host', 'agent', 'agent', 'python', 'page', 'app');
  const kills = await fc.sample(fc.tuple(victim, fc.nat(300)), {
    seed: 2026,
    numRuns: KILLS,
    unbiased: true,
  });
  expect(new Set(kills.map(([which]) => which)).size).toBe(5);

  const looksOf = ({ at, bytes, preview }) => [at, bytes, preview].join();
  const shown = new Map<number, string>();
  const open = async () => {
    const app = await openWindow(workspace);
    await openView(app.page, 'Messages');
    return app;
  };
  let app = await open();
  try {
    for (const [which, delay] of kills) {
      const { api, close } = await reachHost(workspace);
      const [python, agent] = await api.agents.start({ names, wait: true });
      expect([python.status.type, agent.status.type]).toEqual(['connected', 'connected']);
      const runners = async () =>
        (await processesOf(workspace.root)).filter((command) => command.includes('runner'));
      await expect.poll(runners).toHaveLength(names.length);
      await sleep(delay);
      // As the log reads them. `page` would first commit whatever was waiting.
      for (const row of (await api.messages.summaries({ limit: 500 })).messages)
        shown.set(row.id, looksOf(row));

      const host = addressFile(workspace).read()?.pid;
      if (which === 'page') await crashPage(app.electron);
      else
        process.kill(
          Number({ host, app: app.pid, agent: agent.run?.pid, python: python.run?.pid }[which]),
          'SIGKILL',
        );

      if (which === 'agent' || which === 'python') {
        const name = which === 'agent' ? 'Writer' : 'Ticker';
        await expect.poll(async () => (await api.agents.get({ name })).status.type).toBe('crashed');
      }
      close();
      if (which === 'app') {
        await expect.poll(() => processesOf(workspace.root)).toEqual([]);
        app = await open();
      }
      if (which === 'host') await expect.poll(() => addressFile(workspace).read()?.pid).not.toBe(host);
    }

    const { api, close } = await reachHost(workspace);
    await api.agents.stopAll();
    const stored = new Map<number, string>();
    for (let after: number | undefined = 0; after !== undefined; ) {
      const { messages, next } = await api.messages.summaries({ from: 'oldest', after, limit: 5000 });
      for (const row of messages) stored.set(row.id, looksOf(row));
      after = next;
    }
    expect(shown.size).toBeGreaterThan(KILLS);
    expect([...shown].filter(([id, looks]) => stored.get(id) !== looks)).toEqual([]);

    const turns = readFileSync(join(workspace.root, 'acknowledged'), 'utf8').trim().split('\n');
    const kept = new Set((await api.loom.entries({ ids: turns })).map(({ value }) => value.id));
    expect(turns.length).toBeGreaterThan(KILLS);
    expect(turns.filter((id) => !kept.has(id))).toEqual([]);
    close();
  } finally {
    await app.close();
  }

  await expect.poll(() => processesOf(workspace.root)).toEqual([]);
  expect(existsSync(workspace.database)).toBe(true);
  const database = openDatabase(workspace.database);
  expect(database.pragma('integrity_check', { simple: true })).toBe('ok');
  expect(database.pragma('foreign_key_check')).toEqual([]);
  database.close();
});
