import { readFileSync } from 'node:fs';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { createAgent } from '../../client/index.ts';
import { exampleFolder, scratch, summonerDna } from '../../dna/test-support/agents.ts';
import { startTestRelay } from '../../testing/index.ts';
import { ClientMerger, ClientTranslation, dna } from './index.ts';

const recorded = (name) => JSON.parse(readFileSync(summonerDna(name), 'utf8'));
const ids = (merger) => merger.genes.map((key) => key.split('/')[1]).join(' ');
const config = { logger: { enable_console_log: false } };

/** Says `ready` once, so that a test knows when its merger is on the relay. */
function herald() {
  const agent = createAgent({ name: 'Herald' });
  agent.send('', { every: 3600 }, () => 'ready');
  return agent;
}

async function running(merger) {
  const relay = await startTestRelay();
  const ended = merger.run({ port: relay.port, config });
  onTestFinished(async () => {
    merger.quit();
    await ended;
    await relay.close();
  });
  await Promise.race([relay.next(({ content }) => content === 'ready'), ended]);
  return relay;
}

describe('before anything runs', () => {
  test('every kind of source is taken', () => {
    const list = recorded('Ticker');
    const sources = [
      herald(),
      list,
      summonerDna('Greeter'),
      exampleFolder('Door'),
      { client: herald() },
      { dnaList: list },
      { dnaPath: summonerDna('OrderDesk') },
      new ClientMerger([herald()]),
    ];
    const all = new ClientMerger(sources);
    all.initiateSenders();
    expect([...new Set(all.genes.map((key) => key.split('/')[0]))].join(' ')).toBe(
      'Herald Source2 Greeter Door Herald_2 Source6 OrderDesk Herald_3',
    );
    expect(() => new ClientMerger([list, { dna_path: 'a' }])).toThrow(/Source 2 is not an agent/);
    expect(() => new ClientMerger([])).toThrow(/nothing to merge/);
    expect(() => new ClientMerger('a.json' as any)).toThrow(/takes a list of sources/);
    expect(() => new ClientMerger([list], { rebind_globals: {} } as any)).toThrow(/mean "rebindGlobals"/);
  });

  test('genes arrive with each step, and initiateAll has a fixed order', async () => {
    const stepwise = new ClientMerger([summonerDna('Turnstile')]);
    await expect(stepwise.run()).rejects.toThrow(/initiateAll/);
    stepwise.initiateSenders();
    stepwise.initiateHooks();
    expect(ids(stepwise)).toBe('announce refuse status require_object');
    const whole = new ClientTranslation(recorded('Turnstile'));
    whole.initiateAll();
    expect(ids(whole)).toBe('report commit require_object on_coin on_push on_status announce refuse status');
  });

  test('a missing route fails, and so does a sender that needs a flow that is off', () => {
    const list = recorded('Ticker').map(({ route, ...entry }) =>
      entry.type === 'send' ? entry : { route, ...entry },
    );
    expect(() => new ClientTranslation(list)).toThrow(/Entry 4 \(send\), route: A route is required/);
    const flowless = new ClientTranslation(recorded('OrderDesk'), { flow: false });
    expect(() => flowless.initiateAll()).toThrow(/"quote" waits for events, and without a flow/);
    expect(ids(flowless)).not.toMatch(/\bquote\b/);
  });

  test('a fuse reports what it overrides, and side by side nothing is', () => {
    const clashes = (fuse) =>
      new ClientMerger(['Greeter', 'Ticker'].map(summonerDna), { fuse }).findings.filter(({ kind }) =>
        kind.endsWith('clash'),
      );
    expect(clashes(true).map(({ genes }) => genes)).toEqual([
      ['Greeter/on_ping', 'Ticker/on_ping'],
      ['Greeter/sign', 'Ticker/number'],
    ]);
    expect(clashes(undefined)).toEqual([]);
  });

  test('context imports can be left out and listed, and the client renamed', () => {
    const printed = vi.spyOn(console, 'error').mockImplementation(() => {});
    onTestFinished(() => printed.mockRestore());
    const options = { allowContextImports: false, verboseContextImports: true, varName: 'me', name: 'Clone' };
    const clone = new ClientTranslation(recorded('Ticker'), options);
    expect(printed).toHaveBeenCalledWith('Context import skipped: import math');
    expect(clone.findings.map(({ title }) => /uses (\w+)/.exec(title)?.[1]).sort()).toEqual(['Any', 'math']);
    expect(dna(clone).at(-1)).toMatchObject({ name: 'Clone', strands: [{ context: { var_name: 'me' } }] });
  });

  test('a live source is closed, unless it is asked to stay open', async () => {
    const [closed, open] = [herald(), herald()];
    new ClientMerger([closed]);
    new ClientMerger([open], { closeSubclients: false });
    await expect(closed.run()).rejects.toThrow(/closed when it was merged/);
    await using relay = await startTestRelay();
    await expect(
      open.run({ port: relay.port, config, signal: AbortSignal.abort() }),
    ).resolves.toBeUndefined();
  });
});

