import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { loomHost, mockModel, parseJsonLines } from '../../../main/host/loom/test-support/loom-host.ts';
import { describeImport } from '../../../model/loom/transfer.ts';
import { turnLine, turnsOf } from '../../../model/loom/turns.ts';
import { ThreadBuilder } from '../../../store/loom/test-support/thread-builder.ts';

/** A thread with a child, a fork, and a fork that never took a turn. */
function sample() {
  const root = new ThreadBuilder({ agent: 'Buyer', identity: { system: 'Haggle.' } }).intent('Buy a lamp');
  root.turn({ gate: 'call_entity', value: 'ten' }, () =>
    root.child().intent('Find the price').turn({ text: 'Ten.' }).end(),
  );
  root.fork().intent('Offer less').turn({ text: 'Five?' }).end();
  root.turn({ text: 'Sold.' }).end();
  const lines = turnsOf(root.entries).map((turn) => turnLine(turn, null));
  const count = root.entries.length;
  root.fork().intent('Cut off');
  lines.at(-1).entries.push(...root.entries.slice(count));
  return { root, lines: lines.map((line) => JSON.stringify(line)) };
}

const byId = (entries) => entries.toSorted((a, b) => a.id.localeCompare(b.id));

test('an export imports whole into another loom, with its marks, and a second time adds nothing', async () => {
  const { root, lines } = sample();
  const first = await loomHost();
  await first.loom.import({ file: 'a.jsonl', text: lines.toReversed().join('\n') });
  await first.loom.mark({ id: root.turnId, reward: -0.5, bookmarked: true });
  const text = await first.exported();
  const exported = parseJsonLines(text);
  expect(exported.filter((line) => line.parent_id === exported[0].id)).toHaveLength(2);

  const second = await loomHost();
  const file = join(second.workspace.root, 'saved on Windows.jsonl');
  writeFileSync(file, `\ufeff${text.replaceAll('\n', '\r\n')}\r\n`, 'utf16le');
  expect(await second.loom.import({ file })).toEqual({ turns: 4, known: 0 });
  expect(await second.loom.import({ file })).toEqual({ turns: 0, known: 4 });
  expect(byId(await second.entries())).toEqual(byId(root.entries));
  expect(parseJsonLines(await second.exported({ agent: 'agent_Buyer' }))).toContainEqual(
    expect.objectContaining({ id: root.turnId, reward: -0.5, bookmarked: true }),
  );
  await expect(second.exported({ agent: 'Seller' })).rejects.toThrow(/no thread of an agent named "Seller"/);
});

test("version 1, as the library wrote it, imports whole, and a fork of it has the code's variables", async () => {
  const { loom, exported, useModel, ending } = await loomHost();
  const file = join(import.meta.dirname, 'fixtures/version-1.jsonl');
  const lines = parseJsonLines(readFileSync(file, 'utf8'));
  await loom.import({ file });
  expect(parseJsonLines(await exported())).toMatchObject(lines);

  await useModel(await mockModel(() => ({ calls: [['js', { code: 'done([item, price])' }]] })));
  const [fork] = await loom.fork({ from: lines.at(-1).id, intent: 'Recall them' });
  expect(await ending(fork)).toEqual({ status: 'completed', value: ['desk', 90] });
});

test('marks in a file reach turns that the loom holds, and take none away', async () => {
  const { loom, exported } = await loomHost();
  await loom.import({ file: 'a.jsonl', text: sample().lines.join('\n') });
  const lines = parseJsonLines(await exported());
  await loom.mark({ id: lines[0].id, reward: 1, bookmarked: true });
  await loom.mark({ id: lines[1].id, reward: 1 });
  const scored = [{}, { reward: 0 }, { bookmarked: true }, {}];
  const text = lines.map((line, at) => JSON.stringify({ ...line, ...scored[at] })).join('\n');

  expect(describeImport(await loom.import({ file: 'a.jsonl', text }))).toBe(
    'Imported 0 turns. The loom already held 4. Of those, 2 got a new reward or bookmark. The file replaced 1 earlier reward.',
  );
  expect(parseJsonLines(await exported()).map(({ reward, bookmarked }) => [reward, bookmarked])).toEqual([
    [1, true],
    [0, false],
    [null, true],
    [null, false],
  ]);
  expect(await loom.import({ file: 'a.jsonl', text })).toEqual({ turns: 0, known: 4 });
});

