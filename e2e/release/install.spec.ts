import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { packageRoot } from '../../src/base/node/paths.ts';
import { expect, test } from '../support/index.ts';
import { reachHost } from '../support/launch.ts';
import { chatWithServed, runFeatures } from './features.ts';
import { addProbes, usersEnv as env, runDemoEvaluation, runProbes, runProgram } from './parts.ts';

const program = `import { createAgent, move } from 'conclave';
import { answerFrom } from 'conclave/a2a';
import { ClientMerger } from 'conclave/dna';
import { cantrip, scriptedLlm } from 'conclave/engine';
import { parseRoute } from 'conclave/protocol';
import { startRelay } from 'conclave/relay';
import { startTestRelay } from 'conclave/testing';

const agent = createAgent({ name: 'Typed', flow: { triggers: ['ok'] } });
agent.receive('a --> b', () => move('ok'));
// @ts-expect-error: no such trigger
export const mistake = () => agent.receive('b --> a', () => move('nope'));
const llm = scriptedLlm([{ done: 'hello' }]);
const answer = await cantrip({ llm, circle: { gates: ['done'], wards: { maxTurns: 1 } } }).cast('Greet').answer();
console.log([answer, [answerFrom, ClientMerger, parseRoute, startRelay, startTestRelay].every(Boolean)].join(' '));
`;

const sources = {
  async 'a tarball'(folder: string) {
    const { stdout } = await runProgram('npm', ['pack', '--silent', '--pack-destination', folder], {
      cwd: packageRoot,
      env,
    });
    return join(folder, stdout.trim().split('\n').at(-1) ?? '');
  },
  'a git URL': async () => `git+${pathToFileURL(packageRoot).href.replace(/\/$/, '')}`,
};

for (const [name, source] of Object.entries(sources)) {
  test(`installed from ${name}, it opens, serves, runs its features and has its types`, async ({
    workspace,
    serve,
  }) => {
    test.setTimeout(900_000);
    const cwd = join(workspace.root, '..', 'project');
    mkdirSync(cwd);
    writeFileSync(join(cwd, 'package.json'), '{ "type": "module" }');
    await runProgram('npm', ['install', await source(dirname(cwd))], { cwd, env });
    const command = join(cwd, 'node_modules', '.bin', 'conclave');

    await test.step('its types', async () => {
      writeFileSync(join(cwd, 'program.ts'), program);
      const tsc = join(packageRoot, 'node_modules', '.bin', 'tsc');
      await runProgram(tsc, ['--strict', '--module', 'nodenext', '--skipLibCheck', 'program.ts'], { cwd });
      expect((await runProgram(process.execPath, ['program.js'], { cwd })).stdout).toBe('hello true\n');
      const onUsersNode = await runProgram('node', ['program.js'], { cwd, env }).catch((failure) => failure);
      expect(onUsersNode.stdout + onUsersNode.stderr).toMatch(/^hello true|needs Node 22\.18 or later/);
    });

    await runFeatures(workspace, { command, env });

    await test.step('with no display, it serves the UI', async () => {
      addProbes(workspace);
      const { page, api, close } = await serve({ command: [command], env: { ...env, DISPLAY: '' } });
      await runProbes(page);
      await chatWithServed(page);
      await runDemoEvaluation(api);
      await close();
    });

    await test.step('with a display, it opens the window', async () => {
      const app = spawn(command, ['--workspace', workspace.root, '--relay-port', '0'], {
        env: { ...env, ...workspace.env },
      });
      const printed = app.stdout.toArray();
      const { api, close } = await reachHost(workspace);
      const [typist] = await api.agents.start({ names: ['Typist'], wait: true });
      expect(typist.status.type).toBe('connected');
      close();
      app.kill();
      await once(app, 'exit');
      // Serving would have printed an address.
      expect((await printed).join('')).not.toContain('#token=');
    });
  });
}
