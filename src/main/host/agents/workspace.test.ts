import { cpSync, existsSync, readdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { openEditorWithoutHost } from '../../../workspace/agents/editor.ts';
import { examplePath } from '../../../workspace/agents/examples.ts';
import { placeExample } from '../../../workspace/agents/templates.ts';
import { testWorkspace } from '../test-support/test-host.ts';
import { agentsHost, joinRelay, nodeScriptAgent, writeAgentFiles } from './test-support/agents.ts';

const echoKey = nodeScriptAgent(`${joinRelay}
  process.stdin.on('data', (line) => {
    console.log('key', process.env.TEST_KEY, String(line).trim());
    socket.write(JSON.stringify(process.env.TEST_KEY) + '\\n');
  });`);

test('a running host follows changes made on the disk, and names a file that has become faulty', async () => {
  const { agents, workspace, write } = await agentsHost();
  write('Door', nodeScriptAgent(''));
  const feed = await agents.watch();
  const until = async (met) => {
    while (!met((await feed.next()).value));
  };
  await until(({ groups }) => groups.length === 0);
  await openEditorWithoutHost(workspace).groups.save({ name: 'Shop', members: ['Door'] });
  await until(({ groups }) => groups.length === 1);
  writeFileSync(join(workspace.data, 'settings.json'), '{');
  await until(({ notices }) => notices.some(({ message }) => message.includes('settings.json')));
  expect((await agents.list()).groups).toHaveLength(1);
});

test('a secret that is replaced or deleted stays masked in all that its holder prints and sends', async () => {
  const { api, agents, write, start, printed } = await agentsHost();
  write('Holder', echoKey);
  await agents.secrets.set({ name: 'TEST_KEY', value: 'first-canary' });
  await agents.secrets.give({ name: 'TEST_KEY', agents: ['Holder'] });
  await start('Holder');
  await agents.secrets.set({ name: 'TEST_KEY', value: 'second-canary' });
  await agents.terminal.write({ name: 'Holder', text: 'replaced\r' });
  await printed('Holder', /^key \[secret\] replaced$/m);
  await agents.secrets.remove({ name: 'TEST_KEY' });
  await agents.terminal.write({ name: 'Holder', text: 'delte\x7f\x7feted\r' });
  await printed('Holder', /^deleted\nkey \[secret\] deleted$/m);
  expect((await agents.terminal.read({ name: 'Holder' })).text).not.toContain('canary');
  const sent = async () => (await api.messages.page({})).messages.map(({ content }) => content);
  await expect.poll(sent).toEqual(['"[secret]"', '"[secret]"']);
});

test('while its folder is renamed a workspace keeps its agents running, says so, and writes nothing', async () => {
  const { agents, workspace, write, start } = await agentsHost();
  write('Holder', echoKey);
  const { run } = await start('Holder');
  const moved = `${workspace.root}-moved`;
  renameSync(workspace.root, moved);
  try {
    const changes = [
      () => agents.secrets.set({ name: 'TEST_KEY', value: 'canary-value' }),
      () => agents.create({ name: 'New', template: 'python' }),
      () => agents.config.change({ name: 'Holder', reload: false }),
      () => agents.restart({ names: ['Holder'] }),
      () => agents.remove({ name: 'Holder' }),
    ];
    for (const change of changes) await expect(change()).rejects.toMatchObject({ code: 'folder_moved' });
    await agents.terminal.write({ name: 'Holder', text: 'hello\r' });
    await expect.poll(async () => (await agents.terminal.read({ name: 'Holder' })).text).toContain('key ');
    await agents.logs({ name: 'Holder' });
    expect(await agents.list()).toMatchObject({
      agents: [{ run, status: { type: 'connected' } }],
      notices: [{ message: expect.stringContaining('was moved') }],
    });
    expect(existsSync(workspace.root)).toBe(false);
  } finally {
    renameSync(moved, workspace.root);
  }
  await agents.create({ name: 'New', template: 'python' });
  expect(await agents.list()).toMatchObject({ agents: [{ run }, { name: 'New' }], notices: [] });
});

test('logs go to the trash with their agent, come back with it, and are deleted with it', async () => {
  const { agents, workspace, write, start, printed, output } = await agentsHost();
  write('Old', nodeScriptAgent(`${joinRelay} console.log('old words');`, { instances: { 2: {} } }));
  await agents.groups.save({ name: 'Pair', members: ['Old', 'Old#2'], together: true });
  await agents.groups.start({ name: 'Pair' });
  await printed('Old#2', /old words/);
  const { id } = await agents.remove({ name: 'Old' });
  await expect(agents.groups.start({ name: 'Pair' })).rejects.toThrow('The group Pair lacks Old, Old#2.');

  write('Old', nodeScriptAgent(`console.log('new words');`));
  expect(await output('Old')).toBe('');
  await start('Old');
  await agents.remove({ name: 'Old' });
  await agents.trash.restore({ id });
  expect(await output('Old#2')).toContain('old words');
  expect(await output('Old')).not.toContain('new words');

  await agents.remove({ name: 'Old' });
  writeAgentFiles(workspace.data, {
    'trash/1-first/agent_Older/agent.py': '',
    'logs/Older.log': '',
    'logs/Other.log': '',
  });
  await agents.trash.empty();
  expect(readdirSync(workspace.data, { recursive: true }).filter((path) => path.endsWith('.log'))).toEqual([
    join('logs', 'Other.log'),
  ]);
});

test("the demo takes an example that is unchanged, and never the user's own agent of that name", async () => {
  const workspace = testWorkspace('Door');
  writeAgentFiles(join(workspace.agents, 'agent_Buyer'), { 'agent.ts': '// Spends real money.' });
  cpSync(examplePath('Seller'), join(workspace.agents, 'agent_Seller'), { recursive: true });
  writeAgentFiles(join(workspace.agents, 'agent_Seller'), { 'agent.json': { command: ['./sell'] } });
  const place = () =>
    Promise.all(['Door', 'Buyer', 'Seller', 'Oracle'].map((name) => placeExample(workspace, name)));

  expect(await place()).toEqual([
    { name: 'Door', added: false },
    { name: 'DemoBuyer', added: true },
    { name: 'DemoSeller', added: true },
    { name: 'Oracle', added: true },
  ]);
  expect((await place()).filter(({ added }) => added)).toEqual([]);

  // Its desk asks the demo's own copy of an agent whose name was taken.
  const placeDesk = () => placeExample(workspace, 'Desk', { Triage: 'DemoTriage' });
  expect([await placeDesk(), await placeDesk()].map(({ added }) => added)).toEqual([true, false]);
  expect(readFileSync(join(workspace.agents, 'agent_Desk', 'agent.ts'), 'utf8')).toContain(
    "ask('DemoTriage'",
  );
});
