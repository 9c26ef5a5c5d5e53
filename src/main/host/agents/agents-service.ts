import type { LinkedRun } from '../../../deployment/agent-run.ts';
import type { AgentInfo } from '../../../model/agents/agent.ts';

/** What the host's other services use of the supervisor. Names may carry `agent_`. */
export interface Agents {
  list(): AgentInfo[];
  /** Calls the listener when a row changes, and gives the way to stop that. */
  onChange(listener: () => void): () => void;
  /** Throws `unknown_agent`, with a suggestion. */
  get(name: string): AgentInfo;
  /** Reads `agents/` now, for a caller that has just written a folder there. */
  refresh(): void;

  /** Starts a process that stays off the relay, and resolves once it has loaded. The caller stops it. */
  startOffRelay(name: string): Promise<LinkedRun>;

  /** `listener` runs before the first of a run's reports is read. */
  onRun(listener: (run: LinkedRun) => void): void;

  /** Makes a folder ask for trust before its first run. Call it before moving the folder into `agents/`. */
  markUntrusted(folder: string, origin: string): void;
}
