import { connect } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { agentsHost, alive, joinRelay, nodeScriptAgent } from './test-support/agents.ts';

test('an agent gets its arguments and environment, takes input, and stops', async () => {
  const { agents, write, start, printed } = await agentsHost();
  const source = `${joinRelay}
    console.log(process.argv.slice(2).join('|'), process.env.FROM_FILE, process.env.BOTH, process.stdin.isTTY);
    process.stdin.on('data', (line) => console.log('got', String(line).trim()));`;
  write('Café 1', {
    ...nodeScriptAgent(source, { args: ['a b', '$HOME'], env: { BOTH: 'config' } }),
    '.env': 'FROM_FILE=é\nBOTH=file',
  });

  const { status, run } = await start('agent_Café 1');
  expect(status.type).toBe('connected');
  await printed('Café 1', /a b\|\$HOME é config true/);
  await agents.terminal.write({ name: 'Café 1', text: 'héllo\r' });
  await printed('Café 1', /got héllo/);

  expect(await agents.stop({ names: ['Café 1'] })).toMatchObject([{ status: { type: 'stopped' } }]);
  expect(await alive([run.pid])).toEqual([]);
  await expect(agents.terminal.write({ name: 'Café 1', text: 'x' })).rejects.toMatchObject({
    code: 'not_running',
  });
});

test("a command's messages carry its name, whichever way it learns the address", async () => {
  const { api, write, start } = await agentsHost();
  const { state } = await api.messages.relay.status();
  const say = (port) => `
    import { connect } from 'node:net';
    import { readFileSync } from 'node:fs';
    connect(Number(${port}), '127.0.0.1').resume().write('"hello"\\n');`;
  write('Env', nodeScriptAgent(say('process.env.CONCLAVE_PORT')));
  write(
    'Config',
    nodeScriptAgent(say('JSON.parse(readFileSync(process.argv[2])).port'), { args: ['{config}'] }),
  );
  write('Fixed', nodeScriptAgent(say(state.address.split(':')[1])));

  for (const name of ['Env', 'Config', 'Fixed']) expect((await start(name)).status.type).toBe('connected');
  const senders = async () => (await api.messages.page({})).messages.map(({ sender }) => sender).sort();
  await expect.poll(senders).toEqual(['Config', 'Env', 'Fixed']);
});

test("a live process is not connected, and a stranger's connection does not make it so", async () => {
  const { api, agents, write, printed } = await agentsHost();
  write('Shy', nodeScriptAgent(`console.log('up'); setInterval(() => {}, 1000);`));
  await agents.start({ names: ['Shy'] });
  await printed('Shy', /up/);
  const { state } = await api.messages.relay.status();
  const stranger = connect(Number(state.address.split(':')[1]), '127.0.0.1');
  onTestFinished(() => void stranger.destroy());
  stranger.write('"hello"\n');
  await expect.poll(async () => (await api.messages.page({})).messages).toHaveLength(1);
  expect((await agents.get({ name: 'Shy' })).status).toEqual({ type: 'starting' });
});

test.each(['stop', 'close'])('%s ends the whole tree, detached and deaf children included', async (how) => {
  const host = await agentsHost();
  const child = `process.on('SIGTERM', () => {}).on('SIGHUP', () => {}); console.log('child', process.pid, 'up'); setInterval(() => {}, 1000);`;
  host.write(
    'Parent',
    nodeScriptAgent(`${joinRelay}
      import { spawn } from 'node:child_process';
      spawn(process.execPath, ['-e', ${JSON.stringify(child)}], { detached: true, stdio: 'inherit' });`),
  );
  const { run } = await host.start('Parent');
  const pids = [run.pid, Number(await host.printed('Parent', /child (\d+) up/))];
  expect(await alive(pids)).toEqual(pids);
  await (how === 'stop' ? host.agents.stop({ names: ['Parent'] }) : host.close());
  expect(await alive(pids)).toEqual([]);
});

test.runIf(process.platform === 'linux')('a daemon does not outlive the agent that started it', async () => {
  const { write, start, printed } = await agentsHost();
  const daemon = `setsid sh -c 'echo $$ >pid; exec sleep 600' >/dev/null 2>&1 </dev/null &`;
  write('Daemon', {
    'agent.json': { command: ['sh', '-c', `(${daemon}); until [ -s pid ]; do sleep 0.01; done; cat pid`] },
  });
  expect((await start('Daemon')).status.type).toBe('exited');
  expect(await alive([Number(await printed('Daemon', /^(\d+)$/m))])).toEqual([]);
});

