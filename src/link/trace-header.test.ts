import { test } from 'vitest';
import { expectTaggedRequests, pythonCaller } from './test-support/tagged-requests.ts';

test("a TypeScript handler's requests carry its trace to the gateway, and to no other server", async () => {
  const url = (name: string) => JSON.stringify(import.meta.resolve(name));
  const source = `import { get } from 'node:http';
    import { createAgent, stay } from 'conclave';
    import OpenAI from ${url('openai')};
    import { Agent, Dispatcher1Wrapper } from ${url('undici')};
    const oneAtATime = new Dispatcher1Wrapper(new Agent({ connections: 1 }));
    const clients = {
      fetch: (url) => fetch(url).then((response) => response.text()),
      request: (url) => fetch(new Request(url, { method: 'POST' })).then((response) => response.text()),
      queued: (url) => fetch(url, { dispatcher: oneAtATime }).then((response) => response.text()),
      http: (url) => new Promise((done) => get(url, (response) => done(response.resume()))),
      openai: (baseURL) => new OpenAI({ baseURL, apiKey: 'none' }).responses.inputItems.list('id'),
    };
    const agent = createAgent({ name: 'Caller', flow: true });
    agent.uploadStates(() => 'on');
    agent.receive('on', ({ content }) => stay('ok', content));
    agent.send('on', { onActions: ['stay'], useData: true }, async (text) => {
      for (const [name, client] of Object.entries(clients)) {
        for (const base of [process.env.CONCLAVE_GATEWAY, process.env.ELSEWHERE]) await client([base, name, text].join('/'));
      }
      return 'done';
    });
    await agent.run();`;
  await expectTaggedRequests({ 'agent.ts': source }, ['fetch', 'request', 'queued', 'http', 'openai']);
});

test("a Python handler's do, from the tasks and threads that it starts too", async () => {
  const definitions = `import threading
from concurrent.futures import ThreadPoolExecutor
shared = ThreadPoolExecutor(1)
def get(url):
    import urllib.request
    urllib.request.urlopen(url).read()
async def direct(url): get(url)
async def task(url): await asyncio.create_task(direct(url))
async def pool(url): await asyncio.get_running_loop().run_in_executor(shared, get, url)
async def thread(url):
    worker = threading.Thread(target=get, args=(url,))
    worker.start()
    await asyncio.to_thread(worker.join)`;
  const clients = ['direct', 'task', 'pool', 'thread'];
  await expectTaggedRequests({ 'agent.py': pythonCaller(definitions, clients) }, clients);
});
