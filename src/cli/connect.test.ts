import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { expect, onTestFinished, test, vi } from 'vitest';
import { modulePath } from '../base/node/paths.ts';
import { testHost, testWorkspace } from '../main/host/test-support/test-host.ts';
import { listQuickly } from './agents/quick-list.ts';
import { findHost } from './connect.ts';

test('a suspended host is named, and only a dead one is not running', async () => {
  const workspace = testWorkspace();
  const args = [modulePath('cli/main'), 'serve', '--workspace', workspace.root, '--relay-port', '0'];
  const host = spawn(process.execPath, args, { stdio: ['ignore', 'pipe', 'ignore'] });
  onTestFinished(() => void host.kill('SIGKILL'));
  await once(host.stdout, 'data');

  host.kill('SIGSTOP');
  await expect(findHost(workspace, 200)).rejects.toThrow(`running in this workspace as process ${host.pid}`);
  host.kill('SIGKILL');
  await once(host, 'exit');
  expect(await findHost(workspace)).toBeUndefined();
});

test('the plain `ls` is one request to the host, and leaves all else to the full command', async () => {
  const { workspace } = await testHost();
  const printed = vi.spyOn(process.stdout, 'write').mockReturnValue(true);
  const list = (...args) => listQuickly(['--workspace', workspace.root, 'ls', ...args]);

  expect(await list('--json')).toBe(true);
  expect(await list()).toBe(true);
  for (const args of [['--usage'], ['--on', 'other'], ['--help'], ['extra']])
    expect(await list(...args)).toBe(false);
  expect(await listQuickly(['--workspace', testWorkspace().root, 'ls'])).toBe(false);
  expect(printed.mock.calls).toEqual([['[]\n'], ['No agents yet. `conclave new NAME` makes one.\n']]);
});
