import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { modulePath } from '../../base/node/paths.ts';
import { Execution } from '../../launch/executor/execution.ts';
import { inTerminal } from '../../launch/executor/terminal.ts';
import {
  agentsHost,
  joinRelay,
  nodeScriptAgent,
  writeAgentFiles,
} from '../../main/host/agents/test-support/agents.ts';
import { testWorkspace } from '../../main/host/test-support/test-host.ts';
import { openEditorWithoutHost } from '../../workspace/agents/editor.ts';
import { openSecrets } from '../../workspace/secrets/secrets.ts';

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
  writeAgentFiles(join(workspace.root, 'guest'), nodeScriptAgent(source));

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
  write('Bad', nodeScriptAgent(`\nthrow new Error('no stock');`));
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

test.each(['with', 'without'])('commands that run at once %s a host lose no change', async (host) => {
  const { workspace } = host === 'with' ? await agentsHost() : { workspace: testWorkspace() };
  for (const name of ['A', 'B', 'C'])
    writeAgentFiles(join(workspace.agents, `agent_${name}`), nodeScriptAgent(''));
  const editor = openEditorWithoutHost(workspace);
  await editor.secrets.set({ name: 'KEY', value: 'canary-value' });
  await editor.secrets.give({ name: 'KEY', agents: ['A', 'B', 'C'] });

  const commands = [
    'secrets revoke KEY A',
    'secrets revoke KEY B',
    'config C --env X=1',
    'config C --env Y=2',
  ];
  const results = await Promise.all(commands.map((words) => commandLine(workspace)(words)));
  expect(results.map(({ stderr }) => stderr).join('')).toBe('');
  expect((await editor.secrets.list()).secrets).toEqual([{ name: 'KEY', agents: ['C'] }]);
  expect((await editor.config.get({ name: 'C' })).env).toEqual({ X: '1', Y: '2' });
  expect(existsSync(workspace.database)).toBe(host === 'with');
});

test('a change that reaches other instances or a group says so', async () => {
  const { workspace, agents, write } = await agentsHost();
  const conclave = commandLine(workspace);
  write('Door', nodeScriptAgent(joinRelay, { args: ['--wide'], instances: { 2: { args: ['--narrow'] } } }));
  await agents.groups.save({ name: 'Hall', members: ['Door#2'] });
  await agents.groups.start({ name: 'Hall' });

  const changed = await conclave('config Door#2 --restart always --unset args');
  expect(changed.stderr).toBe('Changed for all 2 instances of Door: restart.\n');
  expect(JSON.parse(changed.stdout)).toMatchObject({ args: ['--wide'] });
  expect((await conclave('remove Door')).stderr).toMatch(
    /^Stopped Door#2\.\n.*\nThe group Hall cannot start/,
  );
});

test.each([
  [
    'a PEM block',
    '-----BEGIN KEY-----\rcanary\rmore\r-----END KEY-----\r',
    '-----BEGIN KEY-----\ncanary\nmore\n-----END KEY-----',
  ],
  ['marked lines', '\x1b[200~{\r\n "canary": 1\r\n}\x1b[201~x\x7f\r', '{\n "canary": 1\n}'],
])('a secret pasted into a terminal as %s keeps its line breaks', async (_, keys, value) => {
  const workspace = testWorkspace();
  const args = [modulePath('cli/main'), '--workspace', workspace.root, 'secrets', 'set', 'KEY'];
  let shown = '';
  const command = { file: process.execPath, args, cwd: workspace.root, env: process.env };
  const terminal = new Execution(command, inTerminal(), (text) => {
    shown += text;
  });
  await expect.poll(() => shown).toContain('Value of KEY');
  terminal.write(keys);
  await terminal.ended;
  expect(openSecrets(workspace).get('KEY')).toBe(value);
  expect(shown).not.toContain('canary');
});
