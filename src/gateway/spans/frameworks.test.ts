import { describe, expect, test } from 'vitest';
import { type ProgramGraph, programGraph, spansOfCalls } from '../../model/loom/program-graph.ts';
import { turnsOf } from '../../model/loom/turns.ts';
import { readCall } from '../recording/call-log.ts';
import { recordedProvider, recordedRun, spanGateway } from '../test-support/spans.ts';
import { post } from '../test-support/test-gateway.ts';

/** For each run: its turns as `speaker/node: timed tools`, its graph, and how many threads it makes. */
const runs = {
  'openai-agents': {
    turns: ['Triage/: →Billing', 'Billing/: look_up_invoice', 'Billing/: '],
    edges: ['Triage handoff Billing', 'Billing calls look_up_invoice'],
  },
  'sub-agent': {
    turns: ['Planner/: ask_scout', 'Scout/: forecast', 'Scout/: ', 'Planner/: '],
    edges: ['Planner calls ask_scout', 'ask_scout calls Scout', 'Scout calls forecast'],
  },
  langgraph: {
    turns: ['/librarian: find_book', '/librarian: '],
    edges: ['librarian next tools', 'tools calls find_book', 'tools next librarian'],
  },
  'pydantic-ai': { turns: ['agent/: spending_limit', 'agent/: '], edges: ['agent calls spending_limit'] },
  anthropic: { turns: ['/: ', '/: '], edges: [] },
  'ai-sdk': { turns: ['/: checkPantry', '/: '], edges: [' calls checkPantry'] },
  mastra: { turns: ['Gardener/: watering', 'Gardener/: '], edges: ['Gardener calls watering'] },
  'google-adk': {
    turns: ['guide/: →timetable', 'timetable/: next_train', 'timetable/: '],
    edges: ['guide handoff timetable', 'timetable calls next_train'],
  },
  crewai: {
    turns: ['Analyst/: weekly_sales', 'Analyst/: ', 'Writer/: '],
    edges: ['Analyst calls weekly_sales', 'Analyst next Writer'],
    threads: 2,
  },
};

async function play(name: string, { calls = true, spans = true, headers = true } = {}) {
  const run = recordedRun(name);
  const gateway = await spanGateway();
  const { OPENAI_BASE_URL: base } = gateway.admit({ OPENAI_BASE_URL: await recordedProvider(run.calls) });
  for (const call of calls ? run.calls : [])
    await (await post(base + call.path, call.body, headers ? call.headers : {})).text();
  if (spans) expect((await gateway.send(...run.spans)).status).toBe(200);
  const [threads, turns] = [await gateway.threads(), await gateway.turns()];
  const notes = Object.assign({}, ...threads.map(({ id }: any) => gateway.spans.ofThread(id)));
  const lines = turns.map(({ id }: any) => {
    const { speaker = '', node = '', tools = {} } = notes[id] ?? {};
    return `${speaker}/${node}: ${Object.values<any>(tools).map((tool) => (tool.isHandoff ? '→' : '') + tool.name)}`;
  });
  return { ...gateway, threads, turns, notes, lines };
}

const edgesOf = ({ edges }: ProgramGraph) =>
  edges.map(({ source, kind, target }) => `${source} ${kind} ${target}`.replace(/\w+:/g, ''));

describe.each(Object.entries(runs))('%s', (name, expected) => {
  const { turns, edges, threads = 1 } = expected as typeof runs.crewai;

  test('its calls and its spans make each turn once, with who took it', async () => {
    const played = await play(name);
    expect(played.lines).toEqual(turns);
    expect(played.charged).toEqual(turns.map(() => 1005));
    expect(played.threads.map(({ status }: any) => status)).toEqual(Array(threads).fill('completed'));
    const { spans, links } = played.spans.latest('Caller', 100);
    expect(edgesOf(programGraph('spans', spans, links))).toEqual(edges);
  });

  // CrewAI's instrumentor makes no span of a model call, so only the header ties its calls to its agents.
  if (name === 'crewai') return;

  test('they join with no trace context on the requests', async () => {
    const { lines, charged } = await play(name, { headers: false });
    expect([lines, charged.length]).toEqual([turns, turns.length]);
  });

  // A test below has what Mastra's spans give alone.
  if (name === 'mastra') return;

  test('its spans alone make the thread that its calls do', async () => {
    const [reported, recorded] = [await play(name, { calls: false }), await play(name, { spans: false })];
    const told = ({ turns, sent }: any) =>
      turns.map(({ id, utterance: { reply, model }, observation }: any) => ({
        model,
        text: reply.text,
        calls: reply.calls.map(({ gate, args }: any) => [gate, JSON.parse(args)]),
        tokens: [reply.usage.prompt, reply.usage.cached, reply.usage.completion],
        results: reply.calls.length > 0 && observation?.gates.length,
        question: readCall(sent(id)).messages[0]?.text,
      }));
    await recorded.gateway.dismiss('Caller', true);
    expect(told(reported)).toEqual(told({ ...recorded, turns: turnsOf(recorded.sql.list({})) }));
    expect([reported.lines, reported.threads.length, reported.charged.length]).toEqual([
      turns,
      1,
      turns.length,
    ]);
  });
});

test.each([
  ['openai-agents', [undefined, 'Billing', 'Billing'], [' handoff Billing', 'Billing calls look_up_invoice']],
  ['google-adk', ['guide', 'timetable', 'timetable'], runs['google-adk'].edges],
  ['anthropic', [undefined, undefined], [' calls high_water']],
])('the calls of %s alone show its speakers and hand-offs', async (name, speakers, edges) => {
  const { turns, threads, sql } = await play(name, { spans: false });
  expect(turns.map(({ utterance }: any) => utterance.details?.speaker)).toEqual(speakers);
  const { spans, links } = spansOfCalls(
    threads.map(({ id }: any) => sql.briefs(id, undefined, -1)),
    [],
  );
  expect([threads.length, edgesOf(programGraph('calls', spans, links))]).toEqual([1, edges]);
});

test('an agent that is given a call’s argument is a child of that call', async () => {
  const { turns, threads, sql } = await play('sub-agent', { spans: false });
  const [caller, first] = turns;
  const origin = { type: 'child', turnId: caller.id, callId: caller.utterance.reply.calls[0].id };
  expect(sql.path(first.id).findLast(({ kind }: any) => kind === 'identity')).toMatchObject({
    origin,
    depth: 1,
  });
  expect(turns.map(({ sequence }: any) => sequence)).toEqual([1, 1, 2, 2]);
  expect(threads).toMatchObject([{ turns: 4, forks: 0, status: 'completed' }]);
});

test('a span that abbreviates its history makes a turn that says so', async () => {
  const { turns, charged } = await play('mastra', { calls: false });
  expect(
    turns.map(({ utterance }: any) => [utterance.details.reported, utterance.reply.calls.length]),
  ).toEqual([
    ['whole', 1],
    ['partial', 0],
  ]);
  expect(charged).toEqual([1005, 1005]);
});

test('a trace leads from one thread to the next, and names the nodes that asked no model', async () => {
  const crew = await play('crewai');
  const [, analyst, writer] = crew.turns;
  expect(crew.notes[writer.id].from).toMatchObject({ turnId: analyst.id, name: 'Analyst' });
  expect(crew.notes[analyst.id].to).toMatchObject({ turnId: writer.id, name: 'Writer' });
  const graph = await play('langgraph');
  expect(graph.notes[graph.turns[0].id].nodesAfter).toMatchObject([{ name: 'tools' }]);
});
