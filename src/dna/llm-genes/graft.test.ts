import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { check } from '../check/index.ts';
import { changedParents, remerge } from '../merge/remerge.ts';
import { readSource } from '../read/source.ts';
import { strandRequirements } from '../requirements.ts';
import { example, merged, scratch } from '../test-support/agents.ts';
import { graftOptions } from './graft/options.ts';
import { graftFolders } from './graft/record.ts';
import { drop, graft, project, set, textOf, valuesOf } from './test-support.ts';
import { llmAgentViews } from './views.ts';

const BANK = {
  'src/bank/main.py': `import json, os
import yaml
from agents import Agent, RunContextWrapper, function_tool
from bank import money
from .rates import RATES
CALLS = {}
CALLS["count"] = 0

@function_tool
def convert(ctx: RunContextWrapper, amount: float, code: str | None = None) -> str:
    """Converts euros.

    Args:
        amount: How many euros.
    """
    CALLS["count"] += 1
    return money.shown(amount * RATES[code or "usd"])

@function_tool
def balance(ctx: RunContextWrapper[Account]): return ctx.context.balance

@function_tool(needs_approval=True)
def rules(): return yaml.safe_load(os.environ["RULES"])

def make(limit):
    @function_tool
    def capped(): return limit
    return Agent(name="inner", tools=[capped])

teller = Agent(name="Teller", tools=[convert, balance, rules, *others()])
raise SystemExit("the program ran")`,
  'src/bank/__init__.py': '',
  'src/bank/money.py':
    'def shown(value):\n    from .rates import SIGN\n    return f"{SIGN}{value:.2f}"\ndef unused(): pass',
  'src/bank/rates.py':
    'import json\nfrom pathlib import Path\nSIGN = "$"\nRATES = json.loads((Path(__file__).parent / "data/rates.json").read_text())',
  'src/bank/data/rates.json': '{"usd": 2}',
  'pyproject.toml': '[project]\ndependencies = ["openai-agents==0.28.0", "PyYAML>=6", "rich"]',
};
const bank = (files = {}) => project('Bank', { ...BANK, ...files });
const SHOP = 'from agents import Agent\ndef convert(): "Ours."\nclerk = Agent(name="Clerk")\n';
const shop = (files = {}) => project('Shop', { 'main.py': SHOP, ...files });
const onShop = (tool) => graft(`Bank/teller.tool.${tool}`, 'Shop/clerk.prompt');

test('a tool moves with its helpers and data, and with nothing else', () => {
  const result = merged([shop(), bank()], onShop('convert'));
  expect(textOf(result)).toBe(
    'from agents import Agent\nfrom bank_tools import convert as convert_2\ndef convert(): "Ours."\nclerk = Agent(name="Clerk", tools=[convert_2])\n',
  );
  expect(textOf(result, 'bank_tools/money.py')).not.toContain('unused');
  const framework = 'Agent = dict\nRunContextWrapper = object\ndef function_tool(f): return f';
  const cwd = scratch({ ...Object.fromEntries(result.genome.strands[0].files), 'agents.py': framework });
  const output = execFileSync('python3', ['-c', 'import main; print(main.clerk["tools"][0](None, 3))'], {
    cwd,
    encoding: 'utf8',
  });
  expect(output.trim()).toBe('$6.00');
});

test.each([
  [{ 'requirements.txt': 'openai-agents' }, 'requirements.txt', 'openai-agents\nPyYAML>=6\n'],
  [
    { 'pyproject.toml': '[project]\r\ndependencies = [\r\n  "openai-agents",\r\n]\r\n' },
    'pyproject.toml',
    '[project]\r\ndependencies = [\r\n  "PyYAML>=6",\r\n  "openai-agents",\r\n]\r\n',
  ],
  [
    { 'pyproject.toml': '[tool.poetry.dependencies]\nopenai-agents = "^0.28"\n' },
    'pyproject.toml',
    '[tool.poetry.dependencies]\nPyYAML = ">=6"\nopenai-agents = "^0.28"\n',
  ],
  [
    { 'main.py': `# /// script\n# dependencies = ["openai-agents"]\n# ///\n${SHOP}` },
    'main.py',
    '# dependencies = ["PyYAML>=6", "openai-agents"]\n',
  ],
])('its requirements go where the project has them: %j', (files, path, text) => {
  const result = merged([shop(files), bank()], onShop('rules'));
  expect(textOf(result, path)).toContain(text);
  expect(strandRequirements(result.genome.strands[0])).toHaveLength(2);
  const findings = check(result, [], { providers: [], variables: ['OPENAI_API_KEY'] });
  expect(findings.map(({ title }) => title)).toEqual([
    'A tool in bank_tools reads RULES from its environment',
  ]);
});

