import { once } from 'node:events';
import { createServer, type Server } from 'node:http';
import { A2A_PROTOCOL_VERSION, A2A_VERSION_HEADER, AGENT_CARD_PATH, AgentCard } from '@a2a-js/sdk';
import { VersionNotSupportedError } from '@a2a-js/sdk/errors';
import { JsonRpcTransportHandler } from '@a2a-js/sdk/server';
import { agentCardHandler, jsonRpcHandler, UserBuilder } from '@a2a-js/sdk/server/express';
import express, { type ErrorRequestHandler, type Request, type RequestHandler, type Response } from 'express';
import { errorInfo } from '../base/errors.ts';
import { isLocalRequest, isToken } from '../base/node/token.ts';
import { within } from '../base/node/waiting.ts';
import { AgentHandler, type AskAgent, cardOf } from './agent-handler.ts';

const PARSE_ERROR = -32700;

export interface ServedAgent {
  name: string;
  description?: string;
  ask: AskAgent;
}

export interface A2aServerOptions {
  /** Has the server listen on loopback, and gives its port. */
  listen(server: Server): Promise<number>;
  /** Read at each request, so that a new token holds at once. With none, every call is refused. */
  token(): string | undefined;
  /** The agents that answer now. */
  agents(): ServedAgent[];
}

export interface A2aServer {
  origin: string;
  /** The agents that answer now, each with the address of its JSON-RPC endpoint. Its card is under that. */
  list(): { name: string; url: string }[];
  close(): Promise<void>;
}

/** Serves each agent at `/agents/NAME/`, and an only agent at `/` too. Cards are public, and calls need the token. */
export async function startA2aServer({ listen, token, agents }: A2aServerOptions): Promise<A2aServer> {
  const app = express().disable('x-powered-by');
  const server = createServer(app);
  const origin = `http://127.0.0.1:${await listen(server)}`;
  const urlOf = (name: string) => `${origin}/agents/${encodeURIComponent(name)}/`;
  const list = () => agents().map(({ name }) => ({ name, url: urlOf(name) }));
  /** An agent keeps its routes while it restarts, so that its tasks can still be read. */
  const routers = new Map<string, RequestHandler>();

  function routerOf(name: string | undefined): RequestHandler | undefined {
    const key = name?.toLowerCase() ?? '';
    const agent = agents().find((each) => each.name.toLowerCase() === key);
    if (agent && !routers.has(key)) {
      const handler = new AgentHandler(cardOf(agent.name, agent.description, urlOf(agent.name)), agent.ask);
      const rpc = jsonRpcHandler({ requestHandler: handler, userBuilder: UserBuilder.noAuthentication });
      // The SDK's handler would send the card in its own inner form, which is not the specification's.
      const published = async () => AgentCard.toJSON(await handler.getAgentCard()) as AgentCard;
      const card = agentCardHandler({ agentCardProvider: published, cache: { maxAge: 60 } });
      routers.set(key, express.Router().use(`/${AGENT_CARD_PATH}`, card).use(requireVersion, rpc));
    }
    return routers.get(key);
  }

  const serve =
    (nameOf: (request: Request) => string | undefined): RequestHandler =>
    (request, response, next) =>
      (routerOf(nameOf(request)) ?? (() => next()))(request, response, next);

  function holdsToken({ headers }: Request): boolean {
    const [expected, given] = [token(), /^Bearer +(.+)$/i.exec(headers.authorization ?? '')?.[1]];
    return !!expected && !!given && isToken(given, expected);
  }

  app.use((request, response, next) => {
    if (!isLocalRequest(request)) return refuse(response, 403, 'Conclave answers only to its own address.');
    if (request.method === 'GET' || request.method === 'HEAD' || holdsToken(request)) return next();
    response.setHeader('WWW-Authenticate', 'Bearer');
    refuse(
      response,
      401,
      'Send "Authorization: Bearer TOKEN", with the token that `conclave a2a-token` prints.',
    );
  });
  app.get('/agents', (_, response) => response.json({ agents: list() }));
  app.use(
    '/agents/:name',
    serve(({ params }) => String(params.name)),
  );
  app.use(
    serve(({ path }) => (path.startsWith('/agents/') || agents().length > 1 ? undefined : agents()[0]?.name)),
  );
  app.use((_, response) => {
    const urls = list().map(({ url }) => url);
    refuse(
      response,
      404,
      urls.length > 0 ? `These agents answer: ${urls.join(', ')}` : 'No agent is answering.',
    );
  });
  app.use(((error, _, response, _next) => {
    const message =
      error.status === 413 ? `A request may have ${error.limit} bytes.` : errorInfo(error).message;
    refuse(response, error.status ?? 500, message);
  }) satisfies ErrorRequestHandler);

  return {
    origin,
    list,
    async close() {
      // Answers that have just been given are still on their way out.
      await within(500, once(server.close(), 'close'));
      server.closeAllConnections();
    },
  };
}

/** The SDK refuses another version too, but prints a stack for it, and does not name the header. */
const requireVersion: RequestHandler = (request, response, next) => {
  const isOurs = request.header(A2A_VERSION_HEADER) === A2A_PROTOCOL_VERSION;
  // A wrong content type and bad JSON have errors of their own, which come first.
  if (request.method !== 'POST' || isOurs || (request.header('content-type') && !request.is('json')))
    return next();
  express.json()(request, response, (unreadable) => {
    if (unreadable && !(unreadable instanceof SyntaxError)) return next(unreadable);
    const message = `This server speaks A2A ${A2A_PROTOCOL_VERSION} only. Send the header "${A2A_VERSION_HEADER}: ${A2A_PROTOCOL_VERSION}".`;
    const error = unreadable
      ? { code: PARSE_ERROR, message: 'The request is not valid JSON.' }
      : JsonRpcTransportHandler.mapToJSONRPCError(new VersionNotSupportedError(message));
    response.json({ jsonrpc: '2.0', id: request.body?.id ?? null, error });
  });
};

function refuse(response: Response, status: number, message: string): void {
  response.status(status).json({ error: { code: status, message } });
}
