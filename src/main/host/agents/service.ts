import { markUntrusted } from '../../../workspace/agents/trust.ts';
import { Grants } from '../../../workspace/secrets/grants.ts';
import type { Agents } from '../../supervisor/seams.ts';
import { Supervisor } from '../../supervisor/supervisor.ts';
import type { Core } from '../core.ts';
import type { Traffic } from '../traffic/traffic-service.ts';
import { Groups } from './groups.ts';
import { agentsRouter } from './router.ts';

export async function startAgents(context: Core & { traffic: Traffic }) {
  const { workspace, settings, limits, secrets, traffic } = context;
  const grants = new Grants(settings, secrets);
  const supervisor = await Supervisor.start({ workspace, limits, secrets, relay: traffic });
  let groups: Groups;
  try {
    groups = new Groups(settings, supervisor);
  } catch (error) {
    await supervisor.close();
    throw error;
  }
  supervisor.provideEnv(({ agent }) => grants.envOf(agent));

  const seam: Agents = {
    list: () => supervisor.list(),
    get: (name) => supervisor.get(name).info(),
    refresh: () => supervisor.refresh(),
    startOffRelay: async (name) => supervisor.get(name).startOffRelay(),
    onRun: supervisor.linkedRuns.add,
    provideEnv: (provider) => supervisor.provideEnv(provider),
    markUntrusted,
  };

  return {
    ...seam,
    router: agentsRouter({ ...context, supervisor, groups, grants }),
    close() {
      groups.abortStarts();
      return supervisor.close();
    },
  };
}
