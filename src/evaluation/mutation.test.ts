import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { openConfig } from '../workspace/config.ts';
import { changefulModel, evaluationHost, patience } from './test-support/evaluation-host.ts';
import { type AgentDesign, generateAgent, mutations, probes } from './test-support/generated-agents.ts';
import { contestantAt } from './trial/contestants.ts';
import { runTrial } from './trial/trial.ts';

const anyDesign = fc.record({
  language: fc.constantFrom('typescript', 'python'),
  slow: fc.boolean(),
  sender: fc.constantFrom('event', 'outbox'),
  model: fc.boolean(),
  noisy: fc.boolean(),
  factor: fc.integer({ min: 2, max: 9 }),
});

// `npm test` tries the quick agent. `npm run test:long` adds a slow one that has the other traits, and four at random.
const factors = await fc.sample(fc.integer({ min: 2, max: 9 }), { seed: 15, numRuns: 2 });
const designs: AgentDesign[] = [
  { language: 'python', slow: false, sender: 'outbox', model: false, noisy: true, factor: factors[1] },
  { language: 'typescript', slow: true, sender: 'event', model: true, noisy: false, factor: factors[0] },
  ...(await fc.sample(anyDesign, { seed: 15, numRuns: 4 })),
].slice(0, process.env.CONCLAVE_LONG_TESTS ? undefined : 1);

test.for(designs)(
  'every planted break is caught, and no unchanged agent fails: %j',
  { timeout: 360_000 },
  async (design) => {
    const host = await evaluationHost();
    const model = await changefulModel();
    await host.useModel(model, 'a-scripted-key-for-the-test');
    const parent = host.write('Parent', generateAgent(design));
    host.write('Subject', generateAgent(design));
    await host.start('Subject');
    for (const [at, probe] of probes.entries()) {
      await host.send(probe);
      await host.heard('from:Subject value', at + 1);
    }
    await host.agents.stopAll();
    const { scenario } = await host.save();

    const verdicts = {};
    for (const mutation of [undefined, ...mutations]) {
      const subject = host.write('Subject', generateAgent(design, mutation));
      const trial = runTrial({
        config: openConfig(host.workspace),
        patience,
        parents: [contestantAt(parent)],
        result: contestantAt(subject),
        messages: probes.map((probe) => JSON.stringify(probe)),
      });
      const both = await Promise.all([trial, host.replay(scenario)]);
      verdicts[mutation ?? 'unchanged'] = both.map(({ verdict }) => verdict).join();
      if (!mutation) expect(both).toMatchObject([{ compared: 2 }, { compared: 2 }]);
    }
    expect(verdicts).toEqual({
      unchanged: 'same,same',
      ...Object.fromEntries(mutations.map((mutation) => [mutation, 'differs,differs'])),
    });
  },
);
