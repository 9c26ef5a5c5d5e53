// Edits the genes of real frameworks' projects from the command line, and runs the results. Only the model is a stand-in.

import { join } from 'node:path';
import { expect, test } from 'vitest';
import { contents, scratch } from '../../../dna/test-support/agents.ts';
import { exampleFolder, standInWorkspace } from './workspace.ts';

const PROMPT = `Say "hi", it's {not} \${a} \`field\`.\nKeep C:\\new and """this""".`;
const PYTHON_TOOL = 'def slogan(topic: str) -> str:\n    """Gives a slogan."""\n    return shout(topic)\n';
const PYTHON_HELPER = {
  'words.py': 'from slugify import slugify\n\ndef shout(text):\n    return slugify(f"Grafted and {text}")\n',
};
const SCRIPT_HELPER = {
  'words.js':
    "import slugify from 'slugify';\nexport const shout = (text) => slugify('grafted and ' + text);\n",
};
const SCRIPT_IMPORTS = "import { z } from 'zod';\nimport { shout } from './words.js';\n";
const TOPIC = 'z.object({ topic: z.string() })';

const python = (framework: string, before: string, after: string) => ({
  'main.py': `from words import shout\n${before}${PYTHON_TOOL}${after}\nif __name__ == "__main__":\n    print(donor)\n`,
  'requirements.txt': `${framework}\npython-slugify\n`,
  ...PYTHON_HELPER,
});
const node = (dependencies: object, code: string) => ({
  'index.js': code,
  'package.json': JSON.stringify(
    { type: 'module', scripts: { start: 'node index.js' }, dependencies },
    null,
    2,
  ),
});
const script = (dependencies: object, code: string) => ({
  ...node({ ...dependencies, zod: '4.6.7', slugify: '1' }, SCRIPT_IMPORTS + code),
  ...SCRIPT_HELPER,
});

const AGENTS_JS = { '@openai/agents': '0.20.0', zod: '4.6.7' };
const LANGCHAIN_JS = {
  langchain: '1.6.7',
  '@langchain/openai': '1.8.5',
  '@langchain/core': '1.5.1',
  zod: '4.6.7',
};
const OLD_TOOL = "name: 'old', description: 'Is dropped.'";

/** Each project, the agent of it that is edited, and a parent with the tool `slogan` if the project can take one. */
const CASES: [string, Record<string, string> | undefined, string, Record<string, string>?][] = [
  [
    'openai-agents',
    undefined,
    'billing',
    python(
      'openai-agents',
      'from agents import Agent, function_tool\n@function_tool\n',
      'donor = Agent(name="D", tools=[slogan])',
    ),
  ],
  [
    'langgraph',
    undefined,
    'librarian',
    python(
      'langchain',
      'from langchain.agents import create_agent\nfrom langchain_core.tools import tool\n@tool\n',
      'donor = create_agent("openai:m", [slogan])',
    ),
  ],
  [
    'pydantic-ai',
    undefined,
    'agent',
    python(
      'pydantic-ai',
      'from pydantic_ai import Agent\ndonor = Agent()\n@donor.tool_plain(retries=2)\n',
      '',
    ),
  ],
  [
    'ai-sdk',
    undefined,
    'cook',
    script(
      { ai: '7' },
      `import { generateText, tool } from 'ai';\nconst donor = generateText({ tools: { slogan: tool({ description: 'Gives a slogan.', inputSchema: ${TOPIC}, execute: ({ topic }) => shout(topic) }) } });`,
    ),
  ],
  ['anthropic', undefined, 'advise'],
  [
    'openai-agents-js',
    node(
      AGENTS_JS,
      `import { Agent, run, tool } from '@openai/agents';\nimport { z } from 'zod';
const old = tool({ ${OLD_TOOL}, parameters: ${TOPIC}, execute: () => 'old' });
const guide = new Agent({ name: 'Guide', instructions: 'Guide.', model: 'gpt-4.1-mini', tools: [old] });
console.log((await run(guide, 'What of tea?')).finalOutput);\n`,
    ),
    'guide',
    script(
      AGENTS_JS,
      `import { Agent, tool } from '@openai/agents';\nconst slogan = tool({ name: 'slogan', description: 'Gives a slogan.', parameters: ${TOPIC}, execute: ({ topic }) => shout(topic) });\nconst donor = new Agent({ tools: [slogan] });`,
    ),
  ],
  [
    'langchain-js',
    node(
      LANGCHAIN_JS,
      `import { ChatOpenAI } from '@langchain/openai';\nimport { createAgent, tool } from 'langchain';\nimport { z } from 'zod';
const old = tool(() => 'old', { ${OLD_TOOL}, schema: ${TOPIC} });
const guide = createAgent({ model: new ChatOpenAI({ model: 'gpt-4.1-mini' }), systemPrompt: 'Guide.', tools: [old] });
console.log((await guide.invoke({ messages: 'What of tea?' })).messages.at(-1).text);\n`,
    ),
    'guide',
    script(
      LANGCHAIN_JS,
      `import { createAgent, tool } from 'langchain';\nconst slogan = tool(({ topic }) => shout(topic), { name: 'slogan', description: 'Gives a slogan.', schema: ${TOPIC} });\nconst donor = createAgent({ tools: [slogan] });`,
    ),
  ],
  [
    'openai-python',
    {
      'main.py': `from openai import OpenAI
TOOLS = [{"type": "function", "function": {"name": "old", "description": "Is dropped.", "parameters": {"type": "object"}}}]
guide = OpenAI().chat.completions.create(model="gpt-4.1-mini", messages=[{"role": "user", "content": "Tea?"}], tools=TOOLS, tool_choice="auto")
print(guide.choices[0].message.content)\n`,
      'requirements.txt': 'openai\n',
    },
    'guide',
  ],
  [
    'openai-js',
    node(
      { openai: '7' },
      `import OpenAI from 'openai';
const guide = await new OpenAI().responses.create({ model: 'gpt-4.1-mini', instructions: 'Guide.', input: 'Tea?', tools: [{ type: 'function', ${OLD_TOOL}, parameters: {} }] });
console.log(guide.output_text);\n`,
    ),
    'guide',
  ],
  [
    'anthropic-js',
    node(
      { '@anthropic-ai/sdk': '1' },
      `import Anthropic from '@anthropic-ai/sdk';
const guide = await new Anthropic().messages.create({ model: 'claude-haiku-4-5', max_tokens: 9, messages: [{ role: 'user', content: 'Tea?' }], tools: [{ ${OLD_TOOL}, input_schema: { type: 'object' } }] });
console.log(guide.content[0].text);\n`,
    ),
    'guide',
  ],
];

