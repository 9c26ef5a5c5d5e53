import { dirname } from 'node:path';
import { loadConfig } from '../../src/client/config.ts';
import { merge, mergeWith } from '../../src/dna/merge/merge.ts';
import { preview } from '../../src/dna/merge/preview.ts';
import { readDocument } from '../../src/dna/read/document.ts';
import { genomeShape } from '../../src/dna/read/shape.ts';
import { readSource } from '../../src/dna/read/source.ts';
import { writeDocument } from '../../src/dna/write/document.ts';
import { startHost } from '../../src/main/host/host.ts';
import { applyPlanChange } from '../../src/model/dna/changes.ts';
import { newPlan } from '../../src/model/dna/plan.ts';
import { turnLine, turnsOf } from '../../src/model/loom/turns.ts';
import { summarize } from '../../src/model/messages/summary.ts';
import { decodeLine } from '../../src/protocol/decode.ts';
import { encodeEnvelope } from '../../src/protocol/encode.ts';
import { activate, readStates } from '../../src/protocol/flow.ts';
import { LineReader, relayLine } from '../../src/protocol/framing.ts';
import { parseRoute } from '../../src/protocol/route.ts';
import { Hub } from '../../src/relay/hub.ts';
import { LineSplitter } from '../../src/relay/line-splitter.ts';
import { readServerConfig } from '../../src/relay/server-config.ts';
import { ThreadBuilder } from '../../src/store/loom/test-support/thread-builder.ts';
import { type Bench, newWorkspace } from '../support/part.ts';

interface Input {
  /** `#` stands for the size. */
  what: string;
  size: number;
  /** Returns the work to time, which must bear repeating. */
  prepare(size: number, bench: Bench): Work | Promise<Work>;
}
type Work = () => unknown;

const ADDRESS = '127.0.0.1:5000';
const times = <T>(count: number, make: (n: number) => T): T[] =>
  Array.from({ length: count }, (_, n) => make(n));
const fields = (count: number) => Object.fromEntries(times(count, (n) => [`key_${n}`, n]));
const states = (count: number) => times(count, (n) => `s${n}`).join(',');

/** Passes the bytes through the relay's splitter and envelope writer, and then the client's reader. */
function dribble(bytes: number): Work {
  const chunks = [...times(bytes / 10, () => Buffer.from('"é" plain')), Buffer.from('\n')];
  const hub = new Hub();
  const lines = new LineSplitter(hub.limits, {
    line: (line, start, end) => hub.send(ADDRESS, line.toString('utf8', start, end)),
    overflow() {},
  });
  const reader = new LineReader({ line() {}, skipped() {} });
  return () => {
    for (const chunk of chunks) for (const sink of [lines, reader]) sink.push(chunk);
  };
}

function roundTrip(payload: unknown): Work {
  return () => {
    const content = encodeEnvelope(payload);
    decodeLine(relayLine(ADDRESS, content));
    summarize({ id: 1, at: 0, address: ADDRESS, sender: ADDRESS, content });
  };
}

const sources = {
  'agent.ts': (genes: number) => [
    "import { createAgent } from 'conclave';\nconst agent = createAgent({ name: 'A', flow: true });",
    ...times(genes, (n) => `agent.receive('s${n} --> s${n + 1}', function r${n}() {});`),
    'await agent.run();',
  ],
  'agent.py': (genes: number) => [
    'from summoner.client import SummonerClient\nagent = SummonerClient(name="A")',
    ...times(genes, (n) => `@agent.receive(route="r${n}")\nasync def r${n}(message):\n    print(message)`),
    'agent.run()',
  ],
};

/** Exports an agent, reads the DNA back, draws it, and fuses it with its parent. */
const dna = (file: keyof typeof sources) => (genes: number, bench: Bench) => {
  const workspace = newWorkspace(bench);
  let edition = 0;
  return () => {
    // The text is new each time, since parses are cached.
    const text = `${sources[file](genes).join('\n')}${`\n${file === 'agent.py' ? '#' : '//'} ${edition++}`}\n`;
    const parent = readSource(dirname(workspace.write(`agents/agent_A/${file}`, text)));
    const copy = readDocument(writeDocument(parent), { file: 'dna.json', from: { kind: 'file', name: 'B' } });
    genomeShape(copy);
    mergeWith([parent, copy], { fuse: true });
  };
};

/** A chain of states, listed from its end, with a receiver and a sender for each step. */
const chains = {
  'agent.ts': (steps: number[]) => [
    "import { createAgent, move } from 'conclave';\nconst agent = createAgent({ name: 'A', flow: { triggers: ['ok'] } });",
    "let state = 's0';\nagent.uploadStates(() => state);",
    ...steps.flatMap((n) => [
      `agent.receive('s${n} --> s${n + 1}', ({ content }) => (content.op === 'go${n}' ? move('ok') : null));`,
      `agent.send('s${n} --> s${n + 1}', { onTriggers: ['ok'] }, () => ({ step: ${n} }));`,
    ]),
    'await agent.run();',
  ],
  'agent.py': (steps: number[]) => [
    'from summoner.client import SummonerClient\nfrom summoner.protocol import Move',
    'agent = SummonerClient(name="A")\nflow = agent.flow().activate()',
    'flow.add_arrow_style(stem="-", brackets=("[", "]"), separator=",", tip=">")',
    'Trigger = flow.triggers(json_dict={"ok": None})',
    '@agent.upload_states()\nasync def report(message):\n    return "s0"',
    ...steps.flatMap((n) => [
      `@agent.receive("s${n} --> s${n + 1}")\nasync def r${n}(message):`,
      `    if message["content"].get("op") == "go${n}":\n        return Move(Trigger.ok)`,
      `@agent.send("s${n} --> s${n + 1}", on_triggers={Trigger.ok})\nasync def t${n}():\n    return ${n}`,
    ]),
    'agent.run()',
  ],
};

