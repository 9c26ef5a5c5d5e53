import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { modulePath } from '../../base/node/paths.ts';
import { testHost, testWorkspace } from '../../main/host/test-support/test-host.ts';
import { rawPeer } from '../../relay/test-support/raw-peer.ts';

const argumentsFor = ({ root }, args) => [modulePath('cli/main'), '--workspace', root, ...args];
const run = (workspace, ...args) => promisify(execFile)(process.execPath, argumentsFor(workspace, args));

function start(workspace, ...args) {
  const child = spawn(process.execPath, argumentsFor(workspace, args), {
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  onTestFinished(() => child.kill('SIGKILL'));
  let output = '';
  child.stdout.on('data', (chunk) => {
    output += chunk;
  });
  return { output: () => output, stop: () => child.kill() && once(child, 'exit') };
}

test('the relay alone records, and `messages` reads that with nothing running', async () => {
  const workspace = testWorkspace();
  const config = join(workspace.root, 'server_config.json');
  writeFileSync(config, '{"port": "0"}');
  const relay = start(workspace, 'relay', '--config', config, '--json');
  await expect.poll(relay.output).toContain('}');
  const peer = await rawPeer(JSON.parse(relay.output()).address);
  peer.send({ kind: 'offer', n: 1 }, { kind: 'bid' }, { kind: 'offer', n: 2 });
  peer.write('=1+1 \x1b[2J');
  peer.socket.end();
  await peer.closed;
  expect(await relay.stop()).toEqual([0, null]);

  const [json, csv] = await Promise.all([
    run(workspace, 'messages', 'kind:offer', '-n', '1', '--json'),
    run(workspace, 'messages', '--all', '--format', 'csv'),
  ]);
  expect(JSON.parse(json.stdout)).toMatchObject([
    { id: 3, sender: peer.address, payload: { kind: 'offer', n: 2 } },
  ]);
  expect(csv.stdout.trimEnd().split('\r\n')).toHaveLength(5);
  expect(csv.stdout).toContain(`"'=1+1`);

  writeFileSync(workspace.database, readFileSync(workspace.database).fill(0xff, 8192, 131_072));
  await expect(run(workspace, 'messages')).rejects.toThrow('The database is damaged. It was left as it is.');
});

test('`send` reaches `messages --follow`, and a mistake exits with its cause', async () => {
  const { workspace, api } = await testHost();
  await api.messages.send({ text: 'before \x1b[2J', raw: true });
  const follower = start(workspace, 'messages', '--follow');
  await expect.poll(follower.output).toContain('before');
  expect((await run(workspace, 'send', '{"price": 10.0}')).stdout).toBe('Sent as message 2.\n');
  await expect.poll(follower.output).toMatch(/You +\[injected\] \{"price":10\.0\}\n$/);
  expect(follower.output()).not.toContain('\x1b');
  expect(await follower.stop()).toEqual([0, null]);
  await expect(run(workspace, 'send', '{oops')).rejects.toMatchObject({
    code: 1,
    stderr: expect.stringContaining('not valid JSON'),
  });
});