test.each(CASES)('%s sends its edited prompt, model and tools', async (name, files, agent, donor) => {
  const { model, conclave, workspace, start, ask } = await standInWorkspace();
  const parent = files ? scratch(files, name) : exampleFolder(name);
  const genes = JSON.parse(await conclave('dna', 'genes', parent, '--json'));
  const [prompt, modelGene, tool] = ['prompt', 'model', 'tool'].map((kind) =>
    genes.find((gene) => gene.kind === kind && gene.id.startsWith(`${name}/${agent}.`)),
  );
  const [setting, amount] = name.startsWith('anthropic') ? ['max_tokens', 25] : ['temperature', 0.25];
  const edited = join(workspace.agents, 'agent_Edited');
  await conclave(
    ...['dna', 'edit', parent, ...(donor ? [scratch(donor, 'Donor')] : []), '-o', edited],
    ...['--set', `${prompt.id}=${PROMPT}`, '--set', `${modelGene.id}=edited-model`, '--drop', tool.id],
    ...['--set', `${name}/${agent}.${setting}=${amount}`],
    ...(donor ? ['--graft', `Donor/donor.tool.slogan=${prompt.id}`] : []),
  );

  // Only the file of the agent and the list of packages differ.
  const [before, after] = [contents(parent), contents(edited)];
  const changed = Object.keys(before).filter((path) => before[path] !== after[path]);
  expect(changed.filter((path) => !/^(requirements\.txt|pyproject\.toml|package\.json)$/.test(path))).toEqual(
    [modelGene.where.file],
  );

  if (name === 'langgraph') {
    await conclave('config', 'Edited', '--entry', 'librarian/graph.py:graph');
    await start('Edited', 'connected');
    await ask('Edited', 'What of tea?');
  } else await start('Edited', 'exited');
  const requests = model.requests
    .map(({ text }) => JSON.parse(text))
    .filter((body) => body.model === 'edited-model');
  expect(requests[0]).toMatchObject({ [setting]: amount });
  expect(JSON.stringify(requests[0])).toContain(JSON.stringify(PROMPT).slice(1, -1));
  expect(JSON.stringify(requests[0].tools ?? [])).not.toContain(`"${tool.name}"`);
  if (donor) expect(JSON.stringify(requests.at(-1))).toContain('grafted-and-');
  expect(model.rejected).toEqual([]);
});

const CANTRIP = `import { createAgent } from 'conclave';
import { answerWith, cantrip, configuredLlm } from 'conclave/engine';
const desk = cantrip({ name: 'desk', llm: configuredLlm(), circle: { gates: ['done'], wards: { maxTurns: 4 } } });
const agent = createAgent({ name: 'Desk' });
agent.answer(answerWith(desk));
await agent.run();
`;

test.each([
  ['a Python tool, with its packages', 'Donor/donor.tool.slogan', CASES[0]?.[3], 'grafted-and-tea'],
  [
    'a served parent, whole',
    'Donor/as_tool',
    {
      'main.py': 'def reply(text):\n    return "served " + text\n',
      'agent.json': '{"version":1,"serve":"main.py:reply"}',
    },
    'served tea',
  ],
])('a cantrip calls %s', async (_, tool, donor, result) => {
  const { model, conclave, workspace, start, ask } = await standInWorkspace();
  await conclave(
    ...[
      'dna',
      'edit',
      scratch(donor, 'Donor'),
      scratch({ 'agent.ts': CANTRIP }, 'Desk'),
      '-o',
      join(workspace.agents, 'agent_Edited'),
    ],
    ...[
      '--graft',
      `${tool}=Desk/desk.prompt`,
      '--set',
      `Desk/desk.prompt=${PROMPT}`,
      '--set',
      'Desk/desk.model=edited-model',
    ],
  );
  await start('Edited', 'connected');
  expect((await ask('Edited', 'What of tea?')).answer).toContain(`Tool: ${result}`);
  expect(JSON.parse(model.requests[0]?.text ?? '')).toMatchObject({ model: 'edited-model' });
  expect(model.requests[0]?.text).toContain(JSON.stringify(PROMPT).slice(1, -1));
});

test.each(['openai-agents', 'ai-sdk'])('a clone of %s runs from its DNA alone', async (name) => {
  const { model, conclave, workspace, start } = await standInWorkspace();
  await conclave(
    'dna',
    'export',
    exampleFolder(name),
    '-o',
    join(workspace.agents, 'agent_Clone', 'dna.json'),
  );
  await start('Clone', 'exited');
  expect(model.requests.length).toBeGreaterThan(1);
});