test('only the genes that were initiated run, and globals are rebound in Python and in a live agent', async () => {
  const live = createAgent({ name: 'Live' });
  live.send('', { every: 3600 }, () => ({ motto: MOTTO }));
  const merger = new ClientMerger([summonerDna('Greeter'), live, herald()], {
    rebindGlobals: { NAME: 'rebound', MOTTO: 'hi' },
    hearing: false,
  });
  merger.initiateReceivers();
  merger.initiateSenders();
  const relay = await running(merger);
  expect(await relay.next()).toEqual({ motto: 'hi' });
  relay.send({ op: 'ping', name: 'mallory' });
  expect(await relay.next()).toEqual({ kind: 'pong', by: 'rebound' });
});

// These run as programs, since the test runner rewrites the source of functions that it loads.
async function program(files) {
  const relay = await startTestRelay();
  onTestFinished(() => relay.close());
  await relay.start(scratch(files));
  return relay;
}

test("a live agent's DNA comes back to life with every sender field, inline guards too", async () => {
  const relay = await program({
    'prices.ts': 'export const price = (item: string) => item.length;',
    'agent.ts': `import { createAgent, move } from 'conclave';
import { ClientTranslation, dna } from 'conclave/dna';
import { z } from 'zod';
import { price } from './prices.ts';

const FLOOR = 3;
let ticks = 2;
const desk = createAgent({ name: 'Desk', flow: { triggers: ['ok'] } });
desk.receive('--> asked', { schema: z.string() }, ({ content }) => move('ok', price(content)));
for (const word of ['loop']) {
  desk.send('', { onTriggers: ['ok'], onActions: ['move'], useData: true, dataMode: 'snapshot', multi: true, whenData: (cost) => cost > FLOOR }, (cost) => {
    seen.push(cost);
    return [{ cost, word }, { seen: total() }];
  });
}
desk.send('', { every: 0.001, runWhile: () => ticks > 0 }, () => ({ tick: ticks-- }));

const shared = [100];
const clone = new ClientTranslation(JSON.parse(JSON.stringify(dna(desk))), {
  rebindGlobals: { seen: shared, total: () => shared.join(), word: 'given', FLOOR: 4 },
});
clone.initiateAll();
await clone.run();`,
  });
  expect([await relay.next(), await relay.next()]).toEqual([{ tick: 2 }, { tick: 1 }]);
  for (const item of [5, 'four', 'seven']) relay.send(item);
  expect([await relay.next(), await relay.next()]).toEqual([{ cost: 5, word: 'given' }, { seen: '100,5' }]);
});

test("a merger's export merges again, and a strand that quits leaves the others running", async () => {
  const relay = await program({
    'once/note.txt': 'bye',
    'once/agent.ts': `import { readFileSync } from 'node:fs';
import { createAgent } from 'conclave';
export const once = createAgent({ name: 'Once' });
once.receive('', () => once.quit());
if (import.meta.main) {
  await once.run();
  console.log(readFileSync(new URL('note.txt', import.meta.url), 'utf8'));
}`,
    'agent.ts': `import { ClientMerger, dna } from 'conclave/dna';
import { once } from './once/agent.ts';
const first = new ClientMerger([once, ${JSON.stringify(summonerDna('Turnstile'))}], { rebindGlobals: { FARE: 9 } });
if (!dna(first).at(-1).strands[0].files['note.txt']) throw new Error('The files were lost.');
const second = new ClientMerger([dna(first), ${JSON.stringify(exampleFolder('Door'))}]);
second.initiateAll();
await second.run();`,
  });
  relay.send({ op: 'coin', value: 2 });
  expect(await relay.next({ kind: 'refused' })).toEqual({ kind: 'refused', missing: 7 });
  expect(await relay.next()).toMatchObject({ kind: 'door', now: 'open' });
  relay.send({ op: 'push' });
  expect(await relay.next()).toMatchObject({ kind: 'door', now: 'closed' });
});
