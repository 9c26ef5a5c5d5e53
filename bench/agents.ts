// Measures the supervisor: node bench/agents.ts [fleet|flood] [COUNT]
import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { loadavg, tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { startHost } from '../src/main/host/host.ts';
import { readProcessTable } from '../src/main/supervisor/process-table.ts';
import { ProcessTree } from '../src/main/supervisor/process-tree.ts';
import { packageRoot } from '../src/system/paths.ts';
import { locateWorkspace } from '../src/system/workspace.ts';

const [only, count = '50'] = process.argv.slice(2);
const workspace = locateWorkspace(mkdtempSync(join(tmpdir(), 'conclave-bench-')));
for (const folder of ['agent_Door', 'agent_Turnstile']) {
  cpSync(join(packageRoot, 'agents', folder), join(workspace.agents, folder), { recursive: true });
}
const host = await startHost({ workspace, relayPort: 0 });
const { agents, messages } = host.api;

async function timed(work: () => Promise<unknown>): Promise<string> {
  const from = performance.now();
  await work();
  return `${Math.round(performance.now() - from)} ms`;
}

async function until(done: () => Promise<boolean>, what: string): Promise<void> {
  const deadline = Date.now() + 60_000;
  while (!(await done())) {
    if (Date.now() > deadline) throw new Error(`Gave up waiting for ${what}.`);
    await sleep(5);
  }
}

async function start(names: string[]) {
  const started = await agents.start({ names, wait: true });
  const failed = started.find(({ status }) => status.type !== 'connected');
  if (failed) throw new Error(`${failed.name} did not connect: ${JSON.stringify(failed.status)}`);
}

async function askAll(expected: number): Promise<void> {
  const { id } = await messages.send({ text: '{"op":"status"}' });
  const answered = async () =>
    new Set((await messages.page({ after: id, limit: 500 })).messages.map(({ sender }) => sender));
  await until(async () => (await answered()).size >= expected, 'the answers');
}

/** Proportional set size, which counts a shared page once over all who share it. Linux only. */
async function megabytesEach(): Promise<string> {
  if (process.platform !== 'linux') return 'not measured';
  const table = await readProcessTable();
  const trees = (await agents.list()).agents.flatMap(({ run }) =>
    run ? new ProcessTree({ root: run.pid }) : [],
  );
  let kilobytes = 0;
  for (const tree of trees) {
    tree.update(table);
    for (const { pid } of tree.members)
      kilobytes += Number(/^Pss: +(\d+)/m.exec(readFileSync(`/proc/${pid}/smaps_rollup`, 'utf8'))?.[1]);
  }
  return `${Math.round(kilobytes / 1024 / trees.length)} MB`;
}

async function fleet(name: string) {
  const names = [
    name,
    ...(await agents.addInstances({ name, count: Number(count) - 1 })).map((row) => row.name),
  ];
  return {
    agents: `${names.length} × ${name}`,
    start: await timed(() => start(names)),
    'all answer': await timed(() => askAll(names.length)),
    'memory each': await megabytesEach(),
    stop: await timed(() => agents.stopAll()),
  };
}

const flooder = `import threading
from summoner.client import SummonerClient

def flood():
    print("x" * 10_000_000)
    while True:
        print("flood " * 20)

threading.Thread(target=flood).start()
SummonerClient(name="Flood").run()
`;

async function flood() {
  const name = 'Flood';
  mkdirSync(join(workspace.agents, `agent_${name}`));
  writeFileSync(join(workspace.agents, `agent_${name}`, 'agent.py'), flooder);
  await start(['Door']);
  await agents.start({ names: [name] });
  const memory = [];
  for (let step = 0; step < 6; step++) {
    await sleep(5000);
    memory.push(Math.round(process.memoryUsage.rss() / 2 ** 20));
  }
  const { cursor } = await agents.terminal.read({ name });
  const answer = await timed(() => askAll(1));
  const interrupt = await timed(async () => {
    await agents.terminal.write({ name, text: '\x03' });
    await until(async () => (await agents.get({ name })).status.type === 'stopped', 'Ctrl+C');
  });
  await agents.start({ names: [name] });
  await sleep(5000);
  return {
    'printed in 30 s': `${Math.round(cursor / 1e6)} MB`,
    'host MB, each 5 s': memory.join(' '),
    'another agent answers': answer,
    'Ctrl+C': interrupt,
    Stop: await timed(() => agents.stop({ names: [name] })),
  };
}

try {
  console.log(`Load average before: ${loadavg()[0]?.toFixed(1)}`);
  if (only !== 'flood') console.table([await fleet('Door'), await fleet('Turnstile')]);
  if (only !== 'fleet') console.table([await flood()]);
} finally {
  await host.close();
  rmSync(workspace.root, { recursive: true, force: true });
}
