import { readFileSync } from 'node:fs';
import type { Api } from '../../src/api/client.ts';
import { type Figure, measured } from '../support/figures.ts';
import { type Bench, type Benchmark, newWorkspace, scoped } from '../support/part.ts';
import { family, megabytes } from '../support/processes.ts';
import { poll, timed } from '../support/sampling.ts';
import { openApp, timeTo } from '../support/window.ts';

const COUNT = 50;

/** The reaper is the process that the host keeps to end its agents, should the host be killed. */
const isReaper = (pid: number) => readFileSync(`/proc/${pid}/cmdline`, 'latin1').includes('conclave-reaper');

/** Asks the example doors and turnstiles for their state, and waits for one answer from each. */
export async function askAll({ messages }: Api, expected: number): Promise<void> {
  const { id } = await messages.send({ text: '{"op":"status"}' });
  const senders = await poll('the answers', async () => {
    const answers = (await messages.page({ after: id, limit: 500 })).messages;
    return answers.length >= expected ? answers.map(({ sender }) => sender) : undefined;
  });
  if (senders.length > expected || new Set(senders).size < expected)
    throw new Error('An agent answered twice.');
}

async function run(bench: Bench, language: string, name: string): Promise<Figure[]> {
  const workspace = newWorkspace(bench);
  workspace.add(name);
  const { page, host } = await openApp(bench, workspace);
  const { agents } = host.api;
  await agents.addInstances({ name, count: COUNT - 1 });
  await page.getByRole('button', { name: 'Search commands' }).click();
  await page.getByRole('combobox', { name: 'Search commands' }).fill('Start all agents');

  const allConnected = { selector: '.status-item', text: `${COUNT} connected` };
  const start = await timeTo(page, allConnected, () =>
    page.getByRole('option', { name: 'Start all agents' }).click(),
  );
  const talk = await timed(() => askAll(host.api, COUNT));
  const pids = (await family(host.pid)).filter((pid) => pid !== host.pid && !isReaper(pid));
  if (pids.length < COUNT) throw new Error(`Only ${pids.length} processes were found.`);
  const memory = pids.reduce((sum, pid) => sum + megabytes(pid, 'Pss'), 0);
  const stop = await timed(async () => {
    await page.getByRole('contentinfo').getByRole('button', { name: 'Stop all' }).click();
    await poll('all to stop', async () => !(await family(host.pid)).some((pid) => pids.includes(pid)), 25);
  });
  return [
    measured(`${language}: all connected`, start / 1000, 's'),
    measured(`${language}: all answer a question`, talk, 'ms'),
    measured(`${language}: memory for each`, memory / COUNT, 'MB'),
    measured(`${language}: all processes gone`, stop / 1000, 's'),
  ];
}

export const fleet: Benchmark = async function* (bench) {
  yield* await scoped(bench, (inner) => run(inner, 'TypeScript', 'Door'));
  yield* await scoped(bench, (inner) => run(inner, 'Python', 'Turnstile'));
};
