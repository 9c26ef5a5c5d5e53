// The frameworks' adapters need the real packages, and are tested by `npm run test:frameworks`.

import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { captureLog, folderWith } from '../../client/test-support/setup.ts';
import { sideBySide } from '../../dna/genome.ts';
import { readAgentShape } from '../../dna/read/shape.ts';
import { readSource } from '../../dna/read/source.ts';
import { writeFiles } from '../../dna/write/folder.ts';
import { mergedFolder } from '../../dna/write/merged-folder.ts';
import { startTestRelay } from '../../testing/index.ts';

function project(serve: string, files: Record<string, string>, name = 'Shop'): string {
  const all = Object.entries({ ...files, 'agent.json': JSON.stringify({ serve }) });
  return join(
    folderWith(Object.fromEntries(all.map(([path, text]) => [`agent_${name}/${path}`, text]))),
    `agent_${name}`,
  );
}

const python = {
  'src/shop/__init__.py': '',
  'src/shop/words.py': 'GREETING = "Hello"\n',
  // A file of this name is not the agent once another is served.
  'agent.py': 'raise SystemExit("This is not to run.")\n',
  'src/shop/chat.py': `import itertools, time
from .words import GREETING

def reply(question, history):
    if question == "fail":
        raise ValueError("Out of stock")
    if question == "size":
        yield {"messages": len(history), "first": history[0]["content"] if history else None}
        return
    try:
        for word in itertools.repeat(".") if question == "forever" else [GREETING, ", ", question]:
            yield word
            time.sleep(0.01 if question == "forever" else 0)
    finally:
        if question == "forever":
            print("closed", flush=True)

if __name__ == "__main__":
    raise SystemExit("This is not to run.")
`,
};

const typescript = {
  'tsconfig.json': '{ "compilerOptions": { "paths": { "@/*": ["./src/*"] } } }',
  'src/words.ts': "export enum Words { Greeting = 'Hello' }\nexport interface Said { content: string }\n",
  'src/shop.ts': `import { setTimeout as sleep } from 'node:timers/promises';
import { Said, Words } from '@/words';

async function* reply(question: string, { history = [] }: { history?: Said[] } = {}) {
  if (question === 'fail') throw new Error('Out of stock');
  if (question === 'size') return yield { messages: history.length, first: history[0]?.content ?? null };
  try {
    while (question === 'forever') yield await sleep(10, '.');
  } finally {
    if (question === 'forever') console.log('closed');
  }
  yield* [Words.Greeting, ', ', question];
}
`,
};

describe.each([
  ['Python', 'shop.chat:reply', python, 'chat.py'],
  ['TypeScript', 'shop:reply', typescript, 'shop.ts'],
])('a %s generator', (_, serve, files, file) => {
  test('streams, fails, stops and remembers the last 50 exchanges that succeeded', async () => {
    captureLog();
    await using relay = await startTestRelay();
    const agent = await relay.start(project(serve, files));
    const conversation = 'talk';
    let streamed = '';
    const onText = (text) => (streamed += text);
    expect(await relay.ask('Shop', 'Ada', { conversation, onText })).toBe('Hello, Ada');
    expect(streamed).toBe('Hello, Ada');
    await expect(relay.ask('Shop', 'fail', { conversation })).rejects.toThrow('Out of stock');
    await agent.printed(file);

    const stop = new AbortController();
    const endless = relay.ask('Shop', 'forever', {
      conversation,
      signal: stop.signal,
      onText: () => stop.abort(),
    });
    await expect(endless).rejects.toThrow();
    await agent.printed('closed');

    expect(await relay.ask('Shop', 'size', { conversation })).toEqual({ messages: 2, first: 'Ada' });
    expect(await relay.ask('Shop', 'size')).toEqual({ messages: 0, first: null });
    for (let n = 0; n < 52; n++) await relay.ask('Shop', `n${n}`, { conversation });
    expect(await relay.ask('Shop', 'size', { conversation })).toEqual({ messages: 100, first: 'n2' });
  });
});

test('blocking Python functions answer side by side, and take an object as their arguments', async () => {
  captureLog();
  await using relay = await startTestRelay();
  const source = `import threading
everyone = threading.Barrier(8)

def add(a, b):
    everyone.wait(30)
    return a + b
`;
  await relay.start(project('main:add', { 'main.py': source }));
  const numbers = [1, 2, 3, 4, 5, 6, 7, 8];
  expect(await Promise.all(numbers.map((a) => relay.ask('Shop', { a, b: 0 })))).toEqual(numbers);
  await expect(relay.ask('Shop', 'text')).rejects.toThrow('a JSON object with the fields a, b');
});

test.each([
  ['function', 'return'],
  ['generator', 'yield'],
])('an async Python %s is given what its parameters are named for', async (_, gives) => {
  captureLog();
  await using relay = await startTestRelay();
  const source = `async def chat(messages, conversation_id):
    ${gives} f"{conversation_id}: {[each['role'] for each in messages]}"
`;
  await relay.start(project('main:chat', { 'main.py': source }));
  await relay.ask('Shop', 'One', { conversation: 'c' });
  expect(await relay.ask('Shop', 'Two', { conversation: 'c' })).toBe("c: ['user', 'assistant', 'user']");
});

test('served projects of both languages are strands of a merge, which reads back as it was written', async () => {
  captureLog();
  const [first, second] = [
    project('shop.chat:reply', python, 'Py'),
    project('shop:reply', typescript, 'Node'),
  ];
  const strands = [first, second].flatMap((folder) => readSource(folder).strands);
  const merged = join(folderWith({}), 'agent_Both');
  writeFiles(merged, mergedFolder({ name: 'Both', strands, wiring: sideBySide(), leftOut: [] }));
  expect(readSource(merged).strands.map(({ files }) => files)).toEqual(strands.map(({ files }) => files));
  const { strands: shapes } = readAgentShape(merged);
  expect(shapes.map(({ genes }) => genes.map(({ kind }) => kind))).toEqual([['answer'], ['answer']]);

  await using relay = await startTestRelay();
  await relay.start(merged);
  expect([await relay.ask('Py', 'Ada'), await relay.ask('Node', 'Bo')]).toEqual(['Hello, Ada', 'Hello, Bo']);
});

test('what is no function or agent is refused at the start', async () => {
  captureLog();
  await using relay = await startTestRelay();
  const starting = relay.start(project('main:PROMPT', { 'main.py': 'PROMPT = "Be brief."\n' }));
  await expect(starting).rejects.toThrow('PROMPT is a str, which cannot be served.');
});
