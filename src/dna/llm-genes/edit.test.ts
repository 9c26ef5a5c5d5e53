// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these strings are source code and prompts.

import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { untrustedOrigin } from '../../workspace/agents/trust.ts';
import { check } from '../check/index.ts';
import { readSource } from '../read/source.ts';
import { withoutSecrets } from '../secrets.ts';
import { contents, merged, scratch } from '../test-support/agents.ts';
import { writeFolder } from '../write/folder.ts';
import { changesInPlace, writeInPlace } from '../write/in-place.ts';
import { resultFolder } from '../write/result-folder.ts';
import { drop, project, set, textOf, valuesOf } from './test-support.ts';

const PYTHON = 'from agents import Agent\n';
const CANTRIP = "import { cantrip, configuredLlm } from 'conclave/engine';\n";
const edited = (path, source, ...changes) => merged([project('P', { [path]: source })], ...changes);

const pieces = [
  '"',
  "'",
  '"""',
  '`',
  '\\',
  '\\n',
  '\n',
  '\r',
  '{',
  '}',
  '{x}',
  '${y}',
  '$',
  '\0',
  'é😀',
  ' ',
  'N',
];
const samples = await fc.sample(fc.array(fc.constantFrom(...pieces), { maxLength: 9 }), {
  seed: 1,
  numRuns: 25,
});
const texts = samples.map((each) => `a${each.join('')}`);

test('whatever a prompt holds stays text when Python runs it, and its placeholder is still filled', () => {
  const forms = [
    'f"Hi {name}"',
    "'Hi {name}'.format(name=name)",
    '("Hi "\n  + name)',
    'r"""Hi {name}""".replace("{name}", name)',
  ];
  const sources = forms.flatMap((form) =>
    texts.map((text) =>
      textOf(edited('a.py', `${PYTHON}a = Agent(instructions=${form})`, set('P/a.prompt', `{name} ${text}`))),
    ),
  );
  const run = `import json, sys
def value(source):
    names = {"Agent": lambda instructions: instructions, "name": "Ada"}
    exec(source.split("\\n", 1)[1], names)
    return names["a"]
print(json.dumps([value(each) for each in json.load(sys.stdin)]))`;
  const values = JSON.parse(
    execFileSync('python3', ['-c', run], { input: JSON.stringify(sources), encoding: 'utf8' }),
  );
  expect(values).toEqual(forms.flatMap(() => texts.map((text) => `Ada ${text}`)));
});

test.each([
  ['`Hi ${name}`', '${name} ', 'Ada '],
  ["'Hi ' + name", '${name} ', 'Ada '],
  ['"Hi"', '${name} ', '${name} '],
])('and so it does when TypeScript runs %s', (form, typed, sent) => {
  for (const text of texts) {
    const result = edited(
      'a.ts',
      `${CANTRIP}const a = cantrip({ identity: { system: ${form} } });`,
      set('P/a.prompt', typed + text),
    );
    const run = new Function('cantrip', 'name', `${textOf(result).slice(CANTRIP.length)}; return a`);
    expect(run(({ identity }) => identity.system, 'Ada')).toBe(sent + text);
    expect(valuesOf(result)['a.prompt']).toBe(typed + text);
  }
});

