import { expect, test } from 'vitest';
import { example, merged } from '../test-support/agents.ts';
import { graft, project, set, textOf, valuesOf } from './test-support.ts';

const genesIn = (files) => valuesOf(merged([project('P', files)]));

test('a cantrip has its prompt, gates and wards as genes, beside its handlers', () => {
  expect(valuesOf(merged([example('Oracle')]))).toMatchObject({
    'oracle.prompt': expect.stringContaining('Use calculate'),
    'oracle.tool.calculate': 'Do arithmetic on two numbers, exactly.',
    'oracle.tool.done': null,
    'oracle.ward.maxTurns': 8,
    onAsk: expect.stringContaining('agent.receive('),
  });
});

test.each([
  [
    'the OpenAI Agents SDK in Python',
    {
      'main.py': `from agents import Agent as Bot, ModelSettings, Runner, WebSearchTool, function_tool, handoff
from settings import MODEL
@function_tool(name_override="rate")
def get_rate(code: str):
    """Gives a rate.

    Args:
        code: A currency.
    """
TOOLS = [get_rate]
TOOLS += [WebSearchTool()]
clerk = Bot[Desk]("Clerk", instructions=lambda ctx, agent: f"Serve {ctx.context.name}.", tools=TOOLS)
lead = Bot(name="Lead", model=MODEL, model_settings=ModelSettings(temperature=0.2), handoffs=[handoff(clerk)],
    tools=[clerk.as_tool("ask_clerk", "Asks the clerk.")], input_guardrails=[no_secrets])
clerk.handoffs.append(lead)
Runner.run_sync(lead, "hi", max_turns=4)`,
      'settings.py': 'MODEL = "gpt-5"',
    },
    {
      'clerk.prompt': 'Serve {ctx.context.name}.',
      'clerk.tool.rate': 'Gives a rate.',
      'clerk.tool.WebSearchTool': null,
      'clerk.handoff.lead': 'Lead',
      'lead.model': 'gpt-5',
      'lead.temperature': 0.2,
      'lead.tool.ask_clerk': 'Asks the clerk.',
      'lead.handoff.clerk': 'Clerk',
      'lead.ward.max_turns': 4,
      'lead.ward.no_secrets': 'input_guardrails',
    },
  ],
  [
    'the OpenAI Agents SDK in TypeScript',
    {
      'main.ts': `import { Agent, run } from '@openai/agents';
import { rate } from './tools/index.js';
const lead = new Agent({ name: 'Lead', instructions: ['One.', 'Two.'].join('\\n'), tools: [rate], modelSettings: { topP: 1 } });
await run(lead, 'hi', { maxTurns: 3 });`,
      'tools/index.ts': "export { getRate as rate } from './rate';",
      'tools/rate.ts': "export const getRate = tool({ name: 'get_rate', description: 'Gives a rate.' });",
    },
    {
      'lead.prompt': 'One.\nTwo.',
      'lead.topP': 1,
      'lead.tool.get_rate': 'Gives a rate.',
      'lead.ward.maxTurns': 3,
    },
  ],
  [
    'a LangGraph graph',
    {
      'graph.py': `from langchain_openai import ChatOpenAI
from langchain_core.prompts import ChatPromptTemplate
llm = ChatOpenAI(model=os.getenv("MODEL", "gpt-5"))
def plan(state):
    return llm.bind_tools(list(TOOLS.values())).invoke([SystemMessage("Plan it.")] + state["messages"])
def write(state):
    chain = ChatPromptTemplate.from_messages([("system", "Write {{well}} on {topic}.")]) | llm | parser
def search(q): "Searches."
TOOLS = {"search": search}
builder = StateGraph(State)
builder.add_node(plan)
builder.add_node("writer", write)
builder.add_conditional_edges("plan", lambda state: "writer" if state else END)
builder.compile().invoke({}, {"recursion_limit": 9})`,
    },
    {
      'plan.prompt': 'Plan it.',
      'plan.model': '<os.getenv("MODEL", "gpt-5")>',
      'plan.tool.search': 'Searches.',
      'plan.handoff.chain': 'chain',
      'plan.ward.recursion_limit': 9,
      'chain.prompt': 'Write {well} on {topic}.',
      'chain.model': '<os.getenv("MODEL", "gpt-5")>',
      'chain.ward.recursion_limit': 9,
    },
  ],
  [
    'LangChain in TypeScript',
    {
      'main.ts': `import { createAgent, tool } from 'langchain';
import { ChatAnthropic } from '@langchain/anthropic';
const model = new ChatAnthropic({ model: 'claude-haiku-4-5', temperature: 0 });
const add = tool(({ a }) => a, { name: 'add', description: 'Adds.' });
export const helper = createAgent({ model, tools: [add], systemPrompt: 'Help.' });`,
    },
    {
      'helper.prompt': 'Help.',
      'helper.model': 'claude-haiku-4-5',
      'helper.temperature': 0,
      'helper.tool.add': 'Adds.',
    },
  ],
  [
    'Pydantic AI, with a prompt file',
    {
      'src/app/main.py': `from pydantic_ai import Agent
from app.prompts import load
agent = Agent("openai:gpt-5", system_prompt=load("desk"), model_settings={"seed": 1})
@agent.instructions
def today():
    return "It is " + now()
@agent.tool(name="limit")
def get_limit(ctx): "Gives a limit."
agent.run_sync("hi", usage_limits=UsageLimits(request_limit=3))`,
      'src/app/prompts/__init__.py':
        'def load(name):\n    return (Path(__file__).parent / f"{name}.md").read_text()',
      'src/app/prompts/desk.md': 'Be brief.\r\nBe kind.\r\n',
    },
    {
      'agent.prompt': 'Be brief.\nBe kind.',
      'agent.prompt.today': 'It is {now()}',
      'agent.model': 'openai:gpt-5',
      'agent.seed': 1,
      'agent.tool.limit': 'Gives a limit.',
      'agent.ward.request_limit': 3,
    },
  ],
  [
    'the AI SDK, with a prompt file',
    {
      'main.ts': `import { generateText, stepCountIs } from 'ai';
import { createOpenAI } from '@ai-sdk/openai';
const provider = createOpenAI();
const system = await readFile(new URL('./system.txt', import.meta.url), 'utf8');
export async function cook(prompt) {
  return generateText({ model: provider.chat('gpt-5'), system, prompt, tools: { ...(await mcp.tools()), stock }, stopWhen: stepCountIs(4) });
}
const stock = tool({ description: 'Lists the stock.' });`,
      'system.txt': 'Cook.',
    },
    {
      'cook.prompt': 'Cook.',
      'cook.model': 'gpt-5',
      'cook.tool.tools': '<(await mcp.tools())>',
      'cook.tool.stock': 'Lists the stock.',
      'cook.ward.stopWhen': 4,
    },
  ],
  [
    'plain calls through a helper, one agent for each caller',
    {
      'main.py': `import openai
def ask(system, text, model="gpt-5"):
    return client.chat.completions.create(model=model, messages=[{"role": "system", "content": system}, {"role": "user", "content": text}])
def sort(text): return ask("Sort it.", text)
def sum_up(text): return ask("Sum it up.", text, model="gpt-5-mini")
twilio.messages.create(body="no model")`,
    },
    {
      'sort.prompt': 'Sort it.',
      'sort.model': 'gpt-5',
      'sum_up.prompt': 'Sum it up.',
      'sum_up.model': 'gpt-5-mini',
    },
  ],
  [
    "Anthropic's package in a TypeScript class",
    {
      'main.ts': `import Anthropic from '@anthropic-ai/sdk';
class Guide {
  private system = [{ type: 'text', text: 'Guide them.' }];
  ask(messages) { return this.client.messages.create({ model: 'claude-haiku-4-5', max_tokens: 9, system: this.system, messages, tools: [{ name: 'map', description: 'Draws.' }] }); }
}`,
    },
    {
      'ask.prompt': 'Guide them.',
      'ask.model': 'claude-haiku-4-5',
      'ask.max_tokens': 9,
      'ask.tool.map': 'Draws.',
    },
  ],
  [
    'requests that Python posts itself, from another thread',
    {
      'main.py': `import asyncio, json, requests
from urllib.request import Request
def post(messages):
    body = json.dumps({"model": "gpt-5", "messages": messages}).encode()
    return Request(f"{ADDRESS}/chat/completions", body)
async def sort(text): await asyncio.to_thread(post, [{"role": "system", "content": "Sort it."}])
def guide(messages):
    requests.post(url=f"{OTHER}/v1/messages", json={"model": "claude-haiku-4-5", "system": "Guide.", "messages": messages})
    log.write(json.dumps({"model": "gpt-5", "messages": messages}))`,
    },
    {
      'post.prompt': 'Sort it.',
      'post.model': 'gpt-5',
      'guide.prompt': 'Guide.',
      'guide.model': 'claude-haiku-4-5',
    },
  ],
  [
    'a request that TypeScript posts itself',
    {
      'main.ts': `const address = new URL('/v1/responses', base);
const ask = (input) => fetch(address, { method: 'POST', body: JSON.stringify({ model: 'gpt-5', instructions: 'Ask.', input, top_p: 1 }) });`,
    },
    { 'ask.prompt': 'Ask.', 'ask.model': 'gpt-5', 'ask.top_p': 1 },
  ],
  [
    'a model that a function chooses, and a prompt that is the default of a setting',
    {
      'main.ts': `import { initChatModel } from 'langchain';
function load(name) {
  if (name.includes('/')) return initChatModel(name, { modelProvider: 'ollama' });
  return initChatModel(name);
}
const ask = (settings) => load('gpt-5').invoke([['system', settings.prompt ?? 'Ask.']]);`,
    },
    { 'ask.prompt': 'Ask.', 'ask.model': 'gpt-5' },
  ],
  [
    'a call for the raw response, whose prompt is a block',
    {
      'main.py': `from anthropic.types import TextBlockParam
def ask(): client.messages.with_raw_response.create(model="m", system=[TextBlockParam(type="text", text="Ask.")])`,
    },
    { 'ask.prompt': 'Ask.', 'ask.model': 'm' },
  ],
])('finds every gene, and no other, of %s', (_, files, genes) => {
  expect(genesIn(files)).toEqual(genes);
});

