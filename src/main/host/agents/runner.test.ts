import { once } from 'node:events';
import { createServer } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { startRelay } from '../../../relay/index.ts';
import { testWorkspace } from '../test-support/test-host.ts';
import { agentsHost, joinRelay, listeningAgent, nodeScriptAgent } from './test-support/agents.ts';

const contentsOf = (api, sender) => async () =>
  (await api.messages.page({})).messages
    .filter((message) => message.sender === sender)
    .map(({ content }) => content)
    .join('\n');

test('each broken agent shows its own cause, with file and line, beside a healthy one', async () => {
  const { agents, write } = await agentsHost(testWorkspace('Door'));
  write('PySyntax', { 'agent.py': 'import summoner\ndef broken(:\n' });
  write('PyImport', { 'agent.py': 'import summoner\n\nimport yaml_of_nowhere\n' });
  write('TsSyntax', { 'agent.ts': "import 'conclave';\nconst b = ;\n" });
  write('TsImport', { 'agent.ts': "import 'conclave';\nimport './nowhere.ts';\n" });
  write('Empty', {});
  const names = ['PySyntax', 'PyImport', 'TsSyntax', 'TsImport', 'Empty', 'Door'];
  const at = (file, line) => ({ file: expect.stringContaining(file), line });
  expect((await agents.start({ names, wait: true })).map(({ status }) => status)).toMatchObject([
    { type: 'crashed', error: { message: expect.stringContaining('SyntaxError'), where: at('agent.py', 2) } },
    {
      type: 'crashed',
      error: { code: 'missing_package', context: { package: 'yaml-of-nowhere' }, where: at('agent.py', 3) },
    },
    { type: 'crashed', error: { where: at('agent.ts', 2) } },
    { type: 'crashed', error: { message: expect.stringContaining('nowhere.ts'), where: at('agent.ts', 2) } },
    { type: 'broken', error: { code: 'no_entry' } },
    { type: 'connected' },
  ]);
});

test('a raised line limit lets an agent hear and send a longer message', async () => {
  const { api, start } = await agentsHost(testWorkspace('Echo'));
  await api.app.setLimits({ lineBytes: 256 * 1024 });
  await start('Echo');
  await api.messages.send({ text: JSON.stringify('long'.repeat(25_000)) });
  await expect.poll(async () => (await contentsOf(api, 'Echo')()).length).toBeGreaterThan(100_000);
});

test('an agent from each template starts and answers', async () => {
  const { api, agents } = await agentsHost();
  const names = ['Lampe à huile', 'Python', 'Model'];
  for (const [at, template] of ['typescript', 'python', 'llm'].entries())
    await agents.create({ name: names[at], template });
  const started = await agents.start({ names, wait: true });
  expect(started.map(({ status }) => status.type)).toEqual(['connected', 'connected', 'connected']);
  await api.messages.send({ text: '{"op":"on"}' });
  await api.messages.send({ text: '{"op":"ask","text":"When?"}' });
  await expect.poll(contentsOf(api, 'Lampe à huile')).toMatch(/now.*on/);
  await expect.poll(contentsOf(api, 'Python')).toMatch(/Python.*now.*on/);
  await expect.poll(contentsOf(api, 'Model')).toMatch(/It is .*scripted reply/);
});

test("a TypeScript agent's packages are installed once, with no secret in reach of their scripts", async () => {
  const { agents, write, start, printed, output } = await agentsHost();
  const manifest = {
    type: 'module',
    dependencies: { greeting: 'file:./vendor' },
    scripts: { postinstall: 'node -p "\'script sees \' + process.env.TEST_KEY"' },
  };
  write('Packaged', {
    ...listeningAgent("console.log((await import('greeting')).default);"),
    'package.json': manifest,
    'vendor/package.json': { name: 'greeting', version: '1.0.0', type: 'module' },
    'vendor/index.js': "export default 'hello from a package';",
  });
  await agents.secrets.set({ name: 'TEST_KEY', value: 'canary-value' });
  await agents.secrets.grant({ name: 'TEST_KEY', agents: ['Packaged'] });
  expect((await start('Packaged')).status.type).toBe('connected');
  await printed('Packaged', /hello from a package/);
  await agents.restart({ names: ['Packaged'], wait: true });
  expect((await output('Packaged')).match(/^script sees .*/gm)).toEqual(['script sees undefined']);
});

test('an agent travels only with consent, and its handler errors do not end it', async () => {
  await using elsewhere = await startRelay({ port: 0 });
  const { api, agents, write, start, status } = await agentsHost();
  const travel = `agent.receive('go', async () => { await agent.travelTo('127.0.0.1', ${elsewhere.port}); });
    agent.receive('fail', () => { throw new Error('no luggage'); });`;
  write('Rover', listeningAgent(travel));
  await start('Rover');
  const row = () => agents.get({ name: 'Rover' });

  for (const allow of [false, true]) {
    await api.messages.send({ text: '"go"' });
    await expect.poll(row).toMatchObject({ travel: { host: '127.0.0.1', port: elsewhere.port } });
    expect(elsewhere.peers()).toEqual([]);
    await agents.answerTravel({ name: 'Rover', allow });
  }
  await status('Rover').toMatchObject({ type: 'connected', relay: elsewhere.address });
  expect((await row()).lastError).toMatchObject({
    error: { message: expect.stringContaining('no luggage') },
  });
});

test('a taken port is named, another is offered, and agents follow the relay there', async () => {
  const holder = createServer().listen(0, '127.0.0.1');
  onTestFinished(() => void holder.close());
  await once(holder, 'listening');
  const { port } = holder.address();
  const { api, write, start, status } = await agentsHost(testWorkspace('Door'), { relayPort: port });
  write('Command', nodeScriptAgent(joinRelay));

  const { error } = (await start('Door')).status;
  expect(error).toMatchObject({ code: 'port_in_use', message: expect.stringContaining(`${port}`) });
  await api.messages.relay.configure({ port: Number(error.context.freePort) });
  expect((await start('Door')).status).toMatchObject({
    type: 'connected',
    relay: `127.0.0.1:${error.context.freePort}`,
  });
  await start('Command');

  const { state } = await api.messages.relay.configure({ port: 0 });
  await status('Door').toMatchObject({ type: 'connected', relay: state.address });
  await status('Command').toMatchObject({ type: 'connected' });
  expect(holder.listening).toBe(true);
});

test('the demo adds its cast to an empty workspace, and sets it talking', async () => {
  const { api, agents } = await agentsHost();
  const cast = await agents.demo();
  expect(cast.length).toBe(7);
  expect(cast.filter(({ status }) => status.type !== 'connected')).toEqual([]);
  await expect.poll(contentsOf(api, 'Desk')).toContain('3 to 5 working days');
  await expect.poll(contentsOf(api, 'Seller')).toContain('receipt');
});
