import { once } from 'node:events';
import { createServer } from 'node:http';
import { expect, onTestFinished } from 'vitest';
import { folderWith } from '../../client/test-support/setup.ts';
import { prepareEnvironment } from '../../launch/install/python.ts';
import { pythonRequest, TRACE_HEADER } from '../../model/agents/reports.ts';
import { debugRequest, traceReport } from '../../model/debugger/trace.ts';
import { decodeContent } from '../../protocol/decode.ts';
import { runOnTestRelay } from '../../runner/python/test-support/python-agents.ts';
import { locateWorkspace } from '../../workspace/workspace.ts';
import { startLinkServer } from '../link-server.ts';

const MESSAGES = ['a', 'b', 'c', 'd', 'e', 'f'];

/** A Python agent whose overlapping sender calls each of `clients`, which `definitions` defines, with a URL. */
export const pythonCaller = (definitions: string, clients: string[]) => `import asyncio, os
from summoner.client import SummonerClient
from summoner.protocol import Action, Stay
agent = SummonerClient(name="Caller")
Trigger = agent.flow().activate().triggers(json_dict={"ok": None})
${definitions}
@agent.upload_states()
async def report(message): return "on"
@agent.receive("on")
async def hear(message): return Stay(Trigger.ok, data=message["content"])
@agent.send("on", on_actions={Action.STAY}, use_data=True)
async def call(text):
    for client in (${clients.join(', ')},):
        for base in (os.environ["CONCLAVE_GATEWAY"], os.environ["ELSEWHERE"]):
            await asyncio.sleep(0.005)
            await client(f"{base}/{client.__name__}/{text}")
    return "done"
agent.run(config_dict={})`;

/**
 * Sends an agent several messages at once. For each, it must request `/CLIENT/TEXT` of a stand-in for the gateway
 * and of another server. The stand-in redirects to that other server, which must never see a trace.
 */
export async function expectTaggedRequests(files: Record<string, string>, clients: string[]) {
  const seen: { server: string; client: string; text: string; trace: unknown }[] = [];
  async function serve(server: string, redirectTo?: string): Promise<string> {
    const listener = createServer((request, response) => {
      const [, client = '', text = ''] = request.url?.split('/') ?? [];
      seen.push({ server, client, text, trace: request.headers[TRACE_HEADER] });
      request.resume();
      if (redirectTo) response.writeHead(307, { location: redirectTo + request.url }).end();
      else response.writeHead(200, { 'content-type': 'application/json' }).end('{}');
    }).listen(0, '127.0.0.1');
    await once(listener, 'listening');
    onTestFinished(() => listener.close().closeAllConnections());
    return `http://127.0.0.1:${listener.address().port}`;
  }
  const elsewhere = await serve('elsewhere');
  const gateway = await serve('gateway', elsewhere);

  const workspace = locateWorkspace(folderWith());
  const links = await startLinkServer();
  onTestFinished(links.close);
  const traces = new Map<unknown, string>();
  const invitation = links.invite((channel) => {
    channel.handle(pythonRequest, ({ folder }) =>
      prepareEnvironment(folder, { workspace, env: process.env, onStep() {}, onOutput() {} }),
    );
    channel.handle(debugRequest, () => ({ tracing: true, breakpoints: [] }));
    channel.handle(traceReport, (batch) => {
      for (const { id, content } of batch.traces) traces.set(decodeContent(content), id);
    });
  });
  const folder = folderWith(files);
  const agent = await runOnTestRelay(folder, {
    env: {
      ...invitation.env,
      CONCLAVE_GATEWAY: gateway,
      ELSEWHERE: elsewhere,
      no_proxy: '127.0.0.1',
    },
  });
  await expect.poll(agent.output, { timeout: 500_000 }).toMatch(/Connected|agent\.(py|ts):/);
  await agent.connected();
  for (const text of MESSAGES) agent.say(text);
  await expect
    .poll(() => agent.output().includes('ERROR') || agent.lines.length)
    .toSatisfy((n) => n === true || n === MESSAGES.length);
  expect(agent.output()).not.toContain('ERROR');
  await expect.poll(() => traces.size).toBe(MESSAGES.length);

  const at = (name: string) => seen.filter(({ server }) => server === name);
  expect(
    at('gateway')
      .map(({ client, text, trace }) => `${client} ${text} ${trace}`)
      .sort(),
  ).toEqual(
    clients.flatMap((client) => MESSAGES.map((text) => `${client} ${text} ${traces.get(text)}`)).sort(),
  );
  expect(at('elsewhere').length).toBeGreaterThan(clients.length * MESSAGES.length);
  expect(at('elsewhere').filter(({ trace }) => trace !== undefined)).toEqual([]);
}
