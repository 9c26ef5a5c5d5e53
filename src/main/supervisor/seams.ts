import type { Channel } from '../../link/channel.ts';
import type { AgentActivity, AgentInfo } from '../../model/agents/agent.ts';
import type { Phase } from '../../model/agents/reports.ts';
import type { AgentShape } from '../../model/agents/shape.ts';

export interface RunIdentity {
  /** The instance, such as `Door` or `Door#2`. */
  name: string;
  /** The folder's name without `agent_`. */
  agent: string;
  folder: string;
  runId: string;
  offRelay: boolean;
}

/** One process of an agent, once it has opened its link. A `command` agent has no link, so it has none. */
export interface AgentRun extends RunIdentity {
  /** The supervisor handles the topics of `model/reports.ts`; every other is free. */
  channel: Channel;
  /** Settles once the process is gone; `stopped` is whether the user asked for that. */
  ended: Promise<{ stopped: boolean }>;
  onShape(listener: (shape: AgentShape) => void): void;
  onPhase(listener: (phase: Phase) => void): void;
  /** Shown on the agent's row until the run ends. */
  setActivity(activity: AgentActivity): void;
  stop(): Promise<void>;
}

/** Given the environment so far, returns the variables to put on top of it. */
export type EnvProvider = (
  run: RunIdentity & { env: Readonly<Record<string, string>> },
) => Record<string, string> | Promise<Record<string, string>>;

/** What the host's other services use of the supervisor. Names may carry `agent_`. */
export interface Agents {
  list(): AgentInfo[];
  /** Throws `unknown_agent`, with a suggestion. */
  get(name: string): AgentInfo;
  /** Reads `agents/` now, for a caller that has just written a folder there. */
  refresh(): void;

  /** Starts a process that stays off the relay, and resolves once it has loaded. The caller stops it. */
  startOffRelay(name: string): Promise<AgentRun>;

  /** `listener` runs before the first of a run's reports is read. */
  onRun(listener: (run: AgentRun) => void): void;
  provideEnv(provider: EnvProvider): void;

  /** Makes a folder ask for trust before its first run. Call it before moving the folder into `agents/`. */
  markUntrusted(folder: string, origin: string): void;
}
