import type { RequestListener, ServerResponse } from 'node:http';
import { text } from 'node:stream/consumers';
import { dialectAt } from '../index.ts';
import { anthropicReply, eventText, openAiReply, type ScriptedTurn, wireReplies } from './replies.ts';
import { dialectRules, type Vendor, vendors } from './rules.ts';
import { serve } from './servers.ts';

export { anthropicReply, chunk, geminiReply, openAiReply, responsesReply } from './replies.ts';

/** A turn, sent in whatever form was asked for; or the events of a stream; or a function that writes the response. */
export type MockReply = ScriptedTurn | object[] | ((response: ServerResponse) => unknown);

export function streamEvents(response: ServerResponse, events: object[]): ServerResponse {
  if (!response.headersSent) response.writeHead(200, { 'content-type': 'text/event-stream' }).flushHeaders();
  for (const event of events) response.write(eventText(event));
  return response;
}

export const refuse =
  (status: number, body: object, headers = {}) =>
  (response: ServerResponse) =>
    response.writeHead(status, { 'content-type': 'application/json', ...headers }).end(JSON.stringify(body));

type Script = MockReply[] | ((body: any, path: string) => MockReply | Promise<MockReply>);

/**
 * A provider whose model is scripted. It speaks all four dialects and refuses what each forbids, or with
 * a `vendor`, that provider's dialects and its further rules. A refused request uses up no reply.
 */
export function scriptedProvider(replies: Script, vendor?: keyof typeof vendors) {
  const own: Partial<Vendor> = vendor ? vendors[vendor] : {};
  const requests: { path: string; body: any; text: string; headers: any }[] = [];
  const rejected: string[] = [];
  /** The paths of the requests whose client left before the reply was whole. */
  const abandoned: string[] = [];
  let answered = 0;

  const listener: RequestListener = async (request, response) => {
    const { url: path = '', headers } = request;
    const dialect = dialectAt(path)?.name;
    const sent = await text(request);
    if (!dialect || own.dialects?.includes(dialect) === false)
      return refuse(404, { detail: 'Not Found' })(response);
    const body = JSON.parse(sent);
    requests.push({ path, body, text: sent, headers });
    response.on('close', () => response.writableEnded || abandoned.push(path));
    const complain = (message: string) =>
      refuse(400, { type: 'error', error: { type: 'invalid_request_error', message } })(response);
    const complaint = [...dialectRules[dialect], own.rule].map((rule) => rule?.(body, headers)).find(Boolean);
    if (complaint) return rejected.push(complaint) && complain(complaint);

    const number = ++answered;
    const reply = typeof replies === 'function' ? await replies(body, path) : replies[number - 1];
    if (!reply) return complain('The script has no further reply.');
    if (typeof reply === 'function') return reply(response);
    if (Array.isArray(reply)) return streamEvents(response, reply).end();
    const turn = { id: `reply_${number}`, signature: own.sign?.(body), ...reply };
    if (!body.stream && !path.includes(':stream'))
      return refuse(200, wireReplies[dialect].whole(turn))(response);
    const events = (dialect === 'chat-completions' && own.events) || wireReplies[dialect].events;
    return streamEvents(response, events(turn)).end();
  };
  return { listener, requests, rejected, abandoned };
}

/** A scripted provider on loopback, for the length of one test. */
export async function mockProvider(replies: Script, vendor?: keyof typeof vendors) {
  const { listener, ...seen } = scriptedProvider(replies, vendor);
  const { url, hits } = await serve(listener);
  return { baseUrl: url, hits, ...seen };
}

export const protocols = [
  ['custom', openAiReply],
  ['anthropic', anthropicReply],
] as const;
