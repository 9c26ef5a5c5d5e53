import type { Deployment } from '../../../deployment/deployment.ts';
import type { Exchange } from '../../../model/chat.ts';
import type { Agents } from '../agents/agents-service.ts';
import type { Core } from '../core.ts';
import type { Workbench } from '../dna/workbench.ts';
import type { Traffic } from '../traffic/traffic-service.ts';

export interface EvaluationsContext extends Core {
  agents: Agents;
  traffic: Traffic;
  deployment: Deployment;
  /** The latest exchanges of a conversation in the chat, oldest first. */
  exchanges(conversation: string, limit: number): Exchange[];
  /** Gives the DNA editor's drafts and their parents, ready to run. */
  bench(): Promise<Pick<Workbench, 'parentNames' | 'trialSides'>>;
}
