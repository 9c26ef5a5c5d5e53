import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { createAgent, move, stay } from '../client/index.ts';
import { mergeWith } from '../dna/merge/merge.ts';
import { readDocument } from '../dna/read/document.ts';
import { genomeShape } from '../dna/read/shape.ts';
import { genome, saved } from '../dna/test-support/agents.ts';
import { writeDocument } from '../dna/write/document.ts';
import { startTestRelay, type TestRelay } from '../testing/index.ts';
import { ClientMerger } from './mergers/index.ts';

// Few states, operations and priorities, so that any two agents clash on all of them.
const state = fc.constantFrom('a', 'b', 'c');
const op = fc.constantFrom('x', 'y', 'z');
const priority = fc.integer({ min: 0, max: 1 });
const agentSpec = fc.record({
  flow: fc.boolean(),
  edges: fc.array(fc.record({ from: state, to: state, op, priority, moves: fc.boolean() }), {
    minLength: 1,
    maxLength: 4,
  }),
  refuses: fc.array(fc.record({ op, priority }), { maxLength: 1 }),
  stamps: fc.array(priority, { maxLength: 2 }),
  overhears: fc.boolean(),
});
const scenario = fc.record({
  specs: fc.array(agentSpec, { minLength: 2, maxLength: 3 }),
  inputs: fc.array(op, { minLength: 3, maxLength: 8 }),
});

/** Every agent uses the same names for its globals and its genes. */
function bodyOf({ flow, edges, refuses, stamps, overhears }, name) {
  const answer = (action, data) => (flow ? `return ${action}('ok', ${data});` : `outbox.push(${data});`);
  return [
    `const agent = createAgent({ name: '${name}', flow: ${flow} });`,
    "let state = 'a', count = 0;",
    'const outbox = [];',
    'agent.uploadStates(() => state);',
    'agent.downloadStates((nodes) => { state = nodes.findLast((node) => node.length === 1) ?? state; });',
    ...refuses.map(
      (hook) =>
        `agent.hook('receive', { priority: ${hook.priority} }, (m) => (m.content.op === '${hook.op}' ? null : m));`,
    ),
    ...stamps.map(
      (at, index) =>
        `agent.hook('send', { priority: ${at} }, (p) => ({ ...p, via: (p.via ?? '') + '${name}${index}' }));`,
    ),
    ...edges.map(
      (
        edge,
      ) => `agent.receive('${edge.from} --> ${edge.to}', { priority: ${edge.priority} }, ({ content }) => {
        if (content.op === '${edge.op}') { ${answer(edge.moves ? 'move' : 'stay', `{ by: '${name}', state, count: ++count }`)} }
      });`,
    ),
    `agent.receive('--> heard', ({ content }) => {
      if (content.sync) { ${answer('stay', '{ synced: content.sync }')} }
      if (${overhears} && content.count) { ${answer('stay', `{ by: '${name}', heard: content }`)} }
    });`,
    flow
      ? "agent.send('', { onTriggers: ['ok'], useData: true }, (data) => data);"
      : "agent.send('', { multi: true, every: 0.002 }, () => outbox.splice(0));",
  ].join('\n');
}

const live = (spec, index) =>
  new Function('createAgent', 'move', 'stay', `${bodyOf(spec, `P${index}`)}\nreturn agent;`)(
    createAgent,
    move,
    stay,
  );
const written = (spec, index) =>
  genome(`P${index}`, {
    'agent.ts': `import { createAgent, move, stay } from 'conclave';\n${bodyOf(spec, `P${index}`)}\nawait agent.run();\n`,
  });

/** Each agent answers a `sync` after all that came before it, so two rounds flush the answers and their echoes. */
async function play(relay: TestRelay, { specs, inputs }) {
  for (const each of inputs) relay.send({ op: each });
  for (const sync of [1, 2]) {
    relay.send({ sync });
    for (const _ of specs) await relay.next({ synced: sync });
  }
  return relay.messages.map(({ content }) => JSON.stringify(content)).sort();
}

const config = { logger: { enable_console_log: false } };

async function apart(given) {
  await using relay = await startTestRelay();
  for (const agent of given.specs.map(live)) await relay.start(agent, { config });
  return await play(relay, given);
}

test('a side-by-side merge of live agents sends what they send apart', async () => {
  let answered = 0;
  const property = fc.asyncProperty(scenario, async (given) => {
    await using relay = await startTestRelay();
    const connected = createAgent({ name: 'Ready' });
    connected.send('', { every: 3600 }, () => 'ready');
    const merger = new ClientMerger([...given.specs.map(live), connected]);
    merger.initiateAll();
    const running = merger.run({ port: relay.port, config });
    await relay.next();
    const together = (await play(relay, given)).filter((payload) => payload !== '"ready"');
    merger.quit();
    await running;
    expect(together).toEqual(await apart(given));
    if (together.some((payload) => payload.includes('"heard"'))) answered++;
  });
  await fc.assert(property, { seed: 7, numRuns: 40 });
  expect(answered).toBeGreaterThan(8);
});

const throughDna = (source) =>
  readDocument(writeDocument(source), { file: 'dna', from: { kind: 'file', name: 'dna' } });

test('so does one that went through DNA and was saved as a folder', async () => {
  const property = fc.asyncProperty(scenario, async (given) => {
    await using relay = await startTestRelay();
    await relay.start(saved(throughDna(mergeWith(given.specs.map(written).map(throughDna), {}).genome)));
    expect(await play(relay, given)).toEqual(await apart(given));
  });
  await fc.assert(property, { seed: 11, numRuns: 3 });
});

test("its shape is its parents' shapes", async () => {
  const property = fc.property(scenario, ({ specs }) => {
    const parents = specs.map(written);
    const shape = genomeShape(throughDna(mergeWith(parents, {}).genome));
    expect(shape.strands).toEqual(parents.flatMap((parent) => genomeShape(parent).strands));
  });
  await fc.assert(property, { seed: 3, numRuns: 30 });
});