test.each([
  [
    'a dedented prompt keeps its indentation',
    'a = Agent(instructions=dedent("""\n    One.\n    Two.\n    """).strip())',
    [set('P/a.prompt', 'One.\n\nThree.')],
    'a = Agent(instructions=dedent("""\n    One.\n\n    Three.\n    """).strip())',
  ],
  [
    'braces that are text stay so beside a placeholder of the same name',
    'a = Agent(instructions=f"Write {{name}} for {name}")',
    [set('P/a.prompt', 'Put {name} for {name}')],
    'a = Agent(instructions=f"Put {{name}} for {name}")',
  ],
  [
    'a constant that another agent uses stays for that one',
    'M = "x"\na = Agent(model=M)\nb = Agent(model=M)',
    [set('P/a.model', 'y')],
    'M = "x"\na = Agent(model="y")\nb = Agent(model=M)',
  ],
  [
    'so does a list of tools',
    'T = [t, u]\na = Agent(tools=T)\nb = Agent(tools=T)',
    [drop('P/a.tool.t')],
    'T = [t, u]\na = Agent(tools=[u])\nb = Agent(tools=T)',
  ],
  [
    'a number that other code reads stays for that code, and one that none does is changed where it is',
    'N = 9\nONE = 1\nFEW = 5\nfetch(N)\na = Agent(model_settings=S(temperature=ONE, top_p=ONE, max_tokens=FEW))\nrun(a, max_turns=N)',
    [set('P/a.ward.max_turns', 3), set('P/a.top_p', 0.5), set('P/a.max_tokens', 6)],
    'N = 9\nONE = 1\nFEW = 6\nfetch(N)\na = Agent(model_settings=S(temperature=ONE, top_p=0.5, max_tokens=FEW))\nrun(a, max_turns=3)',
  ],
  [
    'a method still applies to the whole of a prompt that becomes a sum',
    'a = Agent(instructions=" ".join(["Hello {y}", x]).format(y=1))',
    [set('P/a.prompt', 'Hi {y} {x}')],
    'a = Agent(instructions=("Hi {y} " + x).format(y=1))',
  ],
  [
    'a comment stays when the next tool goes',
    'a = Agent(tools=[t,  # Why t.\n  u])',
    [drop('P/a.tool.u')],
    'a = Agent(tools=[t,  # Why t.\n  ])',
  ],
  [
    'a computed model is replaced where it is used',
    'M = os.getenv("M")\na = Agent(model=M)',
    [set('P/a.model', 'y')],
    'M = os.getenv("M")\na = Agent(model="y")',
  ],
  [
    'settings are added, with the class that they need',
    'a = Agent(\n    name="A",  # shown\n)\nRunner.run(a, "hi")',
    [set('P/a.temperature', '0.5'), set('P/a.ward.max_turns', '3')],
    'from agents import ModelSettings\na = Agent(\n    name="A",  # shown\n    model_settings=ModelSettings(temperature=0.5),\n)\nRunner.run(a, "hi", max_turns=3)',
  ],
  [
    "a description is reworded, and the parameters' notes stay",
    'def t(x):\n    """Old.\n\n    Args:\n        x: Kept.\n    """\ndef u(): pass\na = Agent(tools=(t, u, v))',
    [set('P/a.tool.t', 'New.\nMore.'), set('P/a.tool.u', 'Added.'), drop('P/a.tool.v')],
    'def t(x):\n    """New.\n    More.\n\n    Args:\n        x: Kept.\n    """\ndef u(): """Added."""; pass\na = Agent(tools=(t, u))',
  ],
])('%s', (_, before, changes, after) => {
  expect(textOf(edited('a.py', PYTHON + before, ...changes))).toBe(PYTHON + after);
});

test('a plain call that loses its last tool sends no list and no choice, and can gain a system message', () => {
  const call = (rest) =>
    `import OpenAI from 'openai';\nconst r = client.chat.completions.create({ model: 'm', ${rest} });`;
  const result = edited(
    'a.ts',
    call("messages, tools: [{ type: 'function', function: { name: 't' } }], tool_choice: 'auto'"),
    drop('P/r.tool.t'),
    set('P/r.prompt', 'Hi.'),
  );
  expect(textOf(result)).toBe(call("messages: [{ role: 'system', content: 'Hi.' }, ...messages]"));
});

test.each([
  ['pydantic_ai', 'Agent("openai:gpt-5")', 'qwen3:8b', 'openai:qwen3:8b'],
  ['pydantic_ai', 'Agent("openai:gpt-5")', 'cohere:command-r', 'cohere:command-r'],
  ['pydantic_ai', 'Agent("cohere:command-r")', 'command-a', 'cohere:command-a'],
  ['agents', 'Agent(model="deepseek/deepseek-r1:free")', 'gpt-5', 'gpt-5'],
  ['agents', 'Agent(model="mistral:instruct")', 'llama3.2', 'llama3.2'],
  ['langchain', 'create_agent(init_chat_model("openai:gpt-5"))', 'o3', 'openai:o3'],
  ['langchain', 'create_agent(ChatOllama(model="mistral:instruct"))', 'llama3.2', 'llama3.2'],
])('in %s, %s that is set to %s has %s', (module, call, name, model) => {
  const source = `from ${module} import Agent, ChatOllama, create_agent, init_chat_model\na = ${call}`;
  expect(valuesOf(edited('a.py', source, set('P/a.model', name)))['a.model']).toBe(model);
});

