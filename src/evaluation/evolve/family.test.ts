import { join } from 'node:path';
import { expect, test } from 'vitest';
import { listGenes } from '../../dna/merge/gene-list.ts';
import { readSource } from '../../dna/read/source.ts';
import { genome, scratch } from '../../dna/test-support/agents.ts';
import { applyPlanChange } from '../../model/dna/changes.ts';
import { newPlan } from '../../model/dna/plan.ts';
import { normalized, planOf } from '../../model/evolve/space.ts';
import { openConfig } from '../../workspace/config.ts';
import { locateWorkspace } from '../../workspace/workspace.ts';
import { Family } from './family.ts';
import { ticketDesk } from './test-support/ticket-desk.ts';

const tracker = `from agents import Agent, function_tool


@function_tool
def look_up(number: str) -> str:
    """Finds an order."""
    return number


agent = Agent(name="Tracker", instructions="When a parcel is late, that is for the tracker.", model="gpt-4.1", tools=[look_up])
`;

function survey(genomes, { changes = [], vary = {}, alternatives = [] } = {}) {
  const config = openConfig(locateWorkspace(scratch()));
  const family = new Family(
    config,
    genomes.map((each) => ({ kind: 'agent', name: each.name, genome: each })),
  );
  const draft = changes.reduce(
    applyPlanChange,
    newPlan(
      'Child',
      genomes.map(({ name }) => name),
    ),
  );
  const { space, tools } = family.survey(draft, { vary, alternatives });
  /** The plan of the base's child that has these options, by their labels. */
  function child(base, wanted) {
    const choices = space.variables.map(({ label, options }, at) => {
      const name = Object.keys(wanted).find((each) => label.includes(each));
      return name
        ? options.findIndex((option) => option.label.includes(wanted[name]))
        : space.bases[base].choices[at];
    });
    return planOf(space, normalized(space, choices));
  }
  const values = (plan) =>
    listGenes(family.merge(plan), {}).map(({ kind, name, value }) => `${kind} ${name}: ${value}`);
  return { family, space, tools, child, values };
}

function desk() {
  const root = scratch(ticketDesk);
  return ['Billing', 'Shipping'].map((name) => readSource(join(root, 'agents', `agent_${name}`)));
}

test("either parent's code takes the other's paragraphs and model, and runs alone", () => {
  const { space, tools, child, values, family } = survey(desk());
  expect(space.bases.map(({ name }) => name)).toEqual(['Billing', 'Shipping']);
  expect(tools).toEqual(['page_courier']);
  expect(space.bases.map(({ choices }) => planOf(space, choices).genes)).toEqual([{}, {}]);

  const python = child(0, { 'When a parcel': 'in', 'You sort': 'out', Model: 'gpt-4o-mini' });
  expect(family.merge(python).strands.map(({ name }) => name)).toEqual(['Billing']);
  expect(values(python)).toEqual(
    expect.arrayContaining([
      expect.stringMatching(
        /^prompt \w+: Tickets about a refund go to billing\.\n\nWhen a parcel is late, that is for shipping\.$/,
      ),
      expect.stringMatching(/^model .*gpt-4o-mini$/),
    ]),
  );
  expect(values(child(1, { 'about a refund': 'in' })).join()).toMatch(/refund.*parcel/s);
});

test('a tool is grafted where it can be, and a prompt that names a missing one is a fault', () => {
  const { child, values, family } = survey([desk()[1], genome('Tracker', { 'agent.py': tracker })]);
  expect(values(child(0, { 'Tool look_up': 'in' })).join()).toContain('tool look_up');
  expect(values(child(1, { 'Tool page_courier': 'in' })).join()).not.toContain('page_courier');
  expect(values(child(0, { 'Paragraph 1': 'tracker' }))[0]).not.toContain('shipping');
  const kinds = (plan) => family.faults(plan).map(({ kind }) => kind);
  expect(kinds(child(0, { 'Tool page_courier': 'out' }))).toContain('missing_tool');
  expect(kinds(child(0, { 'Tool page_courier': 'out', 'Use page_courier': 'out' }))).not.toContain(
    'missing_tool',
  );
});

test("the user's ticks and alternatives are followed, and a misspelt gene is refused", () => {
  const { child, values } = survey(desk(), {
    vary: { 'Shipping/router.model': false },
    alternatives: [{ gene: 'Shipping/router.prompt', value: 'Say "it\'s" \\ here.' }],
  });
  const genes = values(child(0, { Prompt: 'Say', Model: 'gpt-4o-mini' }));
  expect(genes[0]).toContain(': Say "it\'s" \\ here.');
  expect(genes.join()).not.toContain('mini');
  expect(() => survey(desk(), { vary: { 'Shipping/router.modle': false } })).toThrow(
    'is no gene that can vary',
  );
});

test('a fused draft is a base of its own, whose hooks and winners vary only when they are ticked', () => {
  const source = (name) => `import { createAgent } from 'conclave';
const agent = createAgent({ name: '${name}' });
agent.hook('receive', function check${name}(message) { return message; });
agent.receive('order', function on${name}() {});
await agent.run();`;
  const parents = ['A', 'B'].map((name) => genome(name, { 'agent.ts': source(name) }));
  const changes = [{ type: 'fuses', value: [['A', 'B']] }];
  const wanted = { 'Hook A/': 'out', order: "A's" };
  const fixed = survey(parents, { changes });
  expect(fixed.child(2, wanted)).toEqual(fixed.child(2, {}));

  const vary = Object.fromEntries(fixed.space.variables.slice(1).map(({ id }) => [id, true]));
  const plan = survey(parents, { changes, vary }).child(2, wanted);
  expect(Object.values(plan.genes)).toEqual([{ dropped: true }]);
  expect(Object.values(plan.winners)).toEqual(['A']);
});

test("a paragraph's placeholder is spelled for the language that it moves to", () => {
  const python = `from agents import Agent\nshop = input()\nagent = Agent(name="A", instructions=f"You work for {shop}.")`;
  const typescript = `import { Agent } from '@openai/agents';
const shop = process.argv[2];
new Agent({ name: 'B', instructions: \`Thank them on behalf of \${shop}!\` });`;
  const { child, values } = survey([
    genome('A', { 'agent.py': python }),
    genome('B', { 'agent.ts': typescript }),
  ]);
  expect(values(child(0, { 'Thank them': 'in' }))[0]).toContain('behalf of {shop}!');
  expect(values(child(1, { 'You work': 'in' }))[0]).toMatch(/You work for \$\{shop\}/);
});

test("a child gets its parent's secret, even one granted after the search began, unless the draft refuses it", () => {
  const root = scratch(ticketDesk);
  const config = openConfig(locateWorkspace(root));
  const folder = join(root, 'agents', 'agent_Billing');
  const family = new Family(config, [{ kind: 'agent', name: 'Billing', folder, genome: readSource(folder) }]);
  const [{ plan }] = family.survey(newPlan('Child', ['0']), { vary: {}, alternatives: [] }).space.bases;
  config.secrets.set('PASS', 'open-sesame-42');
  config.grants.grant('PASS', ['Billing']);
  const secretsOf = (given) =>
    family.childContestant('Child 1', given).prepare({ folder: scratch() }).secrets;
  expect(secretsOf(plan)).toEqual({ PASS: 'open-sesame-42' });
  expect(secretsOf({ ...plan, inherit: { 'secret:PASS': false } })).toEqual({});
});