test('a tool of the same file is named, and not copied', () => {
  const source = `${SHOP}other = Agent(tools=[convert])\n`;
  const result = merged([shop({ 'main.py': source })], graft('Shop/other.tool.convert', 'Shop/clerk.prompt'));
  expect(result.genome.strands[0].files).toEqual(
    new Map([['main.py', source.replace('"Clerk"', '"Clerk", tools=[convert]')]]),
  );
});

test('a lock file that would refuse the new package is reported', () => {
  const locked = shop({
    'pyproject.toml': '[tool.poetry.dependencies]\nopenai-agents = "*"\n',
    'poetry.lock': '',
  });
  expect(check(merged([locked, bank()], onShop('rules')))).toMatchObject([
    { title: expect.stringContaining('poetry.lock') },
  ]);
});

test('a TypeScript tool moves with its types, and is imported as the project imports', () => {
  const kitchen = project('Kitchen', {
    'src/main.ts': `import { generateText, tool } from 'ai';
import { z } from 'zod';
import { type Jar, jars } from './jars.js';
interface Row { jar: Jar }
await generateText({ tools: { 'list-jars': tool({ description: 'Lists.', inputSchema: z.object({}), execute: (): Row[] => jars() }) } });`,
    'src/jars.ts':
      'export type Jar = string;\nconst all = [];\nexport const jars = () => all;\nexport const unused = 1;',
    'package.json': '{"dependencies": {"ai": "7", "zod": "^4.1"}}',
  });
  const cafe = project('Cafe', {
    'a.js': "import { streamText } from 'ai';\nconst r = streamText({ tools });",
    'package.json': '{\n\t"dependencies": {\n\t\t"ai": "6"\n\t}\n}\n',
  });
  const result = merged([cafe, kitchen], graft('Kitchen/main.tool.list-jars', 'Cafe/r.prompt'));
  expect(textOf(result)).toContain(
    "import { list_jars } from './kitchen_tools/index.js';\nconst r = streamText({ tools: { ...tools, 'list-jars': list_jars } });",
  );
  expect(textOf(result, 'kitchen_tools/main.ts')).toMatch(
    /import type \{ Jar \} from '.\/jars.ts';\n.*interface Row.*export const list_jars = tool/s,
  );
  expect(textOf(result, 'kitchen_tools/jars.ts')).toBe(
    'export type Jar = string;\n\nconst all = [];\n\nexport const jars = () => all;\n',
  );
  expect(textOf(result, 'package.json')).toBe(
    '{\n\t"dependencies": {\n\t\t"ai": "6",\n\t\t"zod": "^4.1"\n\t}\n}\n',
  );
});

test('on a cantrip a Python tool is a gate with its schema, and needs none of its framework', () => {
  const result = merged(
    [example('Oracle'), bank()],
    graft('Bank/teller.tool.convert', 'Oracle/oracle.prompt'),
    set('Bank/teller.tool.convert', 'Changes money.'),
  );
  expect(valuesOf(result)['oracle.graft.Bank.teller.tool.convert']).toBe('Changes money.');
  expect(textOf(result, 'bank_tools/index.ts')).toContain(
    "amount: z.number().describe('How many euros.'),\n    code: z.string().nullable().optional().describe('code'),",
  );
  expect(textOf(result, 'bank_tools/main.py')).not.toMatch(/agents|ctx/);
  expect(textOf(result, 'bank_tools/requirements.txt')).toBeUndefined();
  expect(check(result)).toEqual([]);
});

test('a parent that answers asks is grafted whole, and runs beside its new agent', () => {
  const served = bank();
  served.strands[0].start = { serve: 'src/bank/main.py:teller' };
  const result = merged([served, example('Oracle')], graft('Bank/as_tool', 'Oracle/oracle.prompt'));
  expect(textOf(result)).toContain("agentGate({ agent: 'Bank', name: 'ask_bank', description: ");
  expect(result.genome.strands.map(({ name }) => name)).toEqual(['Oracle', 'Bank']);
});

