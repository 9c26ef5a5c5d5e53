import { join } from 'node:path';
import { expect, test } from 'vitest';
import { packageRoot } from '../../base/node/paths.ts';
import { findObjects } from './objects.ts';
import { checkedEntry, resolveServed } from './served.ts';

const example = (name: string) => join(packageRoot, 'examples', 'frameworks', name);
const found = (path: string, source: string) =>
  findObjects(path, source).map(({ name, role }) => `${name} ${role}`);

test.each([
  'src/support_desk/desk.py:triage',
  './src/support_desk/desk.py:triage',
  'src\\support_desk\\desk.py:triage',
  'support_desk.desk:triage',
  ' support_desk.desk:triage ',
])('%s names the same object', (target) => {
  const served = resolveServed(example('openai-agents'), target);
  expect(served).toEqual({ file: 'src/support_desk/desk.py', name: 'triage' });
  expect(checkedEntry(example('openai-agents'), target)).toBe('src/support_desk/desk.py:triage');
});

test.each([
  ['support_desk.desk:trage', 'src/support_desk/desk.py has nothing named trage.'],
  ['desk:triage', 'This project has no file or module "desk" to serve from.'],
  ['../langgraph/librarian/graph.py:graph', expect.stringContaining('has no file or module')],
  ['triage', '"triage" does not name an object as FILE:NAME.'],
])('%s is refused with what can be served', (target, message) => {
  const hint = 'It can serve: src/support_desk/desk.py:triage, src/support_desk/desk.py:billing.';
  expect(() => resolveServed(example('openai-agents'), target)).toThrow(
    expect.objectContaining({
      info: expect.objectContaining({ message, hint: expect.stringContaining(hint) }),
    }),
  );
});

test('Python: tools, nodes, patterns and code within text are not offered', () => {
  const source = `import re
from langgraph.graph import StateGraph
WORD = re.compile("a")
HELP = """
fake = builder.compile()
"""
# old = builder.compile()
@tool
def look(city): ...
def node(state): ...
def _private(text): ...
async def chat(
    question: str,
): ...
graph: Pregel = (
    StateGraph(State)
    .compile(name="It's #1")
)
`;
  for (const text of [source, source.replaceAll('\n', '\r\n')])
    expect(found('main.py', text)).toEqual(['graph agent', 'chat function']);
});

test('TypeScript: an agent that another uses comes after it', () => {
  const source = `import { Agent } from '@openai/agents';
const help = \`
const fake = new Agent({})\`;
const billing = new Agent({ name: 'Billing' });
export default Agent.create({
  handoffs: [billing],
});
export const ask = async (question: string) => question;
export async function* talk(question) {}
`;
  expect(found('main.ts', source)).toEqual([
    'billing part',
    'default agent',
    'ask function',
    'talk function',
  ]);
});
