import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, mkdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { Agent, createServer, request } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import type { ScratchWorkspace } from '../../e2e/support/workspace.ts';
import { prose } from '../../src/gateway/test-support/prose.ts';
import { dialects, readReply } from '../../src/llm/index.ts';
import { atMost, compared, measured, oneIn } from '../support/figures.ts';
import { serveHost } from '../support/host.ts';
import { type Bench, type Benchmark, newWorkspace, scoped } from '../support/part.ts';
import { freePort } from '../support/ports.ts';
import { startProgram } from '../support/processes.ts';
import { interleave, median, poll } from '../support/sampling.ts';

const CALLS = 100;
const TURNS = 400;
const MESSAGE_LENGTH = 800;
const KEY = 'sk-made-up-benchmark-key';

/** A scripted model that answers at once. Its reply follows from the request's `seed`. */
async function startModel({ defer }: Bench): Promise<string> {
  const server = createServer(async (incoming, response) => {
    // LiteLLM asks for the list of models as it starts.
    if (incoming.method !== 'POST') return void response.writeHead(404).end();
    const { stream, seed, model } = JSON.parse(await text(incoming));
    const content = prose(seed, MESSAGE_LENGTH);
    const head = { id: `chatcmpl-${randomUUID()}`, created: 1, model };
    const usage = { prompt_tokens: 200, completion_tokens: 200, total_tokens: 400 };
    if (!stream) {
      const choices = [{ index: 0, message: { role: 'assistant', content }, finish_reason: 'stop' }];
      response.setHeader('content-type', 'application/json');
      return void response.end(JSON.stringify({ ...head, object: 'chat.completion', choices, usage }));
    }
    response.setHeader('content-type', 'text/event-stream');
    const send = (delta: object, finish_reason: string | null) => {
      const chunk = {
        ...head,
        object: 'chat.completion.chunk',
        choices: [{ index: 0, delta, finish_reason }],
      };
      response.write(`data: ${JSON.stringify(chunk)}\n\n`);
    };
    for (const piece of content.match(/.{1,40}/g) ?? []) send({ role: 'assistant', content: piece }, null);
    send({}, 'stop');
    response.end('data: [DONE]\n\n');
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  defer(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`;
}

/** A host with default settings, and the address that it gave an agent whose own is `model`. */
async function startOurs(bench: Bench, workspace: ScratchWorkspace, model: string) {
  const folder = join(workspace.agents, 'agent_Caller');
  const source = "fs.writeFileSync('address', process.env.OPENAI_BASE_URL); setInterval(() => {}, 1e6)";
  const env = { OPENAI_BASE_URL: model, OPENAI_API_KEY: KEY };
  mkdirSync(folder, { recursive: true });
  writeFileSync(
    join(folder, 'agent.json'),
    JSON.stringify({ command: [process.execPath, '-e', source], relay: false, env }),
  );
  const { api } = await serveHost(bench, workspace);
  await api.agents.start({ names: ['Caller'] });
  const file = join(folder, 'address');
  const address = await poll(
    "the agent's address",
    () => (existsSync(file) && readFileSync(file, 'utf8')) || undefined,
  );
  async function stored(turns: number): Promise<void> {
    const feed = await api.loom.watchSpend(undefined, { signal: AbortSignal.timeout(60_000) });
    for await (const [spend] of feed) if (spend?.all.turns === turns) return;
    throw new Error(`${turns} turns were not stored.`);
  }
  return { api, address, stored };
}

/** Starts LiteLLM on loopback, logging no calls. It reads its lists from its own package rather than download them. */
async function startLiteLlm(bench: Bench, command: string, model: string): Promise<string> {
  const workspace = newWorkspace(bench);
  const config = join(workspace.root, 'litellm.yaml');
  const model_list = [
    { model_name: 'gpt-4o', litellm_params: { model: 'openai/gpt-4o', api_base: model, api_key: KEY } },
  ];
  writeFileSync(
    config,
    JSON.stringify({
      model_list,
      general_settings: { master_key: KEY },
      litellm_settings: { telemetry: false },
    }),
  );
  const lists = [
    'MODEL_COST_MAP',
    'ANTHROPIC_BETA_HEADERS',
    'AUTOROUTER_PRESETS',
    'BLOG_POSTS',
    'POLICY_TEMPLATES',
  ];
  const variables = [...lists.map((name) => `LITELLM_LOCAL_${name}=True`), 'LITELLM_MODE=PRODUCTION'];
  const port = await freePort();
  const flags = ['--config', config, '--host', '127.0.0.1', '--port', String(port)];
  const { failed } = await startProgram(bench, workspace, ['env', ...variables, command, ...flags]);
  const isUp = () =>
    fetch(`http://127.0.0.1:${port}/health/liveliness`).then(
      ({ ok }) => ok || undefined,
      () => undefined,
    );
  await Promise.race([poll('LiteLLM', isUp, 500), failed]);
  return `http://127.0.0.1:${port}/v1`;
}

const connections = new Agent({ keepAlive: true });

/** Resolves with the milliseconds until the reply's last byte. Throws unless that is the scripted reply. */
async function call(address: string, seed: number, fields: object): Promise<number> {
  const body = JSON.stringify({ model: 'gpt-4o', seed, ...fields });
  const headers = { 'content-type': 'application/json', authorization: `Bearer ${KEY}` };
  const began = performance.now();
  const [response] = await once(
    request(`${address}/chat/completions`, { method: 'POST', headers, agent: connections }).end(body),
    'response',
  );
  const answer = await text(response);
  const took = performance.now() - began;
  if (readReply(dialects['chat-completions'], answer).text === prose(seed, MESSAGE_LENGTH)) return took;
  throw new Error(`${address} answered ${answer.slice(0, 300)}`);
}

/** Each round's calls follow one another at once, so that storing one competes with passing on the next. */
async function* delays(bench: Bench, model: string) {
  const ours = await startOurs(bench, newWorkspace(bench), model);
  const theirs = bench.peers.litellm && (await startLiteLlm(bench, bench.peers.litellm, model));
  let seed = 0;
  let recorded = 0;
  async function round(address: string, stream: boolean) {
    const times: number[] = [];
    while (times.length < CALLS)
      times.push(
        await call(address, ++seed, {
          stream,
          messages: [{ role: 'user', content: prose(-seed, MESSAGE_LENGTH) }],
        }),
      );
    if (address === ours.address) {
      recorded += CALLS;
      await ours.stored(recorded);
    }
    return { median: median(times), mean: times.reduce((sum, time) => sum + time) / CALLS };
  }
  const addresses = [model, ours.address, ...(theirs ? [theirs] : [])];
  for (const stream of [false, true]) {
    for (const address of addresses) await round(address, stream);
    const medians = await interleave(bench.rounds, addresses, (address) => round(address, stream));
    // Calls are stored in bursts, which only the mean shows.
    for (const figure of medians.keys) {
      const added = (address: string) => medians(address, figure) - medians(model, figure);
      const what = `Added to a ${stream ? 'streamed' : 'whole'} reply, against LiteLLM: ${figure}`;
      const target = figure === 'median' ? oneIn(15) : undefined;
      yield compared(what, [added(ours.address), theirs ? added(theirs) : undefined], 'ms', target);
    }
  }
}

const prompts = [prose(1, 4000), prose(2, 4000)];
const systems: Record<string, (turn: number) => string> = {
  'a fixed system prompt': () => `${prompts[0]}`,
  'the time in it': (turn) => `It is ${new Date(1.8e12 + 1000 * turn).toISOString()}. ${prompts[0]}`,
  'two that take turns, with the time': (turn) =>
    `${prompts[turn % 2]} It is ${new Date(1.8e12 + 1000 * turn).toISOString()}.`,
};

/**
 * Returns the database's growth, search index included, divided by the last request's size. The host has quit by
 * then.
 */
async function storedSize(bench: Bench, model: string, systemAt: (turn: number) => string): Promise<number> {
  const sizes: number[] = [];
  const history: object[] = [];
  for (const turns of [0, TURNS]) {
    const workspace = newWorkspace(bench);
    await scoped(bench, async (inner) => {
      const { api, address, stored } = await startOurs(inner, workspace, model);
      for (let turn = 0; turn < turns; turn++) {
        history.push({ role: 'user', content: prose(TURNS + 10 + turn, MESSAGE_LENGTH) });
        await call(address, 10 + turn, {
          messages: [{ role: 'system', content: systemAt(turn) }, ...history],
        });
        history.push({ role: 'assistant', content: prose(10 + turn, MESSAGE_LENGTH) });
      }
      if (turns === 0) return;
      await stored(turns);
      const { total } = await api.loom.find({});
      if (total !== 1) throw new Error(`The conversation became ${total} threads.`);
    });
    const files = ['', '-wal'].map((suffix) =>
      statSync(workspace.database + suffix, { throwIfNoEntry: false }),
    );
    sizes.push(files.reduce((sum, file) => sum + (file?.size ?? 0), 0));
  }
  const [empty = 0, full = 0] = sizes;
  return (full - empty) / (JSON.stringify(history).length + systemAt(0).length);
}

export const gateway: Benchmark = async function* (bench) {
  const model = await startModel(bench);
  bench.defer(() => connections.destroy());
  yield* await scoped(bench, (inner) => Array.fromAsync(delays(inner, model)));
  for (const [name, systemAt] of Object.entries(systems))
    yield measured(
      `${TURNS} calls stored, with ${name}`,
      await storedSize(bench, model, systemAt),
      '× its size',
      atMost(3),
    );
};