test('each graft that cannot work says why beforehand', () => {
  const plain = project('Plain', { 'a.py': 'import anthropic\nr = client.messages.create(model="m")' });
  const parents = [bank(), shop(), plain, example('Oracle')].flatMap(({ strands }) => strands);
  const refusals = Object.fromEntries(
    graftOptions(parents).map(({ tool, onto, refusal }) => [`${tool} ${onto.split('/')[0]}`, refusal]),
  );
  expect(refusals).toMatchObject({
    'Bank/teller.tool.convert Shop': null,
    'Bank/teller.tool.convert Plain': expect.stringContaining('runs tools by its own code'),
    'Bank/teller.tool.balance Shop': expect.stringContaining('It reads ctx (Account)'),
    'Bank/teller.tool.rules Oracle': expect.stringContaining('an approval'),
    'Bank/teller.tool.others Shop': expect.stringContaining('computed'),
    'Bank/inner.tool.capped Shop': expect.stringContaining('It uses limit'),
    'Oracle/oracle.tool.calculate Shop': expect.stringContaining('cannot run in a Python agent'),
    'Oracle/as_tool Shop': expect.stringContaining('Only a cantrip'),
  });
});

test('two tools of one name are an error until one is dropped', () => {
  const sources = [
    shop({
      'main.py': SHOP.replace('"Clerk"', '"Clerk", tools=[convert]'),
      'requirements.txt': 'openai-agents',
    }),
    bank(),
  ];
  expect(check(merged(sources, onShop('convert')))).toMatchObject([
    { kind: 'duplicate_tool', severity: 'error' },
  ]);
  expect(check(merged(sources, onShop('convert'), drop('Shop/clerk.tool.convert')))).toEqual([]);
});

test("a re-merge takes the parent's new prompt and the donor's new helper, and keeps the edits", () => {
  const before = { 'main.py': 'from agents import Agent\nclerk = Agent(instructions="Old.", model="x")\n' };
  const { genome } = merged(
    [shop(before), bank()],
    onShop('convert'),
    set('Shop/clerk.model', 'y'),
    set('Bank/teller.tool.convert', 'Reworded.'),
  );
  const parentsOf =
    (...now) =>
    ({ origin }) =>
      now.find(({ name }) => name === origin.name)?.strands[0];
  expect(
    changedParents(genome, parentsOf(shop(before), bank({ 'notes.md': 'Not needed.' }))).parents,
  ).toEqual([]);

  const now = parentsOf(
    shop({ 'main.py': before['main.py'].replace('Old.', 'New.') }),
    bank({ 'src/bank/money.py': BANK['src/bank/money.py'].replace('.2f', '.3f') }),
  );
  expect(changedParents(genome, now).parents).toEqual(['Shop', 'Bank']);
  const result = merged([remerge(genome, now, {}).genome]);
  const otherModel = parentsOf(shop({ 'main.py': before['main.py'].replace('"x"', '"z"') }));
  expect(remerge(genome, otherModel, {}).files).toMatchObject([
    { conflicts: [{ theirs: expect.stringContaining('"z"') }] },
  ]);
  expect(valuesOf(result)).toEqual({
    'clerk.prompt': 'New.',
    'clerk.model': 'y',
    'clerk.tool.convert': 'Reworded.',
  });
  expect(textOf(result, 'bank_tools/money.py')).toContain('.3f');
  expect(changedParents(result.genome, now).parents).toEqual([]);
});

test('a key that came with a tool can be moved out of the source, and leaves no copy', () => {
  const source =
    'from agents import Agent\nAPI_KEY = "hunter2-hunter2"\ndef t(): return API_KEY\nteller = Agent(tools=[t])';
  const sources = [shop(), project('Bank', { 'main.py': source })];
  const [finding] = check(merged(sources, onShop('t'))).filter(({ kind }) => kind === 'secret_in_source');
  const result = merged(sources, onShop('t'), finding.fixes[0].change);
  expect(textOf(result, 'bank_tools/main.py')).toContain('os.environ["API_KEY"]');
  expect([...result.genome.strands[0].files.values()].join()).not.toContain('hunter2');
});

test('version 1 of an edited copy, with a grafted tool, still knows both its origins', () => {
  const genome = readSource(join(import.meta.dirname, '../fixtures/v1/agent_Edited'));
  const [{ llm }] = merged([genome]).strands;
  expect(llmAgentViews(llm, {})[0].genes[0]).toMatchObject({ value: 'Be brief.', ancestor: 'Cook.' });
  expect(graftFolders(genome.strands[0])).toMatchObject([{ record: { origin: { name: 'Pantry' } } }]);
});

const cantripWith = (name, circle, before = '') =>
  project(name, {
    'agent.ts': `import { cantrip, gate } from 'conclave/engine';\n${before}const a = cantrip({ circle: { ${circle} } });`,
  });
