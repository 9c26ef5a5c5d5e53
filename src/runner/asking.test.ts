import { join } from 'node:path';
import { expect, test } from 'vitest';
import { createAgent } from '../client/index.ts';
import { captureLog, folderWith } from '../client/test-support/setup.ts';
import { startTestRelay } from '../testing/index.ts';
import { pythonScript } from './python/test-support/python-agents.ts';

const python = pythonScript(`
  from dataclasses import dataclass
  from summoner.client import AskError

  @dataclass
  class Order:
      item: str

  @agent.answer(schema=Order)
  async def order(order, context):
      context.stream("Looking")
      return {"order": order, "in": context.conversation}

  @agent.answer(concurrency=2000)
  async def handle(job, context):
      if job == "pid":
          return os.getpid()
      if job == "set":
          return {"sizes": {7}}
      if job == "refuse":
          raise AskError("sold_out", "None are left.")
      if job == "missing":
          try:
              await agent.ask("Nobody")
          except AskError as error:
              return error.code
      if job == "crowd":
          return await asyncio.gather(*[agent.ask("Node", {"n": n}) for n in range(500)])
      if job == "hang":
          context.stream("Begun")
          try:
              await asyncio.sleep(600)
          finally:
              print("stopped", context.cancelled.is_set(), flush=True)
      await asyncio.sleep(job["n"] % 7 / 1000)
      return {"python": job["n"]}
`);

test('Python and TypeScript ask and answer each other', async () => {
  captureLog();
  await using relay = await startTestRelay();
  const node = createAgent({ name: 'Node' });
  node.answer((job: any) => ({ node: job.n }));
  await relay.start(node);
  const agent = await relay.start(join(folderWith({ 'agent_Py/agent.py': python }), 'agent_Py'));

  let text = '';
  const onText = (piece: string) => (text += piece);
  expect(await relay.ask('Py', { item: '42' }, { conversation: 'c', onText })).toEqual({
    order: { item: '42' },
    in: 'c',
  });
  expect(text).toBe('Looking');
  expect(await relay.ask('Py', 'set')).toEqual({ sizes: [7] });
  expect(await relay.ask('Py', 'missing')).toBe('no_answerer');
  await expect(relay.ask('Py', 'refuse')).rejects.toMatchObject({
    info: { code: 'sold_out', message: 'Py failed: None are left.' },
  });

  // A thousand asks are open at once, half in each direction.
  const numbers = Array.from({ length: 500 }, (_, n) => n);
  const [fromNode, ...fromPython] = await Promise.all([
    relay.ask('Py', 'crowd'),
    ...numbers.map((n) => node.ask('Py', { n })),
  ]);
  expect(fromNode).toEqual(numbers.map((n) => ({ node: n })));
  expect(fromPython).toEqual(numbers.map((n) => ({ python: n })));

  const cancel = new AbortController();
  const cancelled = relay.ask('Py', 'hang', { signal: cancel.signal, onText: () => cancel.abort() });
  await expect(cancelled).rejects.toMatchObject({ code: 'cancelled' });
  await agent.printed('stopped True');

  const pid = await relay.ask<number>('Py', 'pid');
  const killed = relay.ask('Py', 'hang', { timeoutMs: 600_000, onText: () => process.kill(pid, 'SIGKILL') });
  await expect(killed).rejects.toMatchObject({ code: 'answerer_gone' });
});
