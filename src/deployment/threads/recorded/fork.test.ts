import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { modulePath } from '../../../base/node/paths.ts';
import { mockProvider } from '../../../llm/test-support/mock-provider.ts';
import { standIn, standInEnv } from '../../../llm/test-support/stand-in.ts';
import { nodeScriptAgent } from '../../../main/host/agents/test-support/agents.ts';
import { loomHost, parseJsonLines } from '../../../main/host/loom/test-support/loom-host.ts';

const source = readFileSync(new URL('test-support/forecaster.mjs', import.meta.url), 'utf8');
const said = (model, prompt, question, tool, count = 1) =>
  `[stand-in for ${model}] Prompt: ${prompt} | Question ${count}: ${question} | Tool: ${tool}`;

/** The stand-in, behind a provider that keeps the history of each response. */
function keepingHistory() {
  const histories = new Map();
  return async (body, path) => {
    const own = typeof body.input === 'string' ? [{ role: 'user', content: body.input }] : body.input;
    const input = own && [...(histories.get(body.previous_response_id) ?? []), ...own];
    const turn = await standIn({ ...body, input }, path);
    const calls = (turn.calls ?? []).map(([call_id, name, args]) => ({
      type: 'function_call',
      call_id,
      name,
      arguments: JSON.stringify(args),
    }));
    if (input) histories.set(turn.id, [...input, ...calls]);
    return turn;
  };
}

/** A host whose agent Sky has been started with these arguments, against a scripted model. */
async function forecaster(...args) {
  const [host, model] = await Promise.all([loomHost(), mockProvider(keepingHistory())]);
  host.write('Sky', nodeScriptAgent(source, { args, relay: false, env: standInEnv(model.baseUrl) }));
  await host.start('Sky');
  /** Forks, and gives how that ended, with the requests that it sent to the agent's own provider. */
  async function fork(forking) {
    const before = model.requests.length;
    const ids = await host.loom.fork(forking);
    await expect
      .poll(async () => (await host.threads()).some(({ status }) => status === 'running'))
      .toBe(false);
    const entries = await host.entries(ids[0]);
    expect(model.rejected).toEqual([]);
    return { ids, entries, ...entries.at(-1).ending, sent: model.requests.slice(before) };
  }
  async function recorded(count) {
    await expect.poll(() => host.threads()).toMatchObject([{ turns: count, status: 'completed' }]);
    return host.turns();
  }
  return { ...host, model, fork, recorded };
}

test.each([
  ['chat', 'anthropic', ['authorization', 'Bearer sk-stand-in-openai']],
  ['responses', 'custom', ['authorization', 'Bearer sk-stand-in-openai']],
  ['anthropic', 'openai', ['x-api-key', 'sk-stand-in-anthropic']],
  ['gemini', 'custom', ['x-goog-api-key', 'stand-in-gemini']],
])(
  'a turn in %s is asked again and rerun, at its own provider and at %s',
  async (dialect, preset, [header, key]) => {
    const { fork, recorded, loom, status } = await forecaster(dialect, 'Weather in Oslo?');
    const [first, second] = await recorded(2);
    await status('Sky').toMatchObject({ type: 'exited' });

    const again = await fork({ from: first.id, system: 'Be brief.', model: { model: 'large' } });
    expect(again.value).toBe(said('large', 'Be brief.', 'Weather in Oslo?', 'Rain in Oslo'));
    expect(again.sent.map(({ headers }) => headers[header])).toEqual([key, key]);
    expect(again.entries[0].change).toEqual({
      way: 'again',
      turnId: first.id,
      system: { from: 'You forecast.', to: 'Be brief.' },
      model: { from: 'small', to: 'large' },
    });

    const results = { [first.utterance.reply.calls[0].id]: 'Snow' };
    const rerun = await fork({ from: first.id, results, message: 'And Oslo?', rerun: true });
    expect([rerun.value, rerun.sent.length]).toEqual([
      said('small', 'You forecast.', 'And Oslo?', 'Snow'),
      1,
    ]);
    expect(rerun.entries.find(({ kind }) => kind === 'utterance')).toMatchObject({
      parentTurnId: first.id,
      sequence: 2,
    });

    const other = await mockProvider(standIn);
    const baseUrl = other.baseUrl + (preset === 'anthropic' ? '' : '/v1');
    await loom.providers.save({
      name: 'other',
      settings: { preset, model: 'theirs', baseUrl },
      apiKey: 'their-own-key',
    });
    for (const forking of [{ from: second.id }, { from: first.id, rerun: true }]) {
      const { value, sent } = await fork({ ...forking, model: { provider: 'other' } });
      expect([value, sent]).toEqual([
        said('theirs', 'You forecast.', 'Weather in Oslo?', 'Rain in Oslo'),
        [],
      ]);
    }
    const headers = other.requests.map(({ headers }) => JSON.stringify(headers));
    expect(headers.map((text) => [text.includes('their-own-key'), text.includes('stand-in')])).toEqual(
      Array(3).fill([true, false]),
    );
  },
);

