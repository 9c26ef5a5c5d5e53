import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { modulePath } from '../../base/node/paths.ts';
import { member } from '../../main/host/cluster/test-support/cluster.ts';
import { testHost, testWorkspace } from '../../main/host/test-support/test-host.ts';
import { natsServer } from '../../relay/test-support/nats-server.ts';

async function run({ root }, line, input = '') {
  const args = [modulePath('cli/main'), '--workspace', root, ...line.split(' ')];
  const running = promisify(execFile)(process.execPath, args);
  running.child.stdin.end(input);
  return (await running).stdout;
}

test('the command line joins a cluster, sends an agent, and drives another host', async () => {
  const { address } = await natsServer(['-js', '--auth', 'nats-token']);
  const lab = await member('lab', { nats: `nats-token@${address}`, allowControl: true });
  const desk = testWorkspace('Door');
  const [token] = await Promise.all([
    run(lab.workspace, 'cluster token'),
    run(desk, `cluster join ${address} --name desk --ask-token`, 'nats-token'),
  ]);
  // So far nothing was running at the desk.
  await testHost(desk);
  await run(desk, 'cluster unlock lab', token);
  expect(await run(desk, 'cluster send Door lab --as Gate --start')).toBe('Gate  connected\n');
  await lab.api.messages.send({ text: '{"op": "status"}' });
  await lab.api.loom.cast({ spec: { gates: [], wards: { maxTurns: 2 } }, intent: 'From the lab' });
  await expect.poll(async () => (await lab.api.loom.store.list({})).at(-1)?.kind).toBe('end');

  const lines = ['cluster', 'flow Gate --on lab', 'messages --on lab', 'loom export --on lab'];
  const [hosts, flow, messages, threads] = await Promise.all(lines.map((line) => run(desk, line)));
  expect(hosts).toMatch(/^desk +this host.*\nlab +connected/m);
  expect(flow).toMatch(/receiver.*-->/);
  expect(messages).toMatch(/You +\[injected\]/);
  expect(threads).toContain('From the lab');
  await expect(run(desk, 'dna check . --on lab')).rejects.toThrow('cannot act on another host');
});
