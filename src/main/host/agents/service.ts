import { removeAbandonedScratch } from '../../../base/node/scratch-folder.ts';
import { SavedGroups } from '../../../workspace/agents/groups.ts';
import { markUntrusted } from '../../../workspace/agents/trust.ts';
import { Grants } from '../../../workspace/secrets/grants.ts';
import type { Agents } from '../../supervisor/seams.ts';
import { Supervisor } from '../../supervisor/supervisor.ts';
import type { Core } from '../core.ts';
import type { Traffic } from '../traffic/traffic-service.ts';
import { GroupLauncher } from './groups.ts';
import { agentsRouter } from './router.ts';
import { WorkspaceMonitor } from './workspace-monitor.ts';

export async function startAgents(context: Core & { traffic: Traffic }) {
  const { workspace, settings, limits, secrets, traffic } = context;
  const grants = new Grants(settings, secrets);
  const savedGroups = new SavedGroups(settings);
  for (const parent of [workspace.data, workspace.agents]) removeAbandonedScratch(parent);
  const supervisor = await Supervisor.start({ workspace, limits, secrets, relay: traffic });
  const groups = new GroupLauncher(savedGroups, supervisor);
  const monitor = new WorkspaceMonitor(context, () => supervisor.changes.emit());
  savedGroups.onChange(() => supervisor.changes.emit());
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
    router: agentsRouter({ ...context, supervisor, savedGroups, groups, grants, monitor }),
    close() {
      monitor.close();
      groups.abortStarts();
      return supervisor.close();
    },
  };
}
