import { PassThrough } from 'node:stream';
import { expect, onTestFinished, test } from 'vitest';
import { folderWith } from '../../client/test-support/setup.ts';
import { startLinkServer } from '../../link/link-server.ts';
import { pythonRequest } from '../../model/agents/reports.ts';
import {
  debugCommand,
  debugRequest,
  debugUpdate,
  pauseReport,
  traceReport,
} from '../../model/debugger/trace.ts';
import { RealmChannel } from '../bridge/channel.ts';
import { Batches } from './batches.ts';
import { pythonScript, runOnTestRelay, runScript, waitUntil } from './test-support/python-agents.ts';

const flow = `
    flow = agent.flow().activate()
    flow.add_arrow_style(stem="-", brackets=("[", "]"), separator=",", tip=">")
    Trigger = flow.triggers(json_dict={"ok": None})
    @agent.hook(Direction.RECEIVE)
    async def unwrap(message):
        return None if message["content"] == "junk" else message["content"]`;

/** Passes each message to the sender, which runs `statement` before it sends it back. */
const echoing = (statement: string) => `${flow}
    @agent.receive("--> b")
    async def take(data):
        return Move(Trigger.ok, data=data)
    @agent.send("", on_actions={Action.MOVE}, use_data=True)
    async def tell(data):
        ${statement}
        return data`;

const upTo = (count: number) => Array.from({ length: count }, (_, index) => index + 1);

/** Runs a script with the test as its host. */
async function debug(body: string) {
  const links = await startLinkServer();
  onTestFinished(links.close);
  const seen = { traces: new Map(), pause: undefined as any };
  let host;
  const { env } = links.invite((channel) => {
    host = channel;
    channel.handle(pythonRequest, () => process.env.CONCLAVE_PYTHON ?? 'python3');
    channel.handle(debugRequest, () => ({ tracing: true, breakpoints: [] }));
    channel.handle(pauseReport, (state) => {
      seen.pause = state;
    });
    channel.handle(traceReport, ({ traces }) => {
      for (const trace of traces) seen.traces.set(trace.id, trace);
    });
  });
  const agent = await runOnTestRelay(folderWith({ 'agent.py': pythonScript(body) }), { env });
  await agent.connected();
  return {
    ...agent,
    seen,
    breakAt: (gene) =>
      host.call(debugUpdate, { tracing: true, breakpoints: [{ id: 'b', type: 'gene', gene }] }),
    resume: () => host.call(debugCommand, 'continue'),
  };
}

test('messages in batches leave the same trails and answers as when each gene is called by itself', async () => {
  const agent = await debug(`${flow}
    from summoner.protocol import Test
    states, count, tasks = {"door": "shut"}, 0, set()
    @agent.upload_states()
    async def report(op):
        return states
    @agent.download_states()
    async def commit(proposals):
        if proposals["door"]:
            states["door"] = str(proposals["door"][-1])
    @agent.receive("shut --> open")
    async def push(op):
        return Move(Trigger.ok, data=op) if op == "push" else None
    @agent.receive("open --> shut")
    async def pull(op):
        return Move(Trigger.ok, data=op) if op == "pull" else 1 // (op != "fail")
    @agent.receive("/all", priority=1)
    async def tally(op):
        global count
        count = 0 if op == "end" else count + 1
        tasks.add(asyncio.current_task())
        return Test(Trigger.ok)
    @agent.send("", on_actions={Action.TEST})
    async def total():
        return [count, states["door"]]
    @agent.hook(Direction.SEND)
    async def sign(payload):
        if payload[0] == 0:
            print("tasks", len(tasks))
        return {"signed": payload}`);
  const ops = [
    ...upTo(20).flatMap(() => ['push', 'junk', 'push', 'pull', 'pull']),
    'push',
    'fail',
    'pull',
    'end',
  ];
  const answers = ops.filter((op) => op !== 'junk').length;
  async function play(oneByOne: boolean) {
    const before = agent.lines.length;
    agent.seen.traces.clear();
    for (const [at, op] of ops.entries()) {
      agent.say(op);
      if (oneByOne) await agent.sent(before + ops.slice(0, at + 1).filter((each) => each !== 'junk').length);
    }
    const sent = (await agent.sent(before + answers)).slice(before);
    const trails = () => [...agent.seen.traces.values()].map(({ steps }) => steps);
    await waitUntil(() => trails().filter((steps) => steps.at(-1)?.type === 'sent').length === answers);
    return { sent, trails: trails().map((steps) => steps.map(({ at: _, ...step }) => step)) };
  }
  const batched = await play(false);
  // Each call from the runtime is a task of its own, and a batch is one task.
  expect(Number(/tasks (\d+)/.exec(agent.output())?.[1])).toBeLessThan(answers);
  await agent.breakAt('no such gene');
  expect(await play(true)).toEqual(batched);
});

test('a breakpoint that is set during a flood holds its gene, and nothing is lost or repeated', async () => {
  const agent = await debug(echoing('time.sleep(0.0005)'));
  for (const number of upTo(900)) agent.say(number);
  await waitUntil(() => agent.lines.length > 0);
  await agent.breakAt('take');
  agent.say(901);
  await waitUntil(() => agent.seen.pause?.held[0]?.gene === 'take');
  await agent.breakAt('no such gene');
  await agent.resume();
  expect(await agent.sent(901)).toEqual(upTo(901));
});

test('a sender that waits does not hold up the messages behind it', async () => {
  const agent = await runScript(echoing('if data == 30: await asyncio.Event().wait()'));
  for (const number of upTo(60)) agent.say(number);
  expect(await agent.sent(59)).toEqual(upTo(60).filter((number) => number !== 30));
  agent.child.kill('SIGKILL');
});

test('earlier answers go out while a gene blocks', async () => {
  const agent = await runScript(echoing('if data == 30: input()'));
  for (const number of upTo(40)) agent.say(number);
  expect(await agent.sent(29)).toEqual(upTo(29));
  agent.child.stdin.write('\n');
  expect(await agent.sent(40)).toEqual(upTo(40));
});

test('a quit within a batch sends the answers before it, and no gene sees the messages after it', async () => {
  // A batch that runs out of time leaves its sender to the runtime, which by then has the next message in hand.
  const agent = await runScript(`${echoing('print("saw", data); data == 30 and await agent.quit()')}
    from summoner._bridge import batch
    batch._LONGEST_SECONDS *= 10_000`);
  for (const number of upTo(60)) agent.say(number);
  expect(await agent.exited).toBe(0);
  expect(await agent.sent(29)).toEqual(upTo(29));
  expect(agent.output()).not.toContain('saw 31');
});

test("a batch is closed by its last reply, even when another thread's notice comes before the halt", async () => {
  const socket: any = Object.assign(new PassThrough(), { write: () => true });
  const channel = new RealmChannel(socket);
  const batches = new Batches(channel, { hooks: [], upload: undefined, callsAfter: () => [] });
  channel.listen(([kind, , last]) => kind === 'halted' && batches.onHalted(last as number, null));
  const batch = batches.start([], true);
  const reply = batches.claim({} as any);
  socket.push('[[-1,{"passed":0}],["stream",7,"text"],["halted",0,-1,null]]\n');
  await reply;
  expect(batch.open).toBe(false);
});

test('a flood of long messages, which is cut into batches by their size, arrives whole', async () => {
  const agent = await runScript(echoing('data = [data[0], len(data[1])]'));
  for (const number of upTo(100)) agent.say([number, 'x'.repeat(60_000)]);
  expect(await agent.sent(100)).toEqual(upTo(100).map((number) => [number, 60_000]));
});
