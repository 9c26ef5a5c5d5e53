import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { modulePath } from '../../base/node/paths.ts';
import { loomHost, mockModel, parseJsonLines } from '../../main/host/loom/test-support/loom-host.ts';
import { testWorkspace } from '../../main/host/test-support/test-host.ts';

function conclave({ root }, args, model = {}) {
  const unset = { OPENAI_BASE_URL: undefined, OPENAI_MODEL: undefined, OPENAI_API_KEY: undefined };
  return new Promise((resolve) => {
    execFile(
      process.execPath,
      [modulePath('cli/main'), '--workspace', root, ...args],
      { env: { ...process.env, ...unset, ...model } },
      (error, stdout, stderr) => resolve({ code: error?.code ?? 0, stdout, stderr }),
    );
  });
}

const loom = (workspace, ...args) => conclave(workspace, ['loom', ...args]);

test("an agent's thread is forked with the app running or not, and moves to another workspace", async () => {
  const host = await loomHost(testWorkspace('Oracle'));
  const { workspace } = host;
  await host.start('Oracle');
  await host.api.messages.send({ text: '{"op": "ask", "text": "What is 6 times 7?"}' });
  await expect.poll(host.threads).toMatchObject([{ status: 'completed' }]);
  const [{ id, observation }] = await host.turns();

  const twice = await loom(
    workspace,
    'fork',
    id,
    '--times',
    '2',
    '--result',
    `${observation.gates[0].id}=43`,
  );
  expect(twice).toMatchObject({ code: 0, stderr: '2 of 2 completed.\n' });
  expect(twice.stdout.match(/completed +6 times 7 gives 43/g)).toHaveLength(2);
  await host.close();

  const model = await mockModel(() => ({ text: 'Another model.' }));
  const other = await loom(workspace, 'fork', id, 'And now?', '--base-url', model.baseUrl, '--model', 'm');
  expect(other).toMatchObject({ code: 0, stdout: 'Another model.\n' });

  const file = join(workspace.root, 'loom.jsonl');
  await loom(workspace, 'export', '-o', file);
  const text = readFileSync(file, 'utf8');
  expect(parseJsonLines(text).map((line) => line.parent_id)).toEqual([null, id, id, id, id]);
  expect(await loom(workspace, 'export', '--thread', 'nothing', '-o', file)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('no turn "nothing"'),
  });

  const elsewhere = testWorkspace();
  expect((await loom(elsewhere, 'import', file)).stdout).toBe('Imported 5 turns.\n');
  expect((await loom(elsewhere, 'export')).stdout).toBe(text);
});

test("a cast is forked by its entity's id with the shell's model, and never with a script in its place", async () => {
  const host = await loomHost(testWorkspace());
  const { workspace } = host;
  const { baseUrl } = await mockModel(() => ({ text: 'From the shell.' }));
  const model = { OPENAI_BASE_URL: baseUrl, OPENAI_MODEL: 'm' };
  await conclave(workspace, ['cast', 'Hello'], model);
  const [{ entityId }] = await host.entries();
  const fork = ['loom', 'fork', entityId, 'Again'];

  expect(await conclave(workspace, fork, model)).toMatchObject({ code: 0, stdout: 'From the shell.\n' });
  const twice = await conclave(workspace, [...fork, '--times', '2'], model);
  expect(twice.stdout.match(/completed +From the shell/g)).toHaveLength(2);
  expect(await conclave(workspace, [...fork, '--times', '2'])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('No model is set'),
  });
});

test("the shell's model never takes an agent's thread", async () => {
  const host = await loomHost(testWorkspace('Oracle'));
  const { baseUrl, requests } = await mockModel(() => ({ text: 'From the shell.' }));
  await host.start('Oracle');
  await host.api.messages.send({ text: '{"op": "ask", "text": "What is 6 times 7?"}' });
  await expect.poll(host.threads).toMatchObject([{ status: 'completed' }]);
  const [{ id }] = await host.turns();

  const shell = { OPENAI_BASE_URL: baseUrl, OPENAI_MODEL: 'm' };
  const { stdout } = await conclave(host.workspace, ['loom', 'fork', id], shell);
  expect(stdout).toContain('6 times 7 gives 42');
  expect(requests).toEqual([]);
});
