import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { agentsHost, joinRelay, listeningAgent, nodeScriptAgent } from './test-support/agents.ts';

test('instances run side by side, each with its own name, arguments and log', async () => {
  const { agents, write, printed } = await agentsHost();
  write(
    'Bidder',
    nodeScriptAgent(`${joinRelay} console.log(process.env.CONCLAVE_AGENT, process.argv[2]);`, {
      args: ['low'],
    }),
  );
  await agents.addInstances({ name: 'Bidder', label: 'rich', args: ['high'] });
  const { run } = (await agents.start({ names: ['Bidder'], wait: true }))[0];
  expect(await agents.addInstances({ name: 'Bidder', count: 2 })).toMatchObject([
    { name: 'Bidder#2' },
    { name: 'Bidder#3' },
  ]);
  await agents.start({ names: ['Bidder#rich', 'Bidder#2'], wait: true });
  await printed('Bidder#rich', /Bidder#rich high/);
  await printed('Bidder#2', /Bidder#2 low/);

  await agents.remove({ name: 'Bidder#rich' });
  const rows = (await agents.list()).agents;
  expect(rows.map(({ name, status }) => `${name} ${status.type}`)).toEqual([
    'Bidder connected',
    'Bidder#2 connected',
    'Bidder#3 stopped',
  ]);
  expect(rows[0].run).toEqual(run);
});

test('an agent hears what is sent the moment that its start returns, however busy the host is', async () => {
  const { api, write, start, printed } = await agentsHost();
  write('Ear', listeningAgent("agent.receive('all', () => console.log('heard'));"));
  // Makes the agent's report and its connection arrive in one turn of the event loop.
  const stalling = setInterval(() => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 50), 1);
  onTestFinished(() => clearInterval(stalling));
  await start('Ear');
  await api.messages.send({ text: '{}' });
  await printed('Ear', /heard/);
});

test('a group starts in order, halts at a failure, and is kept', async () => {
  const host = await agentsHost();
  const { agents, write, printed, status } = host;
  write(
    'First',
    nodeScriptAgent(
      `console.log('waiting'); await new Promise((go) => process.stdin.once('data', go)); ${joinRelay}`,
    ),
  );
  write('Second', nodeScriptAgent(joinRelay));
  write('Broken', nodeScriptAgent('process.exit(1)'));
  await agents.groups.save({ name: 'Pair', members: ['agent_First', 'Second'] });

  const started = agents.groups.start({ name: 'Pair' });
  await printed('First', /waiting/);
  expect((await agents.get({ name: 'Second' })).status.type).toBe('stopped');
  await agents.terminal.write({ name: 'First', text: '\r' });
  expect(await started).toMatchObject([{ status: { type: 'connected' } }, { status: { type: 'connected' } }]);
  await agents.groups.stop({ name: 'Pair' });

  await agents.groups.save({ name: 'Doomed', members: ['Broken', 'Second'], replaces: 'Pair' });
  await expect(agents.groups.start({ name: 'Doomed' })).rejects.toMatchObject({ code: 'group_failed' });
  await status('Second').toEqual({ type: 'stopped' });
  await host.close();
  const reopened = await agentsHost(host.workspace);
  expect((await reopened.agents.list()).groups).toEqual([{ name: 'Doomed', members: ['Broken', 'Second'] }]);
});

test('fifty agents start, talk and stop from one call each', async () => {
  const { api, agents, write } = await agentsHost();
  const talk = 'exec 3<>/dev/tcp/$CONCLAVE_HOST/$CONCLAVE_PORT; echo 1 >&3; exec cat <&3';
  write('Crowd', { 'agent.json': { command: ['bash', '-c', talk] } });
  const members = [
    'Crowd',
    ...(await agents.addInstances({ name: 'Crowd', count: 49 })).map(({ name }) => name),
  ];
  await agents.groups.save({ name: 'All', members, together: true });

  const started = await agents.groups.start({ name: 'All' });
  expect(started.filter(({ status }) => status.type === 'connected')).toHaveLength(50);
  const senders = async () => new Set((await api.messages.page({})).messages.map(({ sender }) => sender));
  await expect.poll(senders).toEqual(new Set(members));
  expect((await agents.stopAll()).filter(({ status }) => status.type === 'stopped')).toHaveLength(50);
});

test('a secret reaches only the agents that were picked, and shows nowhere', async () => {
  const { agents, workspace, write, start, printed } = await agentsHost();
  const value = 'canary-7f3a91c2';
  const leak = `
    const key = process.env.TEST_KEY ?? 'nothing at all';
    process.stdout.write('key ' + key.slice(0, 9));
    await new Promise((next) => setTimeout(next, 50));
    console.log(key.slice(9));
    throw new Error('bad key ' + key);`;
  for (const name of ['Picked', 'Other']) write(name, nodeScriptAgent(leak));
  await agents.secrets.set({ name: 'TEST_KEY', value });
  await agents.secrets.grant({ name: 'TEST_KEY', agents: ['agent_Picked'] });

  expect((await start('Picked')).status).toMatchObject({ error: { message: 'Error: bad key [secret]' } });
  await printed('Picked', /^key \[secret\]$/m);
  await start('Other');
  await printed('Other', /^key nothing at all$/m);
  expect((await agents.terminal.read({ name: 'Picked' })).text).not.toContain('canary');
  const files = readdirSync(workspace.data, { recursive: true, withFileTypes: true }).filter((entry) =>
    entry.isFile(),
  );
  expect(files.filter((file) => readFileSync(join(file.parentPath, file.name)).includes(value))).toEqual([]);

  await agents.remove({ name: 'Picked' });
  expect((await agents.secrets.list()).secrets).toEqual([{ name: 'TEST_KEY', agents: [] }]);
});