const REFUND = "const refund = gate({ name: 'refund', description: 'Pays.' });\n";
const payer = cantripWith('Payer', "gates: [refund, 'done'], approve: ['refund']", REFUND);

test.each([
  ["gates: ['done']", "approve: ['refund']"],
  ["gates: ['done'], approve: ['done']", "approve: ['done', 'refund']"],
])('a gate that waits for approval still does on a cantrip with %s', (circle, approve) => {
  const sources = [cantripWith('Host', circle), payer];
  expect(textOf(merged(sources, graft('Payer/a.tool.refund', 'Host/a.prompt')))).toContain(approve);
});

test('a dropped gate leaves the list of approvals, which loosens nothing', () => {
  const result = merged([payer], drop('Payer/a.tool.refund'));
  expect(textOf(result)).toContain("gates: ['done'], approve: []");
  expect(check(result).map(({ kind }) => kind)).not.toContain('loosened_ward');
});

const donor = (code) => project('Bank', { 'main.py': code });
const onCantrip = (code) =>
  merged(
    [cantripWith('Host', "gates: ['done']"), donor(code)],
    graft('Bank/teller.tool.send', 'Host/a.prompt'),
  );
const langchain = (options) =>
  `from langchain.agents import create_agent\ndef send(): "Sends."\nteller = create_agent("m", [send], ${options})`;
const SDK = 'from agents import Agent\n';
const TELLER = '\nteller = Agent(tools=[send])';

test.each([
  ['middleware=[HumanInTheLoopMiddleware(interrupt_on={"send": True})]', true],
  ['interrupt_before=["tools"]', true],
  ['middleware=[HumanInTheLoopMiddleware(interrupt_on={"send": False})]', false],
])("LangChain's %s becomes a cantrip's approval: %s", (options, isAsked) => {
  expect(textOf(onCantrip(langchain(options))).includes("gates: [send, 'done'], approve: ['send']")).toBe(
    isAsked,
  );
});

test.each([
  [langchain('middleware=[Pause(interrupt_on={"send": True})]'), shop(), 'asks for approval'],
  [langchain('middleware=[Pause(interrupt_on=rules())]'), shop(), 'computes which tools'],
  [`${SDK}def send(): pass\nsend.tool_input_guardrails = [no_pii]${TELLER}`, example('Oracle'), 'guardrail'],
  [
    `${SDK}import yaml\ndef send(): yaml.load()${TELLER}`,
    shop({ 'pyproject.toml': '[project' }),
    'does not parse',
  ],
  [
    `${SDK}from crm import Row\nclass Order(Row):\n    note: str\ndef send(order: Order): pass${TELLER}`,
    example('Oracle'),
    'a kind of Row',
  ],
])('a graft that would lose something is refused: %#', (code, onto, reason) => {
  const option = graftOptions([...donor(code).strands, ...onto.strands])[0];
  expect(option.refusal).toContain(reason);
});

test('a tool takes the set-up that it needs, and not the program', () => {
  const setUp = ['stripe.api_key = "k"', 'build()', 'send.tool_input_guardrails = [print]'];
  const code = `${SDK}import stripe\nTABLE = {}\ndef build(): TABLE["a"] = 1\ndef chat(): TABLE["b"] = input()
def send(): return stripe.pay(TABLE)\n${setUp.join('\n')}${TELLER}\nchat()\nstripe.pay(1)`;
  const lines = textOf(merged([shop(), donor(code)], onShop('send')), 'bank_tools/main.py').split('\n');
  expect(lines.filter((line) => line && !/^(def|import|TABLE) /.test(line))).toEqual(setUp);
});

test("a gate's schema has the fields that a class inherits", () => {
  const types = 'class Base(BaseModel):\n    id: int\nclass Order(Base):\n    note: str\n';
  const result = onCantrip(`${SDK}${types}def send(order: Order): pass${TELLER}`);
  expect(textOf(result, 'bank_tools/index.ts')).toMatch(/order: z.object\(\{ id: .* note: /);
});

test('an option that both sides of a re-merge have added is a conflict', () => {
  const clerk = (options) => shop({ 'main.py': `${SDK}clerk = Agent(name="a", ${options})\n` });
  const { genome } = merged([clerk('instructions="x"')], set('Shop/clerk.model', 'gpt-5'));
  const { files } = remerge(genome, () => clerk('model="o3", instructions="x"').strands[0], {});
  expect(files).toMatchObject([{ conflicts: [{ theirs: expect.stringContaining('o3') }] }]);
});
