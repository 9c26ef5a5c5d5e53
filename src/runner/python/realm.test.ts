import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { folderWith } from '../../client/test-support/setup.ts';
import { pythonScript, runOnTestRelay, runScript } from './test-support/python-agents.ts';

const flow = `
    flow = agent.flow().activate()
    flow.add_arrow_style(stem="-", brackets=("[", "]"), separator=",", tip=">")
    Trigger = flow.triggers(json_dict={"ok": None})`;

const echo = `
    queue = asyncio.Queue()
    @agent.receive("in")
    async def take(message):
        await queue.put(message["content"])
    @agent.send("out")
    async def give():
        return await queue.get()`;

test('whole floats, big integers and strings that look like JSON cross unaltered', async () => {
  const agent = await runScript(echo);
  const line =
    '{"_version": "1.3.0", "_payload": [10.0, 123456789012345678901234567890, "true", "\\u00e9\\ud83d\\ude00"], "_type": ["float", "int", "str", "str"]}';
  agent.sayLine(line);
  await agent.sent(1);
  expect(agent.lines).toEqual([line]);
});

test('any object passes from hook to receiver to sender, and the download comes first', async () => {
  const agent = await runScript(`${flow}
    class Parcel:
        pass
    states = {7: Node("a")}
    @agent.hook(Direction.RECEIVE)
    async def wrap(message):
        agent.parcel = Parcel()
        return agent.parcel
    @agent.upload_states()
    async def report(parcel):
        return states
    @agent.download_states()
    async def commit(proposals):
        await asyncio.sleep(0.05)
        states[7] = proposals[7][0]
    @agent.receive("a --> b")
    async def first(parcel):
        return Move(Trigger.ok, data=parcel)
    @agent.receive("b --> c")
    async def second(parcel):
        return Move(Trigger.ok, data=parcel)
    @agent.send("", on_actions={Action.MOVE}, use_data=True)
    async def tell(parcel):
        return [parcel is agent.parcel, str(states[7])]`);
  agent.say(1);
  agent.say(2);
  expect(await agent.sent(2)).toEqual([
    [true, 'b'],
    [true, 'c'],
  ]);
});

test('values are let go once a message is done with', async () => {
  const agent = await runScript(`${flow}
    import weakref
    class Parcel:
        pass
    alive = weakref.WeakSet()
    @agent.hook(Direction.RECEIVE)
    async def wrap(message):
        alive.add(parcel := Parcel())
        return parcel
    @agent.receive("--> b")
    async def take(parcel):
        return Move(Trigger.ok, data=parcel)
    @agent.send("", on_actions={Action.MOVE}, use_data=True, data_mode="snapshot")
    async def tell(parcel):
        alive.add(parcel)
        return [len(alive), len(agent._bridge._channel._realm._values)]`);
  for (let count = 1; count <= 40; count++) {
    agent.say(count);
    await agent.sent(count);
  }
  expect(Math.max(...(await agent.sent(40)).flat())).toBeLessThan(12);
});

test("a handler's exception is shown at its own line, and the agent goes on", async () => {
  const agent = await runScript(`${echo}
    @agent.hook(Direction.RECEIVE)
    async def divide(message):
        return {"content": 6 // message["content"]}`);
  for (const divisor of [0, 0, 3]) agent.say(divisor);
  expect(await agent.sent(1)).toEqual([2]);
  await agent.stop();
  expect(agent.output()).toContain(`File "${join(agent.folder, 'agent.py')}", line 15, in divide`);
  expect(agent.output()).not.toMatch(/_bridge|launch\.py/);
});

test('a receiver that returns a bare trigger is told what to return', async () => {
  const agent = await runScript(`${flow}
    @agent.upload_states()
    async def report(message):
        return "a"
    @agent.receive("a")
    async def hear(message):
        return Trigger.ok`);
  agent.say(1);
  await expect.poll(agent.output).toContain('hear returned a bare trigger. Return Move(Trigger.ok)');
});

test('a handler that awaits a cancelled task fails alone', async () => {
  const agent = await runScript(`${echo}
    @agent.hook(Direction.RECEIVE)
    async def wait(message):
        if message["content"] == "cancel":
            task = asyncio.ensure_future(asyncio.Event().wait())
            task.cancel()
            await task
        return message`);
  agent.say('cancel');
  agent.say('next');
  expect(await agent.sent(1)).toEqual(['next']);
});

test('a sender reads standard input', async () => {
  const agent = await runScript(`
    @agent.send("")
    async def typed():
        line = await asyncio.to_thread(input)
        return line if line != "/quit" else await agent.quit()`);
  agent.child.stdin.write('héllo\n');
  expect(await agent.sent(1)).toEqual(['héllo']);
  agent.child.stdin.write('/quit\n');
  expect(await agent.exited).toBe(0);
});

test('a subclass runs off the main thread, with its own tasks on its loop', async () => {
  const agent = await runScript(
    `
    import threading
    class Mine(SummonerClient):
        def initialize(self):
            self.ready = self.loop.create_future()
            self.send("")(self.speak)
        async def speak(self):
            await self.ready
            self.ready = self.loop.create_future()
            return threading.current_thread().name
    agent = Mine("Mine")
    async def wake():
        agent.ready.set_result(None)
    agent.loop.create_task(wake())
    threading.Thread(target=agent.run, name="client", daemon=True).start()`,
    'threading.Event().wait()',
  );
  expect(await agent.sent(1)).toEqual(['client']);
  expect(await agent.stop()).toBe(0);
});