test.each([
  ['is added to', 'P = "a"\nP += "b"'],
  ['depends on a condition', 'if x:\n    P = "a"\nelse:\n    P = "b"'],
  ['refers to itself', 'P = Q\nQ = P'],
  ['comes from a function that calls itself', 'def f(): return f()\nP = f()'],
])('a prompt that %s is an expression', (_, code) => {
  const files = { 'a.py': `from agents import Agent\n${code}\na = Agent(instructions=P)` };
  expect(genesIn(files)['a.prompt']).toMatch(/^<(P|Q|f\(\))>$/);
});

test("another library's Agent, and an agent in a test, are not found", () => {
  const agent = 'a = Agent(instructions="x")';
  expect(
    genesIn({
      'a.py': `from crewai import Agent\n${agent}`,
      'tests/b.py': `from agents import Agent\n${agent}`,
    }),
  ).toEqual({});
});

test('a clone has the genes that it states, and shows what it has from its original as expressions', () => {
  const source = `from agents import Agent
pirate = Agent(name="Pirate", instructions="Say arr.", model="gpt-5", tools=[dig])
robot = pirate.clone(name="Robot", instructions="Beep.")
mute = robot.clone(tools=[])
branch = repository.clone()`;
  expect(genesIn({ 'main.py': source })).toEqual({
    'pirate.prompt': 'Say arr.',
    'pirate.model': 'gpt-5',
    'pirate.tool.dig': '<dig>',
    'robot.prompt': 'Beep.',
    'robot.model': '<pirate.model>',
    'robot.tool.pirate_tools': '<pirate.tools>',
    'mute.prompt': '<robot.instructions>',
    'mute.model': '<robot.model>',
  });
  const edited = merged(
    [project('P', { 'main.py': source })],
    set('P/robot.model', 'o3'),
    graft('P/pirate.tool.dig', 'P/robot.prompt'),
  );
  expect(textOf(edited)).toBe(source.replace('"Beep."', '"Beep.", model="o3"'));
  expect(edited.strands[0].refused).toMatchObject([{ change: 'graft' }]);

  const script = `import { Agent } from '@openai/agents';
const pirate = new Agent({ name: 'Pirate', instructions: 'Say arr.' });
const robot = pirate.clone({ model: 'o3' });`;
  expect(textOf(merged([project('P', { 'main.ts': script })], set('P/robot.prompt', 'Beep.')))).toContain(
    "pirate.clone({ model: 'o3', instructions: 'Beep.' })",
  );
});