test('version 2 carries a thread that failed before its first turn, beside one of many batches', async () => {
  const { loom, exported } = await loomHost();
  const failed = readFileSync(join(import.meta.dirname, 'fixtures/version-2.jsonl'), 'utf8');
  const long = new ThreadBuilder().intent('Count');
  for (let n = 0; n < 600; n++) long.turn();
  const lines = turnsOf(long.entries).map((turn) => JSON.stringify({ ...turnLine(turn, null), reward: 1 }));
  const text = failed + lines.reverse().join('\n');

  expect(await loom.import({ file: 'a.jsonl', text })).toEqual({ turns: 600, known: 0, turnless: 1 });
  const [first, ...turns] = parseJsonLines(await exported());
  expect([first]).toEqual(parseJsonLines(failed));
  expect(turns.filter(({ reward }) => reward === 1)).toHaveLength(600);
  expect((await loom.find({ status: 'failed' })).rows).toMatchObject([{ thread: { title: 'Buy a lamp' } }]);
});

test('a bad line is named, and nothing of its file is imported', async () => {
  const { loom, entries } = await loomHost();
  const { lines } = sample();
  const edit = (change) => lines.with(2, change(lines[2]));
  const faults = [
    [edit((line) => line.slice(0, 90)), /f.jsonl:3: This is not valid JSON/],
    [edit(() => '{"messages": []}'), /f.jsonl:3: .*no "entries"/],
    [edit((line) => line.replace('"version":1', '"version":3')), /f.jsonl:3: This has format version 3/],
    [edit((line) => line.replace('"stop":"end"', '"stop":7')), /f.jsonl:3: entries.2.reply.stop/],
    [edit((line) => line.replace(/"at":\d+/, '"at":1e300')), /f.jsonl:3: .*"at" is no time/],
    [lines.slice(1), /f.jsonl:1: This turn follows/],
    [[...lines, lines[2].replaceAll('Five?', 'Six?')], /f.jsonl:5: .*differs/],
    [['[', lines.join(',\n'), ']'], /f.jsonl:1: This is a JSON array/],
    [['', ' '], /holds no turns/],
  ];
  for (const [bad, reason] of faults)
    await expect(loom.import({ file: 'f.jsonl', text: bad.join('\n') })).rejects.toThrow(reason);
  expect(await entries()).toEqual([]);

  await loom.import({ file: 'f.jsonl', text: lines.join('\n') });
  const changed = [...sample().lines, lines[2].replaceAll('Five?', 'Six?')].join('\n');
  await expect(loom.import({ file: 'f.jsonl', text: changed })).rejects.toThrow(/f.jsonl:5: .*in the loom/);
  expect(await loom.find({})).toMatchObject({ total: 1 });
});

test('training data is one conversation for each branch and child, with calls and results paired', async () => {
  const { loom, exported } = await loomHost();
  await loom.import({ file: 'a.jsonl', text: sample().lines.join('\n') });
  const conversations = parseJsonLines(await exported({ format: 'chat' })).map(({ messages }) => messages);
  expect(conversations.map((messages) => messages.map(({ content }) => content))).toEqual([
    ['Haggle.', 'Buy a lamp', null, 'ten', 'Sold.'],
    ['Find the price', 'Ten.'],
    ['Buy a lamp', null, 'ten', 'Offer less', 'Five?'],
  ]);
  const [, , call, result] = conversations[0];
  expect(result).toMatchObject({ role: 'tool', tool_call_id: call.tool_calls[0].id });
});

test('a thread reaches a collector as one trace whose spans nest, and a refusal is reported', async () => {
  const { loom } = await loomHost();
  const text = sample()
    .lines.join('\n')
    .replaceAll(/"provider":"\w+"/g, '"provider":"gemini"');
  await loom.import({ file: 'a.jsonl', text });
  const collector = await mockModel((_, response) => void response.end('{}'));
  const url = new URL(collector.baseUrl).origin;
  expect(await loom.sendTraces({ url, headers: { authorization: 'Basic abc' } })).toEqual({ spans: 12 });
  const [request] = collector.requests;
  expect(request).toMatchObject({ url: '/v1/traces', headers: { authorization: 'Basic abc' } });
  const [root, ...spans] = request.body.resourceSpans[0].scopeSpans[0].spans;
  expect(root.name).toBe('invoke_agent Buyer');
  expect(request.raw).toContain('{"key":"gen_ai.provider.name","value":{"stringValue":"gcp.gemini"}}');
  for (const span of spans) {
    expect(span.traceId).toBe(root.traceId);
    expect([root, ...spans].map(({ spanId }) => spanId)).toContain(span.parentSpanId);
  }

  const closed = await mockModel(() => ({ refuse: [403, 'No'] }));
  await expect(loom.sendTraces({ url: closed.baseUrl })).rejects.toThrow(/took 0 spans and then failed/);
});
