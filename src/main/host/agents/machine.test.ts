import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { modulePath } from '../../../base/node/paths.ts';
import { connectToHost } from '../../../cli/connect.ts';
import { readProcessTable } from '../../../launch/executor/process-table.ts';
import { ProcessTree } from '../../../launch/executor/process-tree.ts';
import { testWorkspace } from '../test-support/test-host.ts';
import { agentsHost, alive, joinRelay, nodeScriptAgent, writeAgentFiles } from './test-support/agents.ts';

test('killing the host leaves no process, not even one that ignores its terminal', async () => {
  const workspace = testWorkspace('Door', 'Turnstile');
  const deaf = `process.on('SIGHUP', () => {}).on('SIGTERM', () => {}).on('uncaughtException', () => {}); setInterval(() => {}, 1000);`;
  writeAgentFiles(join(workspace.agents, 'agent_Deaf'), nodeScriptAgent(joinRelay + deaf));
  const args = [modulePath('cli/main'), 'serve', '--workspace', workspace.root, '--relay-port', '0'];
  const host = spawn(process.execPath, args, { stdio: ['ignore', 'pipe', 'ignore'], detached: true });
  const tree = new ProcessTree({ root: host.pid });
  onTestFinished(() => tree.end(0));
  await once(host.stdout, 'data');

  const { api, close } = await connectToHost(workspace);
  const started = await api.agents.start({ names: ['Deaf', 'Door', 'Turnstile'], wait: true });
  expect(started.map(({ status }) => status.type)).toEqual(['connected', 'connected', 'connected']);
  close();
  await tree.refresh();
  const pids = tree.members.map(({ pid }) => pid);
  expect(pids).toEqual(expect.arrayContaining(started.map(({ run }) => run.pid)));

  host.kill('SIGKILL');
  await expect.poll(() => alive(pids)).toEqual([]);
});

test('the next host ends what a record names, but not a stranger with the same pid', async () => {
  const [leftover, stranger] = [0, 1].map(() => spawn('sleep', ['600'], { stdio: 'ignore' }));
  onTestFinished(() => void [leftover, stranger].map((child) => child.kill()));
  const { started } = (await readProcessTable()).find(({ pid }) => pid === leftover.pid);
  const workspace = testWorkspace();
  const processes = [
    { pid: leftover.pid, started },
    { pid: stranger.pid, started: 'at another time' },
  ];
  writeAgentFiles(workspace.data, { 'run/old.processes.json': { version: 1, processes } });

  await agentsHost(workspace);
  expect(await alive([leftover.pid, stranger.pid])).toEqual([stranger.pid]);
});

/** A desktop launch: a bare PATH, and a home whose profile is the given text. */
function openFromDesktop(profile) {
  const workspace = testWorkspace();
  const home = writeAgentFiles(join(workspace.root, 'home'), {
    '.profile': profile,
    'tools/rare-tool': '#!/bin/sh\necho found; exec sleep 600',
  });
  chmodSync(join(home, 'tools/rare-tool'), 0o755);
  for (const [name, value] of Object.entries({ HOME: home, SHELL: '/bin/sh', PATH: '/usr/bin:/bin' }))
    vi.stubEnv(name, value);
  onTestFinished(() => void vi.unstubAllEnvs());
  return agentsHost(workspace);
}

test("agents find the programs that the user's shell profile adds", async () => {
  const { write, start, printed } = await openFromDesktop('echo Welcome; export PATH="$HOME/tools:$PATH"');
  write('Tool', { 'agent.json': { command: ['rare-tool'], relay: false } });
  expect((await start('Tool')).status.type).toBe('off_relay');
  await printed('Tool', /found/);
});

test('a profile that hangs is reported, agents still start, and a late answer is used', async () => {
  const profile = 'until [ -e "$HOME/go" ]; do sleep 0.1; done; export PATH="$HOME/tools:$PATH"';
  const { agents, workspace, write, start } = await openFromDesktop(profile);
  write('Plain', nodeScriptAgent(joinRelay));
  write('Tool', { 'agent.json': { command: ['rare-tool'], relay: false } });
  expect((await start('Plain')).status.type).toBe('connected');
  expect((await agents.list()).notices).toMatchObject([{ subject: 'Login shell', level: 'warning' }]);

  writeAgentFiles(workspace.root, { 'home/go': '' });
  await expect.poll(async () => (await agents.list()).notices).toEqual([]);
  expect((await start('Tool')).status.type).toBe('off_relay');
});
