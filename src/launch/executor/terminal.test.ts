import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { ScratchDeployment } from '../../deployment/scratch/scratch-deployment.ts';
import { listeningAgent, writeAgentFiles } from '../../main/host/agents/test-support/agents.ts';
import { testWorkspace } from '../../main/host/test-support/test-host.ts';
import { openConfig } from '../../workspace/config.ts';
import { CTRL_C, Execution } from './execution.ts';
import { inTerminal } from './terminal.ts';

const command = (file: string, ...args: string[]) => ({ file, args, cwd: '/', env: {} });

// Here the pipes are asked for. The desktop app on Windows gets them unasked.
async function launchOnPipes(prelude: string) {
  const scratch = await ScratchDeployment.start({ config: openConfig(testWorkspace()) });
  onTestFinished(() => scratch.close(0));
  let output = '';
  const run = scratch.launch({
    name: 'Piped',
    folder: writeAgentFiles(join(scratch.folder, 'agent_Piped'), listeningAgent(prelude)),
    spawn: inTerminal({ piped: true }),
    onOutput(text) {
      output += text;
    },
  });
  return { run, output: () => output };
}

test('a terminal made of pipes echoes, edits a line, ends lines for the screen, and ends input at Ctrl+D', async () => {
  let screen = '';
  const program = 'console.log(JSON.stringify(fs.readFileSync(0, "utf8"))); process.exitCode = 3';
  const execution = new Execution(
    command(process.execPath, '-e', program),
    inTerminal({ piped: true }),
    (text) => {
      screen += text;
    },
  );
  for (const keys of ['\x7fcaf😀\x7f', '\x1b[D', 'é\r', 'two\r\n', '\x04']) execution.write(keys);
  expect(await execution.ended).toEqual({ code: 3 });
  expect(screen).toBe('caf😀\b \bé\r\ntwo\r\n"café\\ntwo\\n"\r\n');
});

test('a program that cannot start on pipes says why, and no other process is signalled', async () => {
  let screen = '';
  const execution = new Execution(command('/no/such/program'), inTerminal({ piped: true }), (text) => {
    screen += text;
  });
  execution.write(CTRL_C);
  expect(await execution.ended).toEqual({ code: 1 });
  expect(screen).toContain('ENOENT');
});

test("on pipes, Stop and Ctrl+C reach an agent's own handlers over its link", async () => {
  const prelude = `for (const name of ['SIGINT', 'SIGTERM'])
    // A signal from the system also brings its number.
    process.once(name, (...args) => console.log('Heard', args.join()));`;
  const [stopped, interrupted] = await Promise.all([launchOnPipes(prelude), launchOnPipes(prelude)]);
  for (const { run } of [stopped, interrupted]) await run.until(() => run.status.type === 'connected');
  void stopped.run.stop(30_000);
  interrupted.run.write(CTRL_C);
  for (const { run } of [stopped, interrupted])
    expect(await run.ended).toMatchObject({ stopped: true, exit: { code: 0 } });
  expect(stopped.output()).toContain('Heard SIGTERM\r\n');
  expect(interrupted.output()).toContain('Heard SIGINT\r\n');
});

test('a terminal is released when its program ends', async () => {
  const runOnce = () => new Execution(command('/bin/sh', '-c', ':'), inTerminal(), () => {}).ended;
  const openFiles = () => readdirSync('/dev/fd').length;
  await runOnce();
  const before = openFiles();
  await Promise.all([1, 2, 3, 4, 5].map(runOnce));
  await expect.poll(openFiles).toBeLessThanOrEqual(before);
});
