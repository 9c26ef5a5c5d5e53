import type { Agents } from '../agents/agents-service.ts';
import type { Core } from '../core.ts';
import type { TrialJobs } from '../jobs.ts';
import type { Traffic } from '../traffic/traffic-service.ts';

export type DebuggerContext = Core & { traffic: Traffic; agents: Agents; jobs: TrialJobs };
