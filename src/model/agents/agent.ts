import { z } from 'zod';
import type { ErrorInfo } from '../../base/errors.ts';
import type { ApprovalBrief } from '../approvals.ts';
import type { Phase } from './reports.ts';

export const agentFolderPrefix = 'agent_';

/** A `project` is an ordinary program, which was not written for a relay. */
export type AgentKind = 'typescript' | 'python' | 'dna' | 'command' | 'project';

/** Whether it runs without our runtime, and so has no link, genes, flow or breakpoints. */
export const isPlainProgram = (kind: AgentKind | undefined): boolean =>
  kind === 'command' || kind === 'project';

/** The files that an agent starts from. The first that is there wins. */
export const entryFiles = { 'agent.ts': 'typescript', 'agent.py': 'python', 'dna.json': 'dna' } as const;

export type AgentStatus =
  | Phase
  /** Never started, or stopped by the user. */
  | { type: 'stopped' }
  /** Started only to fork or resume a thread, or a program that has no use for the relay. */
  | { type: 'off_relay' }
  | { type: 'stopping' }
  /** Ended by itself, with exit code 0. */
  | { type: 'exited' }
  | { type: 'crashed'; error: ErrorInfo; exit?: Exit; crashLoop?: boolean }
  /** Ended, and waiting out the back-off of its restart policy. */
  | { type: 'restarting'; attempt: number; retryAt: number; error?: ErrorInfo }
  /** The folder cannot be run as it is. */
  | { type: 'broken'; error: ErrorInfo };

export interface Exit {
  code: number;
  signal?: string;
}

/** How an agent is failing to keep up with its messages. */
export interface Backlog {
  /**
   * `busy`: one call is taking long, and nothing waits for it. `lagging`: messages wait for seconds. `stuck`: they
   * wait for one call that does not end. `blocked`: its thread does not answer. `dropped`: the relay has
   * disconnected it.
   */
  state: 'busy' | 'lagging' | 'stuck' | 'blocked' | 'dropped';
  /** The gene that has run longest, or that a blocked thread called last. */
  gene?: string;
  forMs?: number;
  /** The messages that it has not handled, wherever they are. */
  waiting?: number;
}

/** What a debugger knows of a running agent. */
export interface AgentActivity {
  states?: string[];
  paused?: boolean;
  backlog?: Backlog;
  /** The messages that it never got because the relay dropped it. */
  lost?: number;
}

/** One row of the agent list: an agent, or a further instance of one. */
export interface AgentInfo extends AgentActivity {
  /** Unique, and the name that its messages carry: `Door`, or `Door#2` for an instance. */
  name: string;
  /** The folder's name without `agent_`, which all its instances share. */
  agent: string;
  folder: string;
  /** Where its code is, when that is not `folder`: a linked project, or a member of a monorepo. */
  root?: string;
  /** Whether its code lies outside `folder`, and so stays when the agent is removed. */
  linked?: boolean;
  kind?: AgentKind;
  /** The file or the script that it starts from. */
  entry?: string;
  description?: string;
  /** Whether it is an ordinary project's object that `serve` names. */
  isServed?: boolean;
  /** Whether it is started with its framework's instrumentor. */
  instrument?: boolean;
  /** Where it was imported from, until the user trusts it. */
  untrusted?: string;
  /** When an earlier agent of this name was removed. Whatever was recorded under the name until then belongs to it. */
  replacedAt?: number;
  status: AgentStatus;
  /** A fault that appeared in its folder while it was running. The agent keeps running, but could not start again. */
  problem?: ErrorInfo;
  run?: { id: string; pid: number; startedAt: number };
  restarts: number;
  /** The latest error of a handler, which the agent survived. */
  lastError?: { error: ErrorInfo; at: number; count: number };
  /** Which of its model calls are not recorded, and why. Left out when none is known to be missed. */
  notRecorded?: ErrorInfo[];
  /** Set once a provider has refused a call of its that carried no key. */
  missingKey?: ErrorInfo;
  /** Why some of its genes can never run. */
  deadGenes?: ErrorInfo[];
  /** Its calls that wait for the user's consent. Left out when there are none. */
  approvals?: ApprovalBrief[];
  /** The calls that wait in agents that it has asked. They would be withdrawn if it stopped. */
  nestedApprovals?: ApprovalBrief[];
  /** The file that was saved, while the reload waits for work that needed approval. */
  heldReload?: string;
  /** The relay that the agent asks to travel to, while the user has yet to answer. */
  travel?: { host: string; port: number };
}

