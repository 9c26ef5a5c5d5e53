import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { describe, expect, onTestFinished, test } from 'vitest';
import { modulePath } from '../base/node/paths.ts';
import { folderWith, relayAndLog } from '../client/test-support/setup.ts';
import { startLinkServer } from '../link/link-server.ts';
import { errorReport, phaseReport, shapeReport, travelRequest } from '../model/agents/reports.ts';

function launch(args: string[], env = {}) {
  const child = spawn(process.execPath, args, { env: { ...process.env, ...env } });
  const run = { child, output: '', status: once(child, 'close').then(([code]) => code) };
  for (const stream of [child.stdout, child.stderr]) {
    stream.on('data', (text) => {
      run.output += text;
    });
  }
  onTestFinished(() => void child.kill('SIGKILL'));
  return run;
}

/** Starts the runner as the app does. */
async function host(files, env = {}) {
  const links = await startLinkServer();
  onTestFinished(links.close);
  const reports = { phases: [] as any[], shapes: [] as any[], errors: [] as any[], travels: [] as any[] };
  let hangUp = () => {};
  const invitation = links.invite((channel) => {
    hangUp = () => channel.close();
    channel.handle(phaseReport, (phase) => void reports.phases.push(phase));
    channel.handle(shapeReport, (shape) => void reports.shapes.push(shape));
    channel.handle(errorReport, (report) => void reports.errors.push(report));
    channel.handle(travelRequest, (destination) => reports.travels.push(destination) < 0);
  });
  const run = launch([modulePath('runner/main'), folderWith(files)], { ...env, ...invitation.env });
  return { run, reports, hangUp: () => hangUp() };
}

const wanderer = `import { createAgent } from 'conclave';
import { parseRoute } from 'conclave/protocol';
import { z } from 'zod';
const agent = createAgent({ name: z.string().parse('Wanderer') });
agent.receive(parseRoute('a').text, function roam() { agent.travelTo('127.0.0.1', 1); });
agent.send('', { every: 3600 }, () => ({ args: process.argv.slice(2), word: process.env.WORD }));
setInterval(() => {}, 1000);
if (import.meta.main) await agent.run({ port: 1 });
console.log('cleaned up');
process.exit();
`;

test("an agent in any folder is held on the host's relay, and ends when the host goes", async () => {
  const { relay } = await relayAndLog();
  const files = {
    'agent.ts': wanderer,
    'package.json': '{ "type": "commonjs" }',
    'configs/client_config.json': '{ "port": 2 }',
  };
  const { run, reports, hangUp } = await host(files, {
    CONCLAVE_HOST: relay.host,
    CONCLAVE_PORT: relay.port,
  });
  await relay.next();
  await expect
    .poll(() => reports.phases)
    .toEqual([
      { type: 'starting' },
      { type: 'connected', address: relay.messages[0]?.remote_addr, relay: `${relay.host}:${relay.port}` },
    ]);
  expect(reports.shapes[0].strands[0].genes[0]).toMatchObject({
    id: 'roam',
    route: 'a',
    source: { line: 5 },
  });

  relay.send('go');
  await expect.poll(() => run.output).toContain('Travel to 127.0.0.1:1 was not allowed');
  expect(reports.travels).toEqual([{ host: '127.0.0.1', port: 1 }]);
  hangUp();
  expect(await run.status).toBe(0);
  expect(run.output).toContain('cleaned up');
});

test('off the relay, an agent loads and waits', async () => {
  const { run, reports } = await host({ 'agent.ts': wanderer }, { CONCLAVE_OFF_RELAY: '1' });
  await expect.poll(() => reports.shapes).toHaveLength(1);
  run.child.kill();
  expect(await run.status).toBe(0);
  expect(reports.phases).toEqual([{ type: 'starting' }]);
});

test.each([
  ['\nconst a: = 1;', 2, /SyntaxError/],
  ["\n\nimport 'left-out';", 3, /Cannot find "left-out"/],
  ["\nimport { creatAgent } from 'conclave';\ncreatAgent();", 2, /creatAgent/],
  ['\nsetTimeout(async () => null.x);', 2, /TypeError/],
  ["import { createAgent } from 'conclave';\ncreateAgent({ name: 'A' });", undefined, /never called run/],
])('the failure of %j is reported with its place', async (source, line, message) => {
  const { run, reports } = await host({ 'agent.ts': source });
  expect(await run.status).toBe(1);
  await expect
    .poll(() => reports.errors)
    .toMatchObject([{ fatal: true, error: { message: expect.stringMatching(message) } }]);
  expect(reports.errors[0].error.where.file).toMatch(/agent é .*agent\.ts$/);
  expect(reports.errors[0].error.where.line).toBe(line);
  expect(run.output).toMatch(message);
});

describe('conclave run', () => {
  const conclave = (folder, ...args) =>
    launch([modulePath('cli/main'), 'run', folder, '--workspace', folder, ...args]);

  test('passes on arguments and the environment, and drains on a signal', async () => {
    const { relay } = await relayAndLog();
    const folder = folderWith({ 'agent.ts': wanderer, '.env': 'WORD=please' });
    const run = conclave(folder, '--port', String(relay.port), '--', '--port', 'theirs');
    expect(await relay.next()).toEqual({ args: ['--port', 'theirs'], word: 'please' });
    run.child.kill('SIGINT');
    expect(await run.status).toBe(0);
    expect(run.output).toMatch(/Stopped.*sent=1.*\ncleaned up/);
  });

  test("runs the command of agent.json, and ends with that command's status", async () => {
    const command = [process.execPath, '-e', 'process.exit(Number(process.argv[1]))', '{port}'];
    const run = conclave(folderWith({ 'agent.json': JSON.stringify({ command }) }), '--port', '7');
    expect(await run.status).toBe(7);
  });

  test("tells the agent the workspace's line limit", async () => {
    const command = [process.execPath, '-p', 'process.env.CONCLAVE_LINE_BYTES'];
    const settings = JSON.stringify({ version: 1, limits: { lineBytes: 123_456 } });
    const print = 'console.log(process.env.CONCLAVE_LINE_BYTES);';
    for (const files of [{ 'agent.ts': print }, { 'agent.json': JSON.stringify({ command }) }]) {
      const run = conclave(folderWith({ ...files, '.conclave/settings.json': settings }));
      await run.status;
      expect(run.output).toContain('123456');
    }
  });

  test('says what a folder lacks', async () => {
    const run = conclave(folderWith({}));
    expect(await run.status).toBe(1);
    expect(run.output).toContain('This folder has no agent.ts, agent.py or dna.json.');
  });
});
