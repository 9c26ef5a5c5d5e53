import type { Deployment } from '../../../deployment/deployment.ts';
import type { OpenRuns } from '../../../deployment/loom/activity.ts';
import type { Journal } from '../../../deployment/loom/journal.ts';
import type { Agents } from '../agents/agents-service.ts';
import type { Core } from '../core.ts';

/** What the parts of the loom service share. */
export interface LoomContext extends Core {
  agents: Agents;
  activity: OpenRuns;
  journal: Journal;
  deployment: Deployment;
}