test('a chat is typed again for a rerun, a fork waits for a result, and both are exported and held to the budget', async () => {
  const { fork, recorded, loom, agents, printed, write, model, exported, workspace, api } =
    await forecaster('chat');
  await expect.poll(async () => (await agents.terminal.read({ name: 'Sky' })).text).toContain('Ask>');
  await agents.terminal.write({ name: 'Sky', text: 'Weather in Oslo?\r' });
  await printed('Sky', /Rain in Oslo/);
  await agents.terminal.write({ name: 'Sky', text: 'And Rome?\r' });
  const [first, , third] = await recorded(4);

  const waiting = await fork({ from: third.id, message: 'And Lima?' });
  const turn = waiting.entries.at(-1);
  expect(await loom.forkOffer({ id: turn.id })).toMatchObject({
    isWaiting: true,
    unanswered: [{ gate: 'weather', args: '{"city":"Lima"}' }],
    rerun: { refusal: { message: expect.stringContaining('in a fork') } },
  });
  const resumed = await fork({ from: turn.id, results: { weather: { sky: 'Fog' } } });
  const foggy = said('small', 'You forecast.', 'And Lima?', '{"sky":"Fog"}', 2);
  expect([resumed.ids, resumed.value]).toEqual([waiting.ids, foggy]);
  expect(
    parseJsonLines(await exported({ format: 'chat' })).map(({ messages }) => messages.at(-1).content),
  ).toContain(foggy);

  write('Sky', { 'sky.txt': 'Sun' });
  const before = model.requests.length;
  const args = [
    '--workspace',
    workspace.root,
    'loom',
    'fork',
    third.id,
    '--rerun',
    '--system',
    'Be brief.',
    '--json',
  ];
  const [stdout, stderr] = await new Promise((resolve) =>
    execFile(process.execPath, [modulePath('cli/main'), ...args], (_, ...printed) => resolve(printed)),
  );
  expect(JSON.parse(stdout)).toMatchObject({
    value: said('small', 'Be brief.', 'And Rome?', 'Sun in Rome', 2),
    turns: 2,
    rerun: { replayed: 2 },
  });
  expect(stderr).toContain('-tool: Rain in Oslo\n+tool: Sun in Oslo');
  expect(model.requests.length - before).toBe(2);

  await expect(loom.fork({ from: first.id, results: { nope: 1 } })).rejects.toThrow(
    /no tool call "nope".*\(weather\)/,
  );
  write('Sky', { 'main.mjs': 'throw new Error("No forecast today");' });
  expect((await fork({ from: third.id, rerun: true })).error.message).toMatch(
    /0 model calls.*No forecast today/,
  );

  await api.budget.setCap({ agent: 'Sky', cap: { dollars: 1, tokens: 100 } });
  const refused = await fork({ from: first.id, times: 2 });
  expect([refused.ids.length, refused.error.code, refused.sent]).toEqual([2, 'budget_exceeded', []]);
});

test("a tool that the program ended on is still a tool, and its call is not the fork's answer", async () => {
  const { fork, recorded } = await forecaster('steps', 'Weather in Oslo?');
  const [first] = await recorded(3);
  expect((await fork({ from: first.id, system: 'Be brief.' })).value).toBe(
    said('small', 'Be brief.', 'Weather in Oslo?', 'Rain in Oslo'),
  );
});
