import type { ErrorInfo } from '../../base/errors.ts';
import { formatCount } from '../../base/format.ts';
import type { AgentInfo } from '../agents/agent.ts';
import { type BudgetReport, type ReachedCap, reachedCaps } from './caps.ts';

/** Agents that keep answering each other. */
export interface Loop {
  /** Instances' names, sorted. */
  agents: string[];
  /** The messages so far, each of which answered an earlier one. */
  answers: number;
  callsModels: boolean;
  /** Set when a plain sender took part, whose message is only known to be the next after the one it heard. */
  inferred: boolean;
  lastAt: number;
}

/** A running agent that calls a model, and through which a loop would go unnoticed. */
export interface UnwatchedAgent {
  name: string;
  reason: keyof typeof unwatchedReasons;
}

export const unwatchedReasons = {
  command: 'it runs as a command, so nothing reports which message it answers',
  untraced: 'tracing is off',
  plain_sender: 'it has a sender that no message drives, so what that sends is not known to be an answer',
};

/** The day's budget, with what only a running host knows. */
export interface BudgetStatus extends BudgetReport {
  loops: (Loop & { paused: boolean })[];
  unwatched: UnwatchedAgent[];
  /** The running instances that have a cap, and were started outside the gateway before they had one. */
  uncounted: string[];
  /** Why the day's spend cannot be read or written. */
  fault?: ErrorInfo;
}

/** The caps that an agent's row names. The workspace's is among them only once it has stopped this agent. */
export function capsStopping({ agent, run }: AgentInfo, { agents, workspace }: BudgetReport): ReachedCap[] {
  const own = agents.find((account) => account.agent === agent);
  if (!own || !(run || own.spent.refused > 0)) return [];
  return reachedCaps(own.spent.refused > 0 ? [own, workspace] : [own]);
}

const names = new Intl.ListFormat('en');

export function describeLoop({ agents, answers, callsModels, inferred }: Loop): string {
  const [seem, have, whom] = agents.length > 1 ? ['seem', 'have', 'each other'] : ['seems', 'has', 'itself'];
  const verb = inferred ? `${seem} to have` : have;
  const cost = callsModels ? ', calling a model' : '';
  return `${names.format(agents)} ${verb} answered ${whom} ${formatCount(answers)} times in a row${cost}.`;
}

export const UNCOUNTED =
  'Its model calls may not be capped, since it was started with recording off and no cap.';