test('of tools that are pushed together, only the dropped one goes', () => {
  const source = (pushed) =>
    `import { Agent } from '@openai/agents';\nconst tools = [];\ntools.push(${pushed});\nconst a = new Agent({ tools });`;
  expect(textOf(edited('a.ts', source('x, y'), drop('P/a.tool.x')))).toBe(source('y'));
});

test('each line of a prompt file keeps its own end', () => {
  const files = { 'a.py': `${PYTHON}a = Agent(instructions=open("p.md").read())`, 'p.md': 'A\r\nB\nC\n' };
  expect(textOf(merged([project('P', files)], set('P/a.prompt', 'A\nB\nD')), 'p.md')).toBe('A\r\nB\nD\n');
});

test("two parents' prompts merge by paragraph, and the one that only gives is left out", () => {
  const parent = (name, text) =>
    project(name, { 'a.py': `${PYTHON}a = Agent(instructions=${JSON.stringify(text)})` });
  const result = merged([parent('P', 'Be kind.\n\nUse tools.'), parent('Q', 'Be kind.\n\nNever guess.')], {
    type: 'mergePrompt',
    gene: 'P/a.prompt',
    value: { prompt: 'Q/a.prompt' },
  });
  expect(valuesOf(result)).toEqual({ 'a.prompt': 'Be kind.\n\nUse tools.\n\nNever guess.' });
  expect(result.genome.strands.map(({ name }) => name)).toEqual(['P']);
});

test('a placeholder that both prompts have is still one in a paragraph from the other language', () => {
  const sources = [
    project('P', { 'a.py': `${PYTHON}a = Agent(instructions=f"Serve {shop}.")` }),
    project('T', {
      'a.ts': `${CANTRIP}const a = cantrip({ identity: { system: \`Never leave \${shop} unlocked.\` } });`,
    }),
  ];
  const into = (gene, prompt) =>
    valuesOf(merged(sources, { type: 'mergePrompt', gene, value: { prompt } }))['a.prompt'];
  expect(into('P/a.prompt', 'T/a.prompt')).toBe('Serve {shop}.\n\nNever leave {shop} unlocked.');
  expect(into('T/a.prompt', 'P/a.prompt')).toBe('Never leave ${shop} unlocked.\n\nServe ${shop}.');
});

const DESK = `${CANTRIP}const t = gate({ name: 'look_up', description: 'Looks.' });
const a = cantrip({ llm: configuredLlm(), identity: { system: 'Use look_up.' }, circle: { gates: [t, 'done'], wards: { maxTurns: 5, requireDone: true } } });`;
const access = {
  providers: [
    { name: 'work', preset: 'openai', model: 'gpt-5', hasKey: true },
    { name: 'bare', preset: 'openai', model: 'gpt-5', hasKey: false },
  ],
  default: 'work',
  variables: [],
};

test.each([
  [[], []],
  [[set('P/a.ward.maxTurns', 4), set('P/a.ward.maxCost', 1), set('P/a.model', 'gpt-5-mini')], []],
  [[drop('P/a.tool.look_up')], ['missing_tool: .*names look_up']],
  [[set('P/a.prompt', 'Greet ${name}. Reply as {"a": 1}.')], ['unfilled_placeholder: .*\\$\\{name\\}']],
  [[set('P/a.ward.maxTurns', 6)], ['loosened_ward: .*from 5 to 6']],
  [
    [set('P/a.ward.maxDepth', 2), drop('P/a.ward.requireDone')],
    ['loosened_ward: .*requireDone.*dropped', 'loosened_ward: .*from 1 to 2'],
  ],
  [[set('P/a.provider', 'gone')], ['unreachable_model: .*no provider named gone']],
  [[set('P/a.provider', 'bare')], ['unreachable_model: .*has no key']],
  [[set('P/a.model', 'claude-haiku-4-5')], ['unreachable_model: .*goes to openai']],
  [[set('P/a.ward.maxTurns', 'many')], ['refused_edit: .*whole number']],
  [
    [drop('P/a.tool.done'), drop('P/a.ward.maxTurns')],
    ['refused_edit: .*maxTurns.*does not run', 'refused_edit: .*done.*does not run'],
  ],
])('the checks of %j', (changes, expected) => {
  const found = check(edited('a.ts', DESK, ...changes), [], access).filter(
    ({ kind }) => kind !== 'unbound_name',
  );
  expect(found.map(({ kind, title, consequence }) => `${kind}: ${title} ${consequence}`)).toEqual(
    expected.map((each) => expect.stringMatching(each)),
  );
});

