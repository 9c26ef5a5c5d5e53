import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { modulePath } from '../../base/node/paths.ts';
import { agentsHost, joinRelay, script, writeFiles } from '../../main/host/agents/test-support/agents.ts';
import { testWorkspace } from '../../main/host/test-support/test-host.ts';

function commandLine({ root }) {
  return (args, input = '') =>
    new Promise((resolve) => {
      const words = [modulePath('cli/main'), '--workspace', root, ...args.split(' ')];
      execFile(process.execPath, words, { cwd: root }, (error, stdout, stderr) =>
        resolve({ code: error?.code ?? 0, stdout, stderr }),
      ).stdin.end(input);
    });
}

test('the command line imports, configures, starts, types to and stops an agent', async () => {
  const { workspace, printed } = await agentsHost();
  const conclave = commandLine(workspace);
  const source = `${joinRelay} process.stdin.on('data', (line) => console.log(process.argv[2], process.env.MOOD, process.env.TEST_KEY, String(line)));`;
  writeFiles(join(workspace.root, 'guest'), script(source));

  await conclave('import guest --name Guest');
  expect(await conclave('start Guest')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('conclave trust'),
  });
  await conclave('trust agent_Guest');
  await conclave('config Guest --env MOOD=a=b -- --loud');
  await conclave('secrets set TEST_KEY --grant Guest', 'canary-value\n');
  expect(await conclave('start Guest')).toMatchObject({ code: 0, stdout: 'Guest  connected\n' });
  await conclave('input Guest hello');
  await printed('Guest', /--loud/);
  expect((await conclave('logs Guest --search loud')).stdout).toBe('--loud a=b [secret] hello\n');
  expect(JSON.parse((await conclave('stop --all --json')).stdout)).toMatchObject([
    { name: 'Guest', status: { type: 'stopped' } },
  ]);
});

test('a start that fails exits non-zero, and ls shows the cause', async () => {
  const { workspace, write } = await agentsHost();
  const conclave = commandLine(workspace);
  write('Bad', script(`\nthrow new Error('no stock');`));
  expect(await conclave('start Bad')).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/main\.mjs:2: Error: no stock/),
  });
  expect((await conclave('ls')).stdout).toMatch(/Bad +command +crashed .*no stock/);
});

test('with no host, folders can still be managed, and what needs one says so', async () => {
  const conclave = commandLine(testWorkspace());
  expect((await conclave('new Lamp --template python')).stdout).toMatch(/agent_Lamp\n$/);
  expect(await conclave('start Lamp')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('conclave serve'),
  });
});
