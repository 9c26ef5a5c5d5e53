import { describe, expect, test } from 'vitest';
import { startTestRelay } from '../../testing/index.ts';
import { readSource } from '../read/source.ts';
import { example, exampleFolder, mergeCases, saved, summonerDna } from '../test-support/agents.ts';
import { mergeWith } from './merge.ts';

/** How many answers each step gets when the parents run apart. A test can then wait for them, not for silence. */
const answersApart = {
  'merge-Greeter-Ticker': [1, 2, 2, 2, 2, 1],
  'merge-Ticker-Turnstile': [1, 2, 1, 1, 1, 1, 1],
  'merge-Turnstile-OrderDesk': [1, 1, 2, 1, 2, 1],
  'merge-Greeter-Turnstile': [1, 1, 0, 1],
};

/** The order between senders varies from run to run; that of one sender's payloads does not. */
const inStableOrder = (payloads) =>
  payloads.toSorted((a, b) => `${a.kind}${a.by}`.localeCompare(`${b.kind}${b.by}`));

async function play(folders, steps, counts) {
  await using relay = await startTestRelay();
  const agents = await Promise.all(folders.map((folder) => relay.start(relay.copy(folder))));
  const answers = [];
  for (const [index, { send }] of steps.entries()) {
    relay.send(send);
    const step = [];
    while (step.length < counts[index]) step.push(await relay.next());
    answers.push(inStableOrder(step));
  }
  await Promise.all(agents.map((agent) => agent.stop()));
  expect(relay.messages).toHaveLength(answers.flat().length);
  return answers;
}

const origins = { folders: example, "Summoner's DNA": (name) => readSource(summonerDna(name)) };

describe.each(mergeCases.merges)('$id', ({ id, sources, steps, effective }) => {
  test("side by side, it sends what its parents send, from folders and from Summoner's DNA", async () => {
    const merges = Object.values(origins).map((read) => [saved(mergeWith(sources.map(read), {}).genome)]);
    const [apart, ...together] = await Promise.all(
      [sources.map(exampleFolder), ...merges].map((folders) => play(folders, steps, answersApart[id])),
    );
    expect(together).toEqual([apart, apart]);
  });

  test.each(Object.entries(origins))("fused from %s, it does what Summoner's merger did", async (_, read) => {
    const { genome, groups } = mergeWith(sources.map(read), { fuse: true });
    const [{ genes, hooks }] = groups;
    const handlers = (recorded) => recorded.map(({ handler }) => handler.replace('.', '/'));
    const keys = (kind) => genes.filter(({ shape }) => shape.kind === kind).map(({ key }) => key);
    expect(hooks).toEqual({
      receive: handlers(effective.receive_hooks),
      send: handlers(effective.send_hooks),
    });
    expect(keys('receiver')).toEqual(handlers(effective.receivers));
    expect(keys('sender').sort()).toEqual(handlers(effective.senders).sort());
    expect(keys('upload')[0] ?? null).toBe(effective.upload_states?.replace('.', '/') ?? null);

    const recorded = steps.map(({ outputs }) => inStableOrder(outputs));
    expect(
      await play(
        [saved(genome)],
        steps,
        recorded.map(({ length }) => length),
      ),
    ).toEqual(recorded);
  });
});