test('a crash loop backs off, and then stops with the real error', async () => {
  const { agents, write, status, output } = await agentsHost();
  write(
    'Loop',
    nodeScriptAgent(`\nthrow new RangeError('no such lot');`, {
      restart: { when: 'on_failure', max_retries: 2, delay_ms: 1 },
    }),
  );
  await agents.start({ names: ['Loop'] });
  await status('Loop').toMatchObject({
    type: 'crashed',
    crashLoop: true,
    exit: { code: 1 },
    error: {
      message: 'RangeError: no such lot',
      where: { file: expect.stringMatching(/conclave é.*main\.mjs$/), line: 2 },
    },
  });
  expect((await agents.get({ name: 'Loop' })).restarts).toBe(2);
  expect((await output('Loop')).match(/── Starting/g)).toHaveLength(3);
});

test('Stop cancels a restart that is waiting, and a clean exit is no failure', async () => {
  const { agents, write, status } = await agentsHost();
  write('Wait', nodeScriptAgent('process.exit(3)', { restart: { when: 'always', delay_ms: 600_000 } }));
  write('Done', nodeScriptAgent('', { restart: { when: 'on_failure' } }));
  await agents.start({ names: ['Wait', 'Done'] });
  await status('Wait').toMatchObject({ type: 'restarting', attempt: 1 });
  await status('Done').toEqual({ type: 'exited' });
  expect(await agents.stopAll()).toMatchObject([{ name: 'Wait', status: { type: 'stopped' } }]);
});

test('a stop that overtakes its start leaves nothing running', async () => {
  const { agents, write } = await agentsHost();
  write('Brief', nodeScriptAgent(joinRelay));
  const [started] = await Promise.all([
    agents.start({ names: ['Brief'], wait: true }),
    agents.stop({ names: ['Brief'] }),
  ]);
  expect(started).toMatchObject([{ status: { type: 'stopped' }, run: undefined }]);
});

test.each([
  ['Ctrl+C', (agents) => agents.terminal.write({ name: 'Flood', text: '\x03' })],
  ['Stop', (agents) => agents.stop({ names: ['Flood'] })],
])('under a flood of output, others still talk, memory is bounded and %s works', async (_, end) => {
  const { api, agents, write, start, status } = await agentsHost();
  const flood = `
    import { writeSync } from 'node:fs';
    process.on('SIGINT', () => {}).on('SIGTERM', () => {});
    writeSync(1, 'x'.repeat(600_000) + '\\n');
    for (;;) writeSync(1, 'flood '.repeat(20) + '\\n');`;
  write('Flood', nodeScriptAgent(flood, { relay: false, restart: { when: 'always' } }));
  write('Talker', nodeScriptAgent(`${joinRelay} socket.write('"still here"\\n');`));
  await start('Flood');
  const read = () => agents.terminal.read({ name: 'Flood' });
  await expect.poll(async () => (await read()).cursor).toBeGreaterThan(900_000);
  expect((await read()).text.length).toBeLessThanOrEqual(200_000);

  await start('Talker');
  await expect.poll(async () => (await api.messages.page({})).messages).toMatchObject([{ sender: 'Talker' }]);
  await end(agents);
  await status('Flood').toEqual({ type: 'stopped' });
  const { lines } = await agents.logs({ name: 'Flood', search: 'xxx' });
  expect(lines.map(({ text }) => text.slice(-11))).toEqual([' [line cut]']);
});

test('usage covers CPU, memory and message rates', async () => {
  const { agents, write, start } = await agentsHost();
  write('Busy', nodeScriptAgent(`${joinRelay} setInterval(() => socket.write('1\\n'), 20);`));
  await start('Busy');
  for await (const { Busy } of await agents.usage()) {
    if (Busy.sent === 0) continue;
    expect(Busy.memoryBytes).toBeGreaterThan(10e6);
    expect(Busy.cpu).toBeGreaterThanOrEqual(0);
    expect(Busy.received).toBe(0);
    break;
  }
});

test('logs outlive the host, and are searched across agents', async () => {
  const first = await agentsHost();
  for (const name of ['A', 'B']) {
    first.write(name, nodeScriptAgent(`console.log('\\x1b[31mLot ${name} sold\\x1b[0m\\nother');`));
    await first.start(name);
  }
  await first.close();
  const { agents } = await agentsHost(first.workspace);
  expect(await agents.logs({ search: 'lot ' })).toMatchObject({
    total: 2,
    lines: [
      { name: 'A', text: 'Lot A sold' },
      { name: 'B', text: 'Lot B sold' },
    ],
  });
  expect((await agents.terminal.read({ name: 'B' })).text).toContain('Lot B sold');
});