/** Whether there is anything for Stop to do. */
export function isActive({ type }: AgentStatus): boolean {
  return type !== 'stopped' && type !== 'exited' && type !== 'crashed' && type !== 'broken';
}

/** Whether Start would run it with no question asked. */
export function canStart({ untrusted, status }: AgentInfo): boolean {
  return untrusted === undefined && status.type !== 'broken';
}

/** Whether a start has yet to succeed or fail. */
export function isPending({ type }: AgentStatus): boolean {
  return type === 'starting' || type === 'installing' || type === 'stopping';
}

export function statusError(status: AgentStatus): ErrorInfo | undefined {
  return 'error' in status ? status.error : undefined;
}

export function instanceName(agent: string, label?: string): string {
  return label === undefined ? agent : `${agent}#${label}`;
}

/** The agent that an instance is of: `Triage` for `Triage#2`, and for `Triage`. */
export function agentOfInstance(instance: string): string {
  return instance.replace(/#.*/, '');
}

/** The label of a further instance; undefined for the agent itself. */
export function instanceLabel({ name, agent }: Pick<AgentInfo, 'name' | 'agent'>): string | undefined {
  return name === agent ? undefined : name.slice(agent.length + 1);
}

/** What an agent's whole process tree uses. Rates are messages a second. */
export interface AgentUsage {
  /** 100 is one core. */
  cpu: number;
  memoryBytes: number;
  sent: number;
  received: number;
}

/** Terminal output, with secrets masked. */
export interface OutputChunk {
  text: string;
  /** Pass it as `after` to read on. */
  cursor: number;
  /** Characters before `text` that came too fast for this reader. */
  skipped: number;
}

export interface LogLine {
  name: string;
  at: number;
  text: string;
}

export const AgentGroup = z.object({
  name: z.string().trim().min(1).max(60),
  /** The members in start order. Each is connected before the next one starts. */
  members: z.array(z.string()).min(1),
  /** Starts them all at once instead. */
  together: z.boolean().optional(),
});
export type AgentGroup = z.infer<typeof AgentGroup>;

export const Template = z.enum(['typescript', 'python', 'llm', 'a2a']);
export type Template = z.infer<typeof Template>;

/** `url` is the address of the outside agent, which the `a2a` template alone needs. */
export const NewAgent = z
  .object({
    name: z.string(),
    template: Template,
    url: z
      .url({ protocol: /^https?$/, error: 'Give an address that starts with http:// or https://' })
      .optional(),
  })
  .refine(({ template, url }) => (template === 'a2a') === (url !== undefined), {
    path: ['url'],
    error: "The a2a template needs the outside agent's address, and no other takes one",
  });
export type NewAgent = z.infer<typeof NewAgent>;

export interface TrashedAgent {
  id: string;
  agent: string;
  removedAt: number;
}

export interface AgentFile {
  /** Relative to the agent's folder, with `/`. */
  path: string;
  bytes: number;
}

/** A stored secret, without its value, and the agents that get it. */
export interface SecretGrant {
  name: string;
  agents: string[];
  /** A stand-in for a model's key, such as `ollama`, which is not masked. */
  placeholder?: boolean;
}

export interface SecretList {
  secrets: SecretGrant[];
  /** Where the key that encrypts them is, once there is one. */
  keptIn?: 'keyring' | 'file';
}

export interface Diagnosis {
  subject: string;
  level: 'ok' | 'warning' | 'error';
  message: string;
  hint?: string;
}

export interface AgentsSnapshot {
  agents: AgentInfo[];
  groups: AgentGroup[];
  /** The agents that ran when the last host ended, and have not been started since. An older host leaves it out. */
  wasRunning?: string[];
  /** Faults of the machine rather than of one agent, such as a login shell that hangs. */
  notices: Diagnosis[];
}
