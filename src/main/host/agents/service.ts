import { removeAbandonedScratch } from '../../../base/node/scratch-folder.ts';
import type { Deployment } from '../../../deployment/deployment.ts';
import type { LoginShell } from '../../../launch/login-shell.ts';
import { SavedGroups } from '../../../workspace/agents/groups.ts';
import { markUntrusted } from '../../../workspace/agents/trust.ts';
import { Supervisor } from '../../supervisor/supervisor.ts';
import type { Core } from '../core.ts';
import type { Traffic } from '../traffic/traffic-service.ts';
import type { Agents } from './agents-service.ts';
import { GroupLauncher } from './groups.ts';
import { LastRunning } from './last-running.ts';
import { agentsRouter } from './router.ts';
import { WorkspaceMonitor } from './workspace-monitor.ts';

export async function startAgentsService(
  context: Core & { traffic: Traffic; deployment: Deployment },
  loginShell: LoginShell,
) {
  const { workspace, settings, deployment, traffic } = context;
  const savedGroups = new SavedGroups(settings);
  for (const parent of [workspace.data, workspace.agents]) removeAbandonedScratch(parent);
  const supervisor = await Supervisor.start(deployment, traffic, loginShell);
  const groups = new GroupLauncher(savedGroups, supervisor);
  const lastRunning = new LastRunning(workspace, supervisor);
  const monitor = new WorkspaceMonitor(context, () => supervisor.changes.emit());
  savedGroups.onChange(() => supervisor.changes.emit());

  const service: Agents = {
    list: () => supervisor.list(),
    onChange: supervisor.changes.add,
    get: (name) => supervisor.get(name).info(),
    refresh: () => supervisor.refresh(),
    startOffRelay: async (name) => supervisor.get(name).startOffRelay(),
    onRun: supervisor.linkedRuns.add,
    markUntrusted,
  };

  return {
    ...service,
    router: agentsRouter({ ...context, supervisor, savedGroups, groups, lastRunning, monitor }),
    close() {
      monitor.close();
      lastRunning.close();
      groups.abortStarts();
      return supervisor.close();
    },
  };
}
