import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { agentsHost, joinRelay, listeningAgent, nodeScriptAgent } from './test-support/agents.ts';

const worker = `
  import { writeFileSync } from 'node:fs';
  const save = () => setTimeout(() => {
    console.log('saving');
    writeFileSync('saved.txt', 'saved');
    process.exit();
  }, 700);
  process.once('SIGTERM', save).once('SIGINT', save);
  setInterval(() => {}, 1000);
  console.log('working');`;

test('a worker gets its time to save, whatever wraps it', async () => {
  const { agents, write, start, printed, status, output } = await agentsHost();
  const run = `"${process.execPath}" worker.mjs`;
  const wrappers = {
    Plain: `${run}\necho finished`,
    Hasty: `trap 'exit 0' TERM\n${run} &\nwait`,
    Typed: `trap 'exit 0' INT\n${run} &\nwait`,
  };
  await Promise.all(
    Object.entries(wrappers).map(async ([name, text]) => {
      const config = { command: ['sh', 'run.sh'], relay: false };
      const folder = write(name, { 'worker.mjs': worker, 'run.sh': text, 'agent.json': config });
      await start(name);
      await printed(name, /working/);
      if (name === 'Typed') await agents.terminal.write({ name, text: '\x03' });
      else await agents.stop({ names: [name] });
      await status(name).toEqual({ type: 'stopped' });
      expect(readFileSync(join(folder, 'saved.txt'), 'utf8')).toBe('saved');
      expect(await output(name)).toMatch(/saving\n── Stopped\.$/);
    }),
  );
});

test('a command keeps its own pid, variables and cause of death', async () => {
  const { write, start, printed, status, output } = await agentsHost();
  const source = `console.log('pid', process.pid, process.env['log.level']); setInterval(() => {}, 1000);`;
  write('Own', { ...nodeScriptAgent(source, { relay: false }), '.env': 'log.level=loud' });
  const { run } = await start('Own');
  expect(await printed('Own', /pid (.*)/)).toBe(`${run.pid} loud`);
  process.kill(run.pid, 'SIGKILL');
  await status('Own').toMatchObject({ type: 'crashed', exit: { signal: 'SIGKILL' } });
  expect(await output('Own')).not.toContain('Killed');
});

const pythonChat = {
  'agent.py': `
import asyncio
from summoner.client import SummonerClient
client = SummonerClient(name="Chat")

@client.send(route="")
async def say():
    return await asyncio.to_thread(input, "prompt> ")

client.run()`,
};

const question = `import { createInterface } from 'node:readline/promises';
  const terminal = createInterface({ input: process.stdin, output: process.stdout });
  agent.send('keyboard', () => terminal.question('prompt> '));`;

test('a key that ends an agent stops it, and a failure after the key is a crash', async () => {
  const { agents, write, start, printed } = await agentsHost();
  const failing = (exit) => `process.on('SIGINT', () => { ${exit} }); console.log('prompt>');`;
  const cases = {
    PythonEnd: [pythonChat, '\x04', 'stopped'],
    NodeEnd: [listeningAgent(question), '\x04', 'stopped'],
    Interrupted: [listeningAgent("console.log('prompt>');"), '\x03more', 'stopped'],
    Throws: [listeningAgent(failing("throw new Error('no stock');")), '\x03', 'crashed'],
    Fails: [nodeScriptAgent(joinRelay + failing('process.exit(3);')), '\x03', 'crashed'],
  };
  await Promise.all(
    Object.entries(cases).map(async ([name, [files, text, type]]) => {
      write(name, files);
      await start(name);
      await printed(name, /prompt>/);
      await agents.terminal.write({ name, text });
      await expect.poll(async () => (await agents.get({ name })).run).toBeUndefined();
      expect([name, (await agents.get({ name })).status]).toMatchObject([name, { type }]);
    }),
  );
});

test('a faulty agent.json shows on a running agent, and mending it starts one that it kept down', async () => {
  const { agents, write, start, status } = await agentsHost();
  const files = nodeScriptAgent(joinRelay);
  write('Live', files);
  const { run } = await start('Live');
  write('Live', { 'agent.json': '{\n"command": }' });
  await expect(agents.restart({ names: ['Live'] })).rejects.toMatchObject({ code: 'bad_json' });
  expect(await agents.get({ name: 'Live' })).toMatchObject({ run, problem: { where: { line: 2 } } });

  process.kill(run.pid, 'SIGKILL');
  await status('Live').toMatchObject({ type: 'broken' });
  write('Live', { 'agent.json': files['agent.json'] });
  await status('Live').toMatchObject({ type: 'connected' });
  expect((await agents.get({ name: 'Live' })).problem).toBeUndefined();

  write('Live', { 'main.mjs': '// It ends without joining.' });
  await status('Live').toEqual({ type: 'exited' });
  write('Live', { 'main.mjs': joinRelay });
  await status('Live').toMatchObject({ type: 'connected' });
});