test('travel_to moves to another relay', async () => {
  const other = await runScript(echo);
  const body = `
    @agent.receive("")
    async def go(message):
        await agent.travel_to("127.0.0.1", message["content"])`;
  const folder = folderWith({ 'agent.py': pythonScript(body, `agent.run(port=${other.relay.port})`) });
  const agent = await runOnTestRelay(folder, { env: { CONCLAVE_HOST: undefined, CONCLAVE_PORT: undefined } });
  await expect.poll(() => other.relay.peers()).toHaveLength(2);
  other.say(agent.relay.port);
  await agent.connected();
  await expect.poll(() => other.relay.peers()).toHaveLength(1);
});

const cleanUp = 'agent.run(config_dict={})\nopen("cleaned", "w").write("yes")';
const cleaned = (folder: string) => readFileSync(join(folder, 'cleaned'), 'utf8');

test.for(['SIGTERM', 'SIGINT', 'SIGKILL'] as const)(
  'after %s to the runner, the code that follows run() runs and Python ends',
  async (signal) => {
    const agent = await runScript(echo, cleanUp);
    agent.child.kill(signal);
    expect(await agent.exited).toBe(signal === 'SIGKILL' ? null : 0);
    expect(cleaned(agent.folder)).toBe('yes');
  },
);

test('a handler that blocks the loop cannot hold up a stop', async () => {
  const agent = await runScript(
    `
    @agent.send("")
    async def flood():
        while True:
            print("x" * 1000)`,
    cleanUp,
  );
  await agent.printed('xxx');
  expect(await agent.stop()).toBe(0);
  expect(cleaned(agent.folder)).toBe('yes');
  expect(agent.output()).not.toContain('Error');
});

test('Python ends with a killed runner even before run()', async () => {
  const agent = await runOnTestRelay(
    folderWith({ 'agent.py': pythonScript('\nprint("waiting")\ntime.sleep(3600)') }),
  );
  await agent.printed('waiting');
  agent.child.kill('SIGKILL');
  expect(await agent.exited).toBeNull();
});

test.for([
  ['os._exit(7)', 'exited with code 7'],
  ['sys.exit("Out of credit.")', 'Out of credit.'],
  ['os.kill(os.getpid(), 9)', 'ended by SIGKILL'],
] as const)('%s in a handler fails the agent, with the cause', async ([statement, cause]) => {
  const agent = await runScript(`\n@agent.receive("")\nasync def leave(_):\n    ${statement}`);
  agent.say('go');
  expect(await agent.exited).toBe(1);
  expect(agent.output()).toContain(cause);
});

test('where there is no local socket, as on Windows, calls go over loopback', async () => {
  const long = 'long'.repeat(30);
  const folder = folderWith({ 'agent.py': pythonScript(echo), [`${long}/.keep`]: '' });
  const agent = await runOnTestRelay(folder, { env: { TMPDIR: join(folder, long) } });
  await agent.connected();
  agent.say('hello');
  expect(await agent.sent(1)).toEqual(['hello']);
});

test('each message goes to the receivers of its own state, once, however often states repeat', async () => {
  const agent = await runScript(`${flow}
    @agent.upload_states()
    async def report(message):
        return message["content"]
    for route, priority in (("a", 0), ("b", 0), ("/all", 1)):
        async def take(message, route=route):
            return Stay(Trigger.ok, data=route)
        agent.receive(route, priority)(take)
    @agent.send("", on_actions={Action.STAY}, use_data=True)
    async def tell(route):
        return route`);
  const states = [...'abacbcab'];
  for (const state of states) agent.say(state);
  const expected = states.flatMap((state) => (state === 'c' ? ['/all'] : [state, '/all']));
  expect(await agent.sent(expected.length)).toEqual(expected);
});

test('clients in threads are peers of their own, and a client can run again', async () => {
  const agent = await runScript(
    `
    import threading
    def answer_as(client):
        replies = []
        @client.receive("")
        async def take(message):
            if message["content"] == "ping":
                replies.append(client.name)
            elif message["content"] == client.name:
                await client.quit()
        @client.send("")
        async def give():
            return replies.pop() if replies else None
        return client
    threading.Thread(target=lambda: answer_as(SummonerClient("Other")).run()).start()
    answer_as(agent).run()
    print("again")`,
    'agent.run()',
  );
  const joined: string[] = [];
  await expect.poll(() => agent.relay.peers()).toHaveLength(2);
  agent.relay.observe((event) => event.type === 'joined' && joined.push(event.address));
  agent.say('Test');
  await expect.poll(() => joined).toHaveLength(1);
  agent.say('ping');
  expect((await agent.sent(2)).toSorted()).toEqual(['Other', 'Test']);
  expect(await agent.stop()).toBe(0);
});

test('a download that fails is reported, and holds up nothing after it', async () => {
  const agent = await runScript(`${flow}
    @agent.download_states()
    async def commit(proposals):
        raise KeyError("lost")
    @agent.receive("--> b")
    async def take(message):
        return Move(Trigger.ok, data=message["content"])
    @agent.send("", on_actions={Action.MOVE}, use_data=True)
    async def tell(data):
        return data`);
  agent.say(1);
  agent.say(2);
  expect(await agent.sent(2)).toEqual([1, 2]);
  await expect.poll(agent.output).toMatch(/agent\.py:11: The download "commit" failed, .*KeyError/);
});
