import { Readable, Writable } from 'node:stream';
import * as acp from '@agentclientprotocol/sdk';
import { ConclaveError, describeError, errorInfo } from '../../base/errors.ts';
import { isRecord } from '../../base/json.ts';
import { version } from '../../base/node/version.ts';
import type { ApprovalRequest } from '../../model/engine/runs.ts';
import { textOf } from '../../model/loom/context.ts';
import type { Cantrip } from '../cantrip.ts';
import { configError } from '../errors.ts';
import type { Gate } from '../gates/gate.ts';
import { type McpGates, mcpGates } from '../gates/mcp.ts';
import type { Entity, Result, Run } from '../run/types.ts';
import { redacted } from '../secrets.ts';
import { intentOf, replayOf, say, toolCallOf, updatesOf } from './acp-updates.ts';

/** One cantrip for every session, or one made for each from its folder and the tools of its MCP servers. */
export type AcpCantrip = Cantrip | ((session: { cwd: string; gates: Gate[] }) => Cantrip);

const INTERNAL_ERROR = -32603;

export async function runAgent(source: AcpCantrip, input: Readable, output: Writable): Promise<void> {
  const sessions = new Map<string, { entity: Entity; run?: Run }>();
  const servers: McpGates[] = [];

  async function cantripFor({ cwd, mcpServers }: acp.NewSessionRequest) {
    if (typeof source !== 'function') return source;
    const first = servers.length;
    for (const server of mcpServers) {
      if (!('command' in server)) continue;
      const env = Object.fromEntries(server.env.map(({ name, value }) => [name, value]));
      const { name, command, args } = server;
      servers.push(await mcpGates({ command, args, env, cwd, prefix: `${name}_`, approval: true }));
    }
    return source({ cwd, gates: servers.slice(first).flatMap(({ gates }) => gates) });
  }

  async function load(request: acp.LoadSessionRequest, client: acp.AgentContext) {
    const { sessionId } = request;
    const cantrip = await cantripFor(request);
    await sessions.get(sessionId)?.entity.close();
    sessions.set(sessionId, { entity: await cantrip.resume(sessionId) });
    await show(client, sessionId, (await cantrip.loom.turns(sessionId)).flatMap(replayOf));
    return {};
  }

  async function prompt(
    { sessionId, prompt }: acp.PromptRequest,
    client: acp.AgentContext,
    signal: AbortSignal,
  ) {
    const session = sessions.get(sessionId);
    if (!session)
      throw configError('no_such_entity', `There is no session "${sessionId}".`, 'Start or load one.');
    const approve = (request: ApprovalRequest) => askEditor(client, sessionId, request);
    const images = prompt.flatMap((part) =>
      part.type === 'image' ? `data:${part.mimeType};base64,${part.data}` : [],
    );
    const intent = intentOf(prompt) || (images.length > 0 ? 'See the image.' : '');
    const run = session.entity.send(intent, { images, approve, signal });
    session.run = run;
    let said = '';
    for await (const event of run) {
      if (event.type === 'turn.start' && event.depth === 0) said = '';
      if (event.type === 'delta' && event.depth === 0 && event.kind === 'text') said += event.text;
      await show(client, sessionId, updatesOf(event));
    }
    const result = await run.result;
    const closing =
      result.status === 'completed' ? textOf(result.value) : result.status === 'truncated' && result.summary;
    if (closing && closing !== said) await show(client, sessionId, [say(said ? `\n\n${closing}` : closing)]);
    return { stopReason: stopReasonOf(result) };
  }

  const { readable, writable } = acp.ndJsonStream(
    Writable.toWeb(output),
    Readable.toWeb(input) as ReadableStream,
  );
  const connection = acp
    .agent({ name: 'conclave' })
    .onRequest('initialize', () => ({
      protocolVersion: acp.PROTOCOL_VERSION,
      agentInfo: { name: 'conclave', version },
      agentCapabilities: { loadSession: true, promptCapabilities: { embeddedContext: true, image: true } },
    }))
    .onRequest('session/new', ({ params }) =>
      explained(async () => {
        const entity = (await cantripFor(params)).summon();
        sessions.set(entity.id, { entity });
        return { sessionId: entity.id };
      }),
    )
    .onRequest('session/load', ({ params, client }) => explained(() => load(params, client)))
    .onRequest('session/prompt', ({ params, client, signal }) =>
      explained(() => prompt(params, client, signal)),
    )
    .onNotification('session/cancel', ({ params }) => void sessions.get(params.sessionId)?.run?.cancel())
    .connect({
      writable,
      readable: readable.pipeThrough(
        new TransformStream({ transform: (message, stream) => stream.enqueue(regularize(message)) }),
      ),
    });

  await connection.closed;
  await Promise.all([...sessions.values()].map(({ entity }) => entity.close()));
  await Promise.all(servers.map((server) => server.close()));
}

async function show(
  client: acp.AgentContext,
  sessionId: string,
  updates: acp.SessionUpdate[],
): Promise<void> {
  for (const update of updates)
    await client.notify('session/update', { sessionId, update: redacted(update) });
}

async function askEditor(client: acp.AgentContext, sessionId: string, { call, diff }: ApprovalRequest) {
  const question: acp.RequestPermissionRequest = {
    sessionId,
    toolCall: toolCallOf(call, diff),
    options: [
      { optionId: 'allow', name: 'Allow', kind: 'allow_once' },
      { optionId: 'decline', name: 'Decline', kind: 'reject_once' },
    ],
  };
  const { outcome } = await client.request('session/request_permission', question);
  return outcome.outcome === 'selected' && outcome.optionId === 'allow';
}

function stopReasonOf(result: Result): acp.StopReason {
  if (result.status === 'completed') return 'end_turn';
  if (result.status === 'cancelled') return 'cancelled';
  if (result.status === 'truncated') return result.ward === 'maxTokens' ? 'max_tokens' : 'max_turn_requests';
  if (result.error.code === 'refused') return 'refusal';
  throw ConclaveError.from(result.error);
}

/** The SDK words any other error as "Internal error". */
async function explained<T>(work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    const info = redacted(errorInfo(error));
    throw new acp.RequestError(INTERNAL_ERROR, describeError(info), info);
  }
}

/** Simple clients send a prompt as a bare text, or leave out what a session does not need. */
function regularize(message: acp.AnyMessage): acp.AnyMessage {
  if (!('method' in message) || !isRecord(message.params)) return message;
  const { method, params } = message;
  if (method === 'session/new') message.params = { cwd: process.cwd(), mcpServers: [], ...params };
  if (method === 'session/prompt') {
    const parts = [params.prompt ?? params.content].flat();
    message.params = {
      ...params,
      prompt: parts.map((text) => (typeof text === 'string' ? { type: 'text', text } : text)),
    };
  }
  return message;
}
