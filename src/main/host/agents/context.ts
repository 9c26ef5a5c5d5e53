import type { Deployment } from '../../../deployment/deployment.ts';
import type { SavedGroups } from '../../../workspace/agents/groups.ts';
import type { Supervisor } from '../../supervisor/supervisor.ts';
import type { Core } from '../core.ts';
import type { Traffic } from '../traffic/traffic-service.ts';
import type { GroupLauncher } from './groups.ts';
import type { LastRunning } from './last-running.ts';
import type { WorkspaceMonitor } from './workspace-monitor.ts';

/** What the agents' routes work with. */
export interface AgentsContext extends Core {
  traffic: Traffic;
  supervisor: Supervisor;
  savedGroups: SavedGroups;
  groups: GroupLauncher;
  lastRunning: LastRunning;
  deployment: Deployment;
  monitor: WorkspaceMonitor;
}
