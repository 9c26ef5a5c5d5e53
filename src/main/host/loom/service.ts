import { within } from '../../../base/node/waiting.ts';
import type { Deployment } from '../../../deployment/deployment.ts';
import { startCastProcess } from '../../../deployment/threads/cast-process.ts';
import { ThreadLauncher } from '../../../deployment/threads/launcher.ts';
import type { Agents } from '../agents/agents-service.ts';
import type { Core } from '../core.ts';
import type { LoomContext } from './context.ts';
import { loomRouter } from './router.ts';

/** How long runs are given to store their endings when the host closes. */
const CANCEL_MS = 2000;

export async function startLoom(given: Core & { agents: Agents; deployment: Deployment }) {
  const { agents, deployment } = given;
  const { journal, activity } = await deployment.loom.open();
  const context: LoomContext = { ...given, journal, activity };
  const launcher = new ThreadLauncher(deployment, {
    startCastProcess: () => startCastProcess(deployment),
    startAgent: agents.startOffRelay,
  });

  return {
    router: loomRouter(context, launcher),
    /** Calls the listener for every entry and mark that is stored. */
    onChange: journal.changed.add,
    async close(): Promise<void> {
      await within(CANCEL_MS, activity.cancel());
      await launcher.close();
    },
  };
}
