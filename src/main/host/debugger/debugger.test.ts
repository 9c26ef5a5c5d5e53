import { once } from 'node:events';
import { createServer } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { statusWord } from '../../../model/agents/status-text.ts';
import { listeningAgent } from '../agents/test-support/agents.ts';
import { testHost } from '../test-support/test-host.ts';
import { debugHost } from './test-support/debug-host.ts';

const coin = { op: 'coin', value: 2 };
const occupied = ({ occupied }) => occupied.map(({ state }) => state);

test('a trail says why a Python agent did something, and why it did nothing', async () => {
  const { debug, send, trail, api, agents } = await debugHost('Turnstile');
  const activity = (at?: number) => debug.activity({ agent: 'Turnstile', at });
  await expect.poll(async () => occupied(await activity())).toEqual(['locked']);

  expect(await trail((await send('text')).id, 'dropped')).toContain('Hook        require_object dropped it');
  const push = await send({ op: 'push' });
  expect(await trail(push.id, 'Proposed')).toContain(
    'Not run     on_push waits on unlocked --[push]--> locked',
  );

  const paid = await send(coin);
  expect((await trail(paid.id, /Sent +#/)).split('\n').slice(2)).toEqual([
    'Turnstile',
    '  Hook        require_object passed it',
    '  State       locked',
    '  Receiver    on_coin returned Move(ok)',
    '  Receiver    on_status ran and returned no event',
    '  Not run     on_push waits on unlocked --[push]--> locked',
    '  Proposed    coin, unlocked',
    '  Committed   unlocked',
    '  Sender      announce was called',
    expect.stringMatching(/^ {2}Sent {8}#4 .*"moved"/),
  ]);
  expect(await trail(4, 'Sent by')).toContain('Sent by announce in answer to #3 from You');
  expect((await debug.trail({})).message.id).toBe(paid.id);
  expect([occupied(await activity(push.at)), occupied(await activity(paid.at))]).toEqual([
    ['locked'],
    ['unlocked'],
  ]);
  expect((await agents.get({ name: 'Turnstile' })).states).toEqual(['unlocked']);

  const gene = {
    agent: 'Turnstile',
    strand: (await debug.shape({ agent: 'Turnstile' })).strands[0].name,
    gene: 'on_coin',
  };
  expect(await debug.calls(gene)).toMatchObject([{ messageId: paid.id, result: 'move' }]);
  expect((await debug.source(gene)).text).toContain('async def on_coin');

  const names = ({ strands }) => strands.map(({ name, genes }) => [name, genes.map(({ id }) => id).sort()]);
  const reported = await debug.shape({ agent: 'Turnstile' });
  await api.agents.stop({ names: ['Turnstile'] });
  await expect.poll(() => activity()).toMatchObject({ running: false, occupied: [] });
  expect(names(await debug.shape({ agent: 'Turnstile' }))).toEqual(names(reported));
  expect((await activity()).counts).toContainEqual(expect.objectContaining({ gene: 'on_coin', move: 1 }));
  await trail((await send(coin)).id, 'Not connected when this was sent: Turnstile');
});

test.each([
  ['Door', 'onCoin', 'open'],
  ['Turnstile', 'on_coin', 'unlocked'],
])('%s stops at a gene, a state and a message, steps, and shows what waits', async (agent, gene, state) => {
  const { debug, send, paused, trail, heard } = await debugHost(agent);
  const breakOn = async (fields) => {
    await debug.setBreakpoint({ id: 'b', agent, ...fields });
    // Commands keep their order, so once this is answered the breakpoint is set.
    await debug.command({ agent, command: 'continue' });
  };
  await breakOn({ type: 'gene', gene });
  const first = await send(coin);
  await paused().toMatchObject({
    agent,
    breakpoint: 'b',
    held: expect.arrayContaining([expect.objectContaining({ gene })]),
  });
  const second = await send({ op: 'push' });
  await paused().toMatchObject({ waiting: 1, next: [{ sender: 'You', preview: '{"op":"push"}' }] });
  await trail(first.id, `Paused      before ${gene}`);
  await trail(second.id, 'still waiting');

  await debug.command({ agent, command: 'step' });
  expect(await trail(first.id, /Paused +before on_?status/i)).not.toContain('Sent ');
  await breakOn({ type: 'message', filter: 'from:you op:status' });
  await heard(`from:${agent}`, 2);
  await send({ op: 'status' });
  await paused().toMatchObject({ breakpoint: 'b' });

  await breakOn({ type: 'state', state });
  await heard(`from:${agent}`, 3);
  await send(coin);
  await paused().toMatchObject({ breakpoint: 'b' });
  await debug.removeBreakpoints({});
  await debug.command({ agent, command: 'continue' });
  await heard(`from:${agent}`, 4);
});

test('the LLM turns that a message caused are in its trail, and lead back to it', async () => {
  const { debug, send, trail, paused } = await debugHost('Oracle');
  const { id } = await send({ op: 'ask', text: 'What is 6 times 7?' });
  expect(await trail(id, /Sent +#/)).toMatch(/LLM turn +scripted model .*\n +LLM turn .*\n +Sent/);
  const [{ traceId }] = (await debug.trail({ id })).strands;
  expect(await debug.messageOfTrace({ traceId })).toEqual({ messageId: id });

  await debug.setBreakpoint({ id: 'b', agent: 'Oracle', type: 'gene', gene: 'answer' });
  await debug.command({ agent: 'Oracle', command: 'continue' });
  const asked = await send({ kind: 'conclave.ask', id: 'q', to: 'Oracle', payload: 'What is 2 plus 2?' });
  await paused().toMatchObject({ held: [{ gene: 'answer' }] });
  await debug.command({ agent: 'Oracle', command: 'continue' });
  expect(await trail(asked.id, /Sent +#/)).toMatch(
    /Answer +answer was called\n +LLM turn .*\n +LLM turn .*\n +Sent +#.*gives 4/,
  );
});

test('a flood is sampled and said to be, while messages and counts are whole', async () => {
  const { debug, write, start, api } = await debugHost('Door');
  write('Flood', {
    'agent.ts': `import { createAgent } from 'conclave';
      const agent = createAgent({ name: 'Flood' });
      let left = 1;
      agent.send('', { multi: true }, () => (left-- > 0 ? Array.from({ length: 5000 }, () => ({ op: 'status' })) : null));
      await agent.run();`,
  });
  await start('Flood');
  const activity = () => debug.activity({ agent: 'Door' });
  await expect
    .poll(async () => (await activity()).counts.find(({ gene }) => gene === 'onStatus')?.test)
    .toBe(5000);
  expect((await activity()).untraced).toBeGreaterThan(0);
  const { messages } = await api.messages.page({ filter: 'from:flood', limit: 20 });
  const trails = await Promise.all(messages.map(({ id }) => debug.trail({ id })));
  expect(trails.flatMap(({ absent }) => absent)).toContainEqual({ agent: 'Door', reason: 'sampled' });
});

test('the trail shown by default is that of a message on which a handler threw', async () => {
  const { debug, write, start, send, trail } = await debugHost();
  write(
    'Picky',
    listeningAgent(`agent.receive('in', ({ content }) => { if (content === 1) throw new Error('Odd'); });`),
  );
  await start('Picky');
  const failed = await send(1);
  await trail((await send(2)).id, 'returned no event');
  expect((await debug.trail({})).message.id).toBe(failed.id);
});

test('a secret is masked in a trail, which is still tied to its message', async () => {
  const { send, trail, api, debug } = await debugHost('Door');
  await api.agents.secrets.set({ name: 'KEY', value: 'Come in.' });
  const { id } = await send({ ...coin, note: 'Come in.' });
  expect(await trail(id, /Sent +#/)).toContain('"text":"[secret]"');
  expect(JSON.stringify(await debug.trail({ id }))).not.toContain('Come in.');
});

test("a secret written into a guard is masked in the agent's shape, stopped or running", async () => {
  const { api, debug, write, start } = await debugHost();
  await api.agents.secrets.set({ name: 'KEY', value: 'canary-value' });
  write(
    'Keyed',
    listeningAgent("agent.send('tick', { every: 9, runWhile: () => !'canary-value' }, () => 1);"),
  );
  const shape = async () => JSON.stringify(await debug.shape({ agent: 'Keyed' }));
  expect(await shape()).toContain('[secret]');
  await start('Keyed');
  expect(await shape()).toContain('[secret]');
});

test('breakpoints and trails outlive the host, and mistakes are refused with their fix', async () => {
  const { debug, send, trail, close, workspace } = await debugHost('Door');
  const before = await trail((await send(coin)).id, /Sent +#/);
  await debug.setBreakpoint({ id: 'b', agent: 'agent_Door', type: 'state', state: 'open' });
  await close();

  const again = (await testHost(workspace)).api.debugger;
  expect((await again.status()).breakpoints).toMatchObject([{ agent: 'Door', state: 'open', enabled: true }]);
  expect((await again.trail({})).strands[0].steps).toHaveLength(before.split('\n').length - 3);
  await expect(again.trail({ id: 99 })).rejects.toMatchObject({ code: 'unknown_message' });
  await expect(again.command({ agent: 'Door', command: 'pause' })).rejects.toThrow('Start it first');
  await expect(again.shape({ agent: 'Dor' })).rejects.toThrow('Did you mean "Door"?');
  await expect(
    again.setBreakpoint({ id: 'c', agent: 'Door', type: 'message', filter: 'is:odd' }),
  ).rejects.toMatchObject({ code: 'bad_filter' });
});

test('a new agent does not show the runs of a removed one that had its name, and a restored one shows its own', async () => {
  const { api, debug, send, trail, write } = await debugHost('Door');
  await trail((await send(coin)).id, /Sent +#/);
  const { id } = await api.agents.remove({ name: 'Door' });
  await api.agents.trash.restore({ id });
  await expect.poll(async () => (await debug.activity({ agent: 'Door' })).run).toBeDefined();

  await api.agents.remove({ name: 'Door' });
  write('Door', listeningAgent());
  await expect.poll(async () => (await debug.activity({ agent: 'Door' })).counts).toEqual([]);
});

test('a message that was handled while tracing was off is not said to be waiting', async () => {
  const { debug, send, trail, heard, write, start } = await debugHost('Door');
  write('Hung', listeningAgent("agent.receive('a', () => new Promise(() => {}));"));
  await start('Hung');
  await debug.setTracing({ tracing: false });
  const [first, second] = [await send('first'), await send({ op: 'status' })];
  await heard('from:Door');
  await debug.setTracing({ tracing: true });
  const reasons = async (id: number) =>
    (await debug.trail({ id })).absent.map((each) => `${each.agent} ${each.reason}`);
  expect((await reasons(first.id)).sort()).toEqual(['Door untraced', 'Hung untraced']);
  expect((await reasons(second.id)).sort()).toEqual(['Door untraced', 'Hung pending']);
  await trail((await send('third')).id, 'still busy');
});

test("a polling sender's answer is on the trail of each message that it may answer", async () => {
  const { send, trail, write, start, api } = await debugHost();
  write(
    'Poller',
    listeningAgent(`const heard = [];
      agent.receive('a', ({ content }) => void heard.push(content));
      const both = async () => { while (heard.length < 2) await new Promise((done) => setTimeout(done, 5)); };
      agent.send('', function flush() { return both().then(() => heard.splice(0)[0]); });`),
  );
  await start('Poller');
  const [hello, noise] = [await send('hello'), await send('noise')];
  for (const { id } of [hello, noise]) await trail(id, /Sent +#3 .*may answer this or 1 other message/);
  expect((await api.debugger.trail({ id: 3 })).causes.map(({ messageId }) => messageId)).toEqual([
    hello.id,
    noise.id,
  ]);
});

test('calls are counted alike live and on the timeline, and a rejected message is no call', async () => {
  const { debug, send, trail, write, start, paused } = await debugHost();
  write('Picky', {
    'agent.ts': `import { createAgent, stay } from 'conclave';
      import { z } from 'zod';
      const agent = createAgent({ name: 'Picky', flow: true });
      agent.uploadStates(function report() { return 'on'; });
      agent.receive('on', { schema: z.number() }, function onNumber() { return stay('ok'); });
      agent.send('on', { onTriggers: ['ok'] }, function fail() { throw new Error('no'); });
      await agent.run();`,
  });
  await start('Picky');
  await trail((await send(1)).id, 'threw');
  await debug.setBreakpoint({ id: 'b', agent: 'Picky', type: 'gene', gene: 'onNumber' });
  const rejected = await send('text');
  await trail(rejected.id, 'skipped it');
  const calls = async (at?: number) =>
    Object.fromEntries(
      (await debug.activity({ agent: 'Picky', at })).counts.map(({ gene, calls }) => [gene, calls]),
    );
  expect(await calls()).toEqual({ report: 2, onNumber: 1, fail: 1 });
  expect(await calls(rejected.at)).toEqual(await calls());
  await send(2);
  await paused().toMatchObject({ held: [{ gene: 'onNumber' }] });
});

test('a route that cannot be read, and a run that is never called, show on the row until they are mended', async () => {
  const { write, start, agents, status } = await debugHost();
  const source = (route: string, end: string) => `from summoner.client import SummonerClient
agent = SummonerClient(name="Lamp")
agent.flow().activate().add_arrow_style(stem="-", brackets=("[", "]"), separator=",", tip=">")
@agent.receive("${route}")
async def switch(message): pass
${end}`;
  write('Lamp', { 'agent.py': source('off -> on', 'agent.run') });
  expect((await start('Lamp')).status).toMatchObject({
    type: 'crashed',
    error: { code: 'never_ran', where: { line: 6 } },
  });
  write('Lamp', { 'agent.py': source('off -> on', 'agent.run()') });
  await status('Lamp').toMatchObject({ type: 'connected' });
  const row = await agents.get({ name: 'Lamp' });
  expect(statusWord(row)).toBe('Impaired');
  expect(row.deadGenes).toMatchObject([
    {
      message: expect.stringContaining('"switch" will never run'),
      hint: 'Write the arrow as -->.',
      where: { line: 4 },
    },
  ]);
  write('Lamp', { 'agent.py': source('off --> on', 'agent.run()') });
  await expect.poll(async () => statusWord(await agents.get({ name: 'Lamp' }))).toBe('Connected');

  const plain = listeningAgent()['agent.ts'];
  write('Mute', { 'agent.ts': plain.replace('run()', 'run') });
  expect((await start('Mute')).status).toMatchObject({ type: 'crashed', error: { code: 'never_ran' } });
  write('Mute', { 'agent.ts': plain });
  await status('Mute').toMatchObject({ type: 'connected' });
});

const askers = {
  'agent.py': `import asyncio, json, os
from urllib.request import Request, urlopen
from summoner.client import SummonerClient
agent = SummonerClient(name="Asker")
@agent.receive("ask")
async def ask(message):
    body = json.dumps({"model": "m", "messages": [{"role": "user", "content": message["content"]}]}).encode()
    request = Request(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body, {"content-type": "application/json"})
    await asyncio.get_running_loop().run_in_executor(None, lambda: urlopen(request).read())
agent.run()`,
  'agent.ts': `import { createAgent } from 'conclave';
const agent = createAgent({ name: 'Asker' });
agent.receive('ask', async function ask({ content }) {
  const body = JSON.stringify({ model: 'm', messages: [{ role: 'user', content }] });
  await (await fetch(process.env.OPENAI_BASE_URL + '/chat/completions', { method: 'POST', body })).text();
});
await agent.run();`,
};

test.each(Object.keys(askers))(
  "a model call that a receiver in %s makes is in its message's trail",
  async (file) => {
    const reply = {
      model: 'scripted-here',
      choices: [{ index: 0, message: { role: 'assistant', content: 'Hi' }, finish_reason: 'stop' }],
    };
    const provider = createServer((request, response) => {
      request.resume();
      response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify(reply));
    }).listen(0, '127.0.0.1');
    await once(provider, 'listening');
    onTestFinished(() => provider.close().closeAllConnections());
    const { send, trail, write, start } = await debugHost();
    write('Asker', {
      '.env': `OPENAI_BASE_URL=http://127.0.0.1:${provider.address().port}/v1\nOPENAI_API_KEY=none`,
      [file]: askers[file],
    });
    await start('Asker');
    for (const { id } of [await send('one'), await send('two')]) {
      const steps = await trail(id, /LLM turn.*\n +Receiver +ask/);
      expect(steps.match(/LLM turn/g)).toHaveLength(1);
    }
  },
);
