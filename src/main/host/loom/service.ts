import { setTimeout as sleep } from 'node:timers/promises';
import { Activity } from '../../../deployment/loom/activity.ts';
import { type EngineLink, serveEngine } from '../../../deployment/loom/engine-link.ts';
import { openJournal } from '../../../deployment/loom/journal.ts';
import { startGateway } from '../../../gateway/gateway.ts';
import { startLinkServer } from '../../../link/link-server.ts';
import type { Env } from '../../../model/llm/providers.ts';
import { openProviders } from '../../../workspace/providers.ts';
import type { AgentRun, Agents } from '../../supervisor/seams.ts';
import type { Core } from '../core.ts';
import type { LoomContext } from './context.ts';
import { createLauncher } from './launcher.ts';
import { loomRouter } from './router.ts';

/** How long runs are given to store their endings when the host closes. */
const CANCEL_MS = 2000;

export async function startLoom(given: Core & { agents: Agents }) {
  const { agents, secrets } = given;
  const activity = new Activity(secrets);
  const context: LoomContext = {
    ...given,
    activity,
    journal: openJournal(given),
    providers: openProviders(given),
  };
  const gateway = await startGateway({ ...context, loom: async () => context });
  const links = await startLinkServer();

  const environments = new Map<string, Env>();
  agents.provideEnv(({ name, agent, env }) => {
    environments.set(name, env);
    return gateway.admit({ name, agent, env });
  });

  const served = new WeakMap<AgentRun['channel'], EngineLink>();
  function linkOf({ channel, name }: AgentRun): EngineLink {
    const link = served.get(channel) ?? serveEngine(context, channel, name, environments.get(name) ?? {});
    served.set(channel, link);
    return link;
  }
  agents.onRun(linkOf);

  const launcher = createLauncher(context, links, linkOf);
  const invite = () => links.invite((channel) => serveEngine(context, channel, '', {})).env;

  return {
    router: loomRouter(context, launcher, invite),
    /** Hears of every entry and mark that is stored. */
    onChange: context.journal.changed.add,
    async close(): Promise<void> {
      await Promise.race([activity.cancel(), sleep(CANCEL_MS, null, { ref: false })]);
      await Promise.all([launcher.close(), gateway.close()]);
      await links.close();
    },
  };
}
