import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { modulePath, packageRoot } from '../../src/base/node/paths.ts';
import { folderWith } from '../../src/client/test-support/setup.ts';
import { testHost } from '../../src/main/host/test-support/test-host.ts';

const commandsOf = (guide) =>
  [...readFileSync(join(import.meta.dirname, guide), 'utf8').matchAll(/```sh\n(.*?)```/gs)].map(
    ([, commands]) => commands,
  );

const person = { NAME: 'Test', EMAIL: 'test@example.invalid' };
const env = {
  ...process.env,
  CONCLAVE: packageRoot,
  CONCLAVE_WORKSPACE: undefined,
  ...Object.fromEntries(
    ['AUTHOR', 'COMMITTER'].flatMap((role) =>
      Object.entries(person).map(([field, value]) => [`GIT_${role}_${field}`, value]),
    ),
  ),
};

async function shell(commands, cwd) {
  const script = `conclave() { "${process.execPath}" "${modulePath('cli/main')}" "$@"; }\n${commands}`;
  return (await promisify(execFile)('bash', ['-ec', script], { cwd, env })).stdout;
}

test('the commands of the guides on the demo do what the guides say', { timeout: 180_000 }, async () => {
  const { root } = (await testHost()).workspace;
  await shell('conclave demo', root);
  const follow = (guide) => shell(commandsOf(guide).join('').replace('conclave demo\n', ''), root);

  expect(await follow('debug.md')).toMatch(/My discount code is refused.*from Desk.*Answer +triage/s);
  expect(await follow('fork.md')).toMatch(/tools: .*Halo.*costs \$99.*Billing +completed +3 /s);
  expect(await follow('merge.md')).toMatch(/Billing\/billing\.tool\.find_order.*3 to 5 working days/s);
  expect(await shell('conclave logs Clerk', root)).toMatch(/Clerk Connected/);
  expect(await follow('score.md')).toMatch(/15 of 24.*Under the threshold.*22 of 24/s);
  expect(existsSync(join(root, 'results.xml'))).toBe(true);
});

test("the team guide's clone comes up, answers and drains", async () => {
  const [name, commit, up, ask] = commandsOf('team.md');
  const folder = folderWith();
  await shell(name + commit, folder);
  const cwd = join(folder, 'server');
  const [, ...args] = up.trim().split(' ');
  const team = spawn(process.execPath, [modulePath('cli/main'), ...args, '--relay-port', '0'], { cwd, env });
  onTestFinished(() => void team.kill());
  const exited = once(team, 'exit');
  await Promise.race([once(team.stdout, 'data'), exited]);

  expect(await shell(ask, cwd)).toContain('3 to 5 working days');
  team.kill('SIGINT');
  expect(await exited).toEqual([0, null]);
});