/** What the editor does after each choice: it renames a state, checks the result and lays out its cards. */
const dnaChecks = (file: keyof typeof chains) => (genes: number, bench: Bench) => {
  const workspace = newWorkspace(bench);
  const lines = chains[file](times(genes / 2, (n) => n).reverse());
  const plan = applyPlanChange(newPlan('B'), {
    type: 'renameState',
    strand: 'A',
    state: 's1',
    value: 'first',
  });
  let edition = 0;
  return () => {
    const text = `${lines.join('\n')}\n${file === 'agent.py' ? '#' : '//'} ${edition++}\n`;
    preview(merge(plan, [readSource(dirname(workspace.write(`agents/agent_A/${file}`, text)))]), []);
  };
};

const config = (read: (file: string) => unknown) => (keys: number, bench: Bench) => {
  const file = newWorkspace(bench).write('config.json', JSON.stringify(fields(keys), null, 2));
  return () => read(file);
};

/** The turns are listed newest first, so that each has to wait for its parent. */
const loomImport = (grow: (thread: ThreadBuilder) => unknown) => async (turns: number, bench: Bench) => {
  const host = await startHost({ workspace: newWorkspace(bench), relayPort: 0 });
  bench.defer(host.close);
  return () => {
    const thread = new ThreadBuilder().intent('Go').turn();
    times(turns, () => grow(thread));
    const lines = turnsOf(thread.entries).map((turn) => JSON.stringify(turnLine(turn, null)));
    return host.api.loom.import({ file: 'loom.jsonl', text: lines.reverse().join('\n') });
  };
};

/** Many short threads, as agents leave them. The list, a search and an export then read them all back. */
async function loomRoundTrip(turns: number, bench: Bench): Promise<Work> {
  const host = await startHost({ workspace: newWorkspace(bench), relayPort: 0 });
  bench.defer(host.close);
  const { loom } = host.api;
  let round = 0;
  return async () => {
    const agent = `Agent${++round}`;
    const lines = times(turns / 10, (n) => {
      const thread = new ThreadBuilder({ agent }).intent(`Task ${n}`);
      times(10, (step) => thread.turn({ text: `Step ${step} of task ${n}` }));
      return turnsOf(thread.end().entries).map((turn) => JSON.stringify(turnLine(turn, null)));
    });
    await loom.import({ file: 'loom.jsonl', text: lines.flat().join('\n') });
    await Promise.all([loom.find({ agent }), loom.find({ text: agent })]);
    await Array.fromAsync(await loom.export({ agent }));
  };
}

export const inputs: Input[] = [
  { what: 'A line of # bytes, ten at a time', size: 5000, prepare: dribble },
  {
    what: 'A payload # levels deep',
    size: 19,
    prepare: (depth) => roundTrip(JSON.parse(`${'{"a":'.repeat(depth)}1${'}'.repeat(depth)}`)),
  },
  { what: 'A payload of # fields', size: 150, prepare: (count) => roundTrip(fields(count)) },
  {
    what: 'A route of # states',
    size: 500,
    prepare: (count) => () => parseRoute(`${states(count)} --> /oneof(${states(count)})`),
  },
  {
    what: 'A message among # routes',
    size: 150,
    prepare(count) {
      const receivers = times(count, (n) => ({ route: parseRoute(`s${n} --> s${n + 1}`) }));
      return () => activate(receivers, readStates('s1'));
    },
  },
  { what: 'DNA of # TypeScript genes', size: 100, prepare: dna('agent.ts') },
  { what: 'DNA of # Python genes', size: 100, prepare: dna('agent.py') },
  { what: 'Editing and checking # TypeScript genes', size: 100, prepare: dnaChecks('agent.ts') },
  { what: 'Editing and checking # Python genes', size: 100, prepare: dnaChecks('agent.py') },
  {
    what: "An agent's config of # unknown keys",
    size: 200,
    prepare: config((file) => loadConfig(file, '.')),
  },
  { what: "A relay's config of # unknown keys", size: 200, prepare: config(readServerConfig) },
  { what: 'Importing a thread of # turns', size: 500, prepare: loomImport((thread) => thread.turn()) },
  { what: 'Importing, listing and exporting # turns in threads of ten', size: 500, prepare: loomRoundTrip },
  {
    what: 'Importing # forks of one turn',
    size: 500,
    prepare: loomImport((thread) => thread.fork().intent('Again').turn()),
  },
];
