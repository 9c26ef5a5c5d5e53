import { rmSync } from 'node:fs';
import { createRouterClient, implement } from '@orpc/server';
import { RPCHandler as PortHandler } from '@orpc/server/message-port';
import { RPCHandler as SocketHandler } from '@orpc/server/ws';
import type { A2aServer } from '../../a2a/server.ts';
import { appContract } from '../../api/app.ts';
import type { Api } from '../../api/client.ts';
import { version } from '../../base/node/version.ts';
import { Deployment } from '../../deployment/deployment.ts';
import { LoginShell } from '../../launch/login-shell.ts';
import { listAgents } from '../../model/agents/listing.ts';
import type { Asking } from '../../relay/hub-asker.ts';
import { addressFile, addressPath } from '../../workspace/host-address.ts';
import { startAgentsService } from './agents/service.ts';
import { startBudget } from './budget/service.ts';
import { startChat } from './chat/service.ts';
import { startCluster } from './cluster/service.ts';
import type { Core } from './core.ts';
import { claimWorkspace, type HostOptions, openCore } from './core.ts';
import { startDebugger } from './debugger/service.ts';
import { startDna } from './dna/service.ts';
import { startEvaluations } from './evaluations/service.ts';
import { startEvolve } from './evolve/service.ts';
import { TrialJobs } from './jobs.ts';
import { startLoom } from './loom/service.ts';
import { startRequests } from './requests/service.ts';
import { explainErrors } from './rpc-errors.ts';
import { Shutdown } from './shutdown.ts';
import { startSpans } from './spans/service.ts';
import { startTraffic } from './traffic/service.ts';
import { startWebServer } from './web-server.ts';

export interface Host {
  /** The UI's address, token included. */
  url: string;
  /** The API, with no transport in between. */
  api: Api;
  /** Set when `a2aPort` was given. */
  a2a?: A2aServer;
  drain: Asking['drain'];
  /** Serves the API to the desktop window. */
  attach(port: Parameters<PortHandler<object>['upgrade']>[0]): void;
  /** Closes the host. It takes less than five seconds, whatever the host's parts are doing. */
  close(): Promise<void>;
  /** Closes the host and ends the process. */
  quit(): Promise<never>;
}

const IN_USE_HINT =
  'Close it, or use it: `conclave url` prints its address. A `conclave relay` holds a workspace too, unless it has --no-record.';

/** Starts the relay, the supervisor, the store and the API for one workspace. */
export async function startHost(options: HostOptions): Promise<Host> {
  const { workspace } = options;
  const { own, close, quit } = new Shutdown();

  try {
    own({ close: claimWorkspace(workspace, IN_USE_HINT) });
    const core = await openCore(options);
    own(core.store, 'database');
    const traffic = own(await startTraffic(core), 'relay');
    const loginShell = own(new LoginShell());
    const deployment = await Deployment.start({
      config: core,
      // The relay's recorder uses the store too, so the host closes it.
      openStore: async () => ({ ...core.store, async close() {} }),
      inherited: () => loginShell.inherited(),
    });
    const withTraffic = { ...core, traffic, deployment: own(deployment, 'relay') };
    const agents = own(await startAgentsService(withTraffic, loginShell), 'agents');
    const withAgents = { ...withTraffic, agents };
    const loom = own(await startLoom(withAgents));
    const context = { ...withAgents, loom, jobs: own(new TrialJobs(deployment)) };
    const { probes, router: debuggerRouter } = own(await startDebugger(context));

    const { a2aPort } = options;
    const a2a =
      a2aPort === undefined
        ? undefined
        : own(await (await import('./a2a.ts')).serveA2a(context, a2aPort), 'relay');

    const chat = own(startChat(context));
    const dna = await startDna(context);
    const shared = {
      app: appRouter(core),
      messages: traffic.router,
      agents: agents.router,
      loom: loom.router,
      spans: own(await startSpans(withAgents)).router,
      debugger: debuggerRouter,
      budget: own(startBudget({ ...context, probes })).router,
      chat: chat.router,
      requests: startRequests(context).router,
      dna: dna.router,
      evaluations: own(startEvaluations({ ...context, exchanges: chat.exchanges, bench: dna.bench })).router,
      evolve: own(startEvolve({ ...context, sources: async () => (await dna.bench()).sources })).router,
    };
    const router = { ...shared, cluster: own(await startCluster(context, shared)).router };
    const sockets = new SocketHandler(router, { clientInterceptors: [explainErrors] });
    const ports = new PortHandler(router, { clientInterceptors: [explainErrors] });
    const api: Api = createRouterClient(router);
    const listing = async () => listAgents(await api.agents.list(), await api.budget.status());
    const { origin, token } = own(
      await startWebServer(options.port ?? 0, (socket) => sockets.upgrade(socket), listing),
    );
    addressFile(workspace).write({ pid: process.pid, origin, token });
    own({ close: () => rmSync(addressPath(workspace), { force: true }) });

    return {
      url: `${origin}/#token=${token}`,
      api,
      a2a,
      drain: traffic.asking.drain,
      attach: (port) => ports.upgrade(port),
      close,
      quit,
    };
  } catch (error) {
    await close();
    throw error;
  }
}

function appRouter({ workspace, limits }: Core) {
  const api = implement(appContract);
  return api.router({
    info: api.info.handler(() => ({ version, workspace: workspace.root, platform: process.platform })),
    limits: api.limits.handler(() => limits.get()),
    setLimits: api.setLimits.handler(({ input }) => limits.set(input)),
  });
}
