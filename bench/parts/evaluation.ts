import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { json, text } from 'node:stream/consumers';
import { pathToFileURL } from 'node:url';
import { atMost, compared, oneIn } from '../support/figures.ts';
import { addAgent } from '../support/host.ts';
import { type Bench, type Benchmark, newWorkspace } from '../support/part.ts';
import { LOOPBACK } from '../support/ports.ts';
import { type Argv, benchPath, conclaveArgv, endedChildrenCpuSeconds } from '../support/processes.ts';
import { interleave } from '../support/sampling.ts';

const CASES = 1000;
const QUEUES = ['billing', 'shipping', 'technical'];

/** The stand-in answers with a ticket's last word, which is wrong for every tenth. */
const ticketsOf = (count: number) =>
  Array.from({ length: count }, (_, at) => {
    const queue = QUEUES[at % QUEUES.length];
    return `Ticket ${at} from a customer is about ${at % 10 === 0 ? 'nothing' : queue},${queue}`;
  });

async function startStandIn({ defer }: Bench) {
  const model = { calls: 0, url: '' };
  const server = createServer(async (request, response) => {
    const body = (await json(request)) as { model: string; messages: { content: string }[] };
    const message = { role: 'assistant', content: body.messages.at(-1)?.content.split(' ').at(-1) };
    const reply = {
      id: `reply-${++model.calls}`,
      model: body.model,
      choices: [{ index: 0, message, finish_reason: 'stop' }],
      usage: { prompt_tokens: 20, completion_tokens: 1, total_tokens: 21 },
    };
    response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify(reply));
  });
  await once(server.listen(0, LOOPBACK), 'listening');
  defer(() => server.close().closeAllConnections());
  model.url = `http://${LOOPBACK}:${(server.address() as AddressInfo).port}/v1`;
  return model;
}

/**
 * Each tool runs from its command until it exits, with its default of four cases at once, makes one model call for each
 * case, checks it for equality, and stores its results. Ours also starts an agent, and records that agent's calls.
 */
export const evaluation: Benchmark = async function* (bench) {
  const model = await startStandIn(bench);
  const workspace = newWorkspace(bench);
  addAgent(workspace, 'Sorter');
  for (const count of [CASES, 10 * CASES]) {
    workspace.write(`evals/${count}.csv`, ['input,target', ...ticketsOf(count)].join('\n'));
    workspace.write(
      `evals/${count}.yaml`,
      `agent: Sorter\ncases: ${count}.csv\nscorers: [{ type: equals }]\n`,
    );
  }
  workspace.write('promptfoo/tests.csv', ['ticket,__expected', ...ticketsOf(CASES)].join('\n'));
  const config = workspace.write(
    'promptfoo/config.yaml',
    "prompts: ['Sort this: {{ticket}}']\nproviders: [openai:chat:gpt-4o-mini]\ntests: file://tests.csv\n",
  );
  const env = { ...process.env, ...workspace.env, OPENAI_BASE_URL: model.url, OPENAI_API_KEY: 'sk-stand-in' };
  const promptfooEnv = {
    PROMPTFOO_CONFIG_DIR: join(workspace.root, 'promptfoo', 'data'),
    PROMPTFOO_DISABLE_TELEMETRY: '1',
    PROMPTFOO_DISABLE_UPDATE: '1',
    PROMPTFOO_DISABLE_SHARING: '1',
    PROMPTFOO_DISABLE_REMOTE_GENERATION: '1',
    NODE_OPTIONS: `--import=${pathToFileURL(benchPath('peers', 'loopback-only.mjs'))}`,
  };

  /** `passed` finds how many cases passed in what the command prints. */
  const subject = ([file, ...args]: Argv, cases: number, passed: RegExp, own = {}) =>
    async function measure() {
      const [began, cpuBefore, callsBefore] = [performance.now(), endedChildrenCpuSeconds(), model.calls];
      const child = spawn(file, args, {
        cwd: workspace.root,
        env: { ...env, ...own },
        stdio: ['ignore', 'pipe', 'pipe'],
      });
      const [printed, said] = await Promise.all([
        text(child.stdout),
        text(child.stderr),
        once(child, 'exit'),
      ]);
      const figures = {
        seconds: (performance.now() - began) / 1000,
        cpu: endedChildrenCpuSeconds() - cpuBefore,
      };
      const count = Number(passed.exec(printed)?.[1]?.replace(',', ''));
      if (count === 0.9 * cases && model.calls - callsBefore === cases) return figures;
      throw new Error(
        `${file} made ${model.calls - callsBefore} calls, and passed ${count}.\n${printed.slice(-1000)}${said.slice(-1000)}`,
      );
    };
  const [ours, tenfold] = [CASES, 10 * CASES].map((cases) =>
    subject(conclaveArgv(workspace, 'eval', String(cases)), cases, /([\d,]+) of [\d,]+ cases passed/),
  ) as [ReturnType<typeof subject>, ReturnType<typeof subject>];
  const { promptfoo } = bench.peers;
  // Its cache would answer every round but the first without the model.
  const theirs = promptfoo
    ? subject([promptfoo, 'eval', '--config', config, '--no-cache'], CASES, /([\d,]+) passed/, promptfooEnv)
    : undefined;

  for (const warmUp of [ours, theirs]) await warmUp?.();
  const medians = await interleave(bench.rounds, [ours, theirs, tenfold], (measure) => measure());
  yield compared(
    '1,000 cases, against promptfoo',
    [medians(ours, 'seconds'), medians(theirs, 'seconds')],
    's',
    oneIn(3),
  );
  yield compared(
    'The CPU time of that, in all processes',
    [medians(ours, 'cpu'), medians(theirs, 'cpu')],
    's',
  );
  yield compared(
    '10,000 cases, against 1,000',
    [medians(tenfold, 'seconds'), medians(ours, 'seconds')],
    's',
    atMost(12),
  );
};
