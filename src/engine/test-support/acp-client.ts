import { PassThrough, Readable, Writable } from 'node:stream';
import * as acp from '@agentclientprotocol/sdk';
import { onTestFinished } from 'vitest';
import { serveAcp } from '../index.ts';

/** The official SDK's client, on a pair of streams. It answers every request for permission with `choice`. */
export async function acpClient(input: Writable, output: Readable, choice = 'allow') {
  const updates: any[] = [];
  const asked: any[] = [];
  const { agent } = acp
    .client({ name: 'test' })
    .onNotification('session/update', ({ params }) => void updates.push(params.update))
    .onRequest('session/request_permission', ({ params }) => {
      asked.push(params.toolCall);
      return { outcome: { outcome: 'selected', optionId: choice } };
    })
    .connect(acp.ndJsonStream(Writable.toWeb(input), Readable.toWeb(output) as ReadableStream));
  const hello = await agent.request('initialize', { protocolVersion: acp.PROTOCOL_VERSION });
  return {
    agent,
    hello,
    updates,
    asked,
    open: async (cwd = '/', mcpServers: acp.McpServer[] = []) =>
      (await agent.request('session/new', { cwd, mcpServers })).sessionId,
    prompt: (sessionId: string, text: string) =>
      agent.request('session/prompt', { sessionId, prompt: [{ type: 'text', text }] }),
    said: () =>
      updates
        .flatMap((update) => (update.sessionUpdate === 'agent_message_chunk' ? update.content.text : []))
        .join(''),
  };
}

export function acpPair(cantrip: Parameters<typeof serveAcp>[0], choice?: string) {
  const [input, output] = [new PassThrough(), new PassThrough()];
  const served = serveAcp(cantrip, { input, output });
  onTestFinished(async () => {
    input.end();
    await served;
  });
  return acpClient(input, output, choice);
}
