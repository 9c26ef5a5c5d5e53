import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { expect, onTestFinished, test } from 'vitest';
import { modulePath } from '../base/node/paths.ts';
import { testWorkspace } from '../main/host/test-support/test-host.ts';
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