test("a framework's client needs its vendor's key", () => {
  const result = edited('a.py', 'from pydantic_ai import Agent\na = Agent("anthropic:claude-haiku-4-5")');
  const faults = (variables) =>
    check(result, [], { ...access, variables }).filter(({ kind }) => kind === 'unreachable_model');
  expect(faults([])).toMatchObject([{ consequence: expect.stringContaining('ANTHROPIC_API_KEY') }]);
  expect(faults(['ANTHROPIC_API_KEY'])).toEqual([]);
});

const saved = (model, prompt) => ({
  'main.py': `\ufefffrom agents import Agent\r\nKEY = "hunter2-hunter2"\n\r\na = Agent(model="${model}", instructions=open("p.md").read())\r\n\r\nif __name__ == "__main__":\r\n    print(a)`,
  'p.md': `${prompt}\r\n`,
  'agent.json': '{"version":1,   "entry":"main.py", "description": "Mine"}',
  'other.py': 'x = 1\r\n',
});
const changes = [set('Desk/a.model', 'y'), set('Desk/a.prompt', 'One.\nTwo.')];

test('a copy differs from its parent only in what was edited, and knows its parent', () => {
  const folder = scratch(saved('x', 'One.'), 'agent_Desk');
  const copy = join(folder, '../agent_Copy');
  writeFolder(copy, resultFolder(merged([readSource(folder)], ...changes).genome, folder));
  const { '.conclave-lineage.json': _, ...files } = contents(copy);
  expect(files).toEqual(contents(scratch(saved('y', 'One.\r\nTwo.'))));
  expect(readSource(copy).strands[0]).toMatchObject({
    origin: { name: 'Desk' },
    start: { entry: 'main.py' },
  });
});

test('saving in place keeps a masked secret and a later edit, and refuses a file that differs from its diff', () => {
  const folder = scratch(saved('x', 'One.'), 'agent_Desk');
  const before = withoutSecrets(readSource(folder), (text) => text.replace('hunter2-hunter2', '••••'));
  const after = merged([before], ...changes).genome;
  const main = join(folder, 'main.py');
  const stale = changesInPlace(folder, before, after);
  writeFileSync(main, readFileSync(main, 'utf8').replace('print(a)', 'print(1)'));
  expect(() => writeInPlace(folder, stale, 'a stranger')).toThrow('changed since');
  expect(untrustedOrigin(folder)).toBeUndefined();

  writeInPlace(folder, changesInPlace(folder, before, after));
  const wanted = saved('y', 'One.\r\nTwo.');
  expect(contents(folder)).toEqual(
    contents(scratch({ ...wanted, 'main.py': wanted['main.py'].replace('print(a)', 'print(1)') })),
  );
  expect(() => changesInPlace(folder, before, merged([before], set('Desk/a.model', 'z')).genome)).toThrow(
    'changed since',
  );
});

test('a model is saved in place beside a masked secret, but not beside one that was added meanwhile', () => {
  const source = (options) => `${PYTHON}a = Agent(\n  name="A",\n  key="hunter2-hunter2", ${options}\n)\n`;
  const folder = scratch({ 'agent.py': source('tools=[]') }, 'agent_Desk');
  const before = withoutSecrets(readSource(folder), (text) => text.replace('hunter2-hunter2', '[secret]'));
  const after = merged([before], set('Desk/a.model', 'y')).genome;
  expect(changesInPlace(folder, before, after)).toMatchObject([{ after: source('tools=[], model="y"') }]);
  writeFileSync(join(folder, 'agent.py'), source('tools=[]').replace('Agent(', 'Agent(model="z",'));
  expect(() => changesInPlace(folder, before, after)).toThrow('changed since');
});
