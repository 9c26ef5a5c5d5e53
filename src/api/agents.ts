import { eventIterator, oc, type } from '@orpc/contract';
import { z } from 'zod';
import {
  type AgentFile,
  AgentGroup,
  type AgentInfo,
  type AgentsSnapshot,
  type AgentUsage,
  type Diagnosis,
  type LogLine,
  NewAgent,
  type OutputChunk,
  type SecretList,
  type TrashedAgent,
} from '../model/agents/agent.ts';
import { type AgentConfig, AgentConfigFile, EnvName } from '../model/agents/config.ts';
import { ConfigChange, type ImportReport, ImportRequest, NewInstances } from '../model/agents/edits.ts';
import type { EntryChoice, FoundProject } from '../model/agents/projects.ts';

/** An agent is named by its folder, with or without `agent_`. */
const named = z.object({ name: z.string() });
const several = z.object({ names: z.array(z.string()) });
const file = named.extend({ path: z.string() });
const recipients = named.extend({ agents: z.array(z.string()) });
const logQuery = z.object({
  name: z.string().optional(),
  search: z.string().optional(),
  limit: z.int().min(1).max(100_000).default(200),
});
const logLines = type<{ lines: LogLine[]; total: number; cursor?: number }>();
const agent = type<AgentInfo>();
const agents = type<AgentInfo[]>();
const nothing = type<void>();

export const agentsContract = {
  list: oc.output(type<AgentsSnapshot>()),
  get: oc.input(named).output(agent),
  watch: oc.output(eventIterator(type<AgentsSnapshot>())),
  /** Of each running agent, by name. A feed of its own, so that the list changes only when a status does. */
  usage: oc.output(eventIterator(type<Record<string, AgentUsage>>())),

  /** With `wait`, answers once each has connected or failed. */
  start: oc.input(several.extend({ wait: z.boolean().optional() })).output(agents),
  /** Answers once their processes are gone. */
  stop: oc.input(several).output(agents),
  restart: oc.input(several.extend({ wait: z.boolean().optional() })).output(agents),
  stopAll: oc.output(agents),
  /** Adds a Python package to the agent's requirements, and starts it again. */
  install: oc.input(named.extend({ package: z.string() })).output(agent),
  /** Empties the snapshot's `wasRunning`. */
  declineRestart: oc.output(nothing),
  answerTravel: oc.input(named.extend({ allow: z.boolean() })).output(nothing),
  /** Starts the demo. Answers with the desk, its triage and its billing agent, and then those with flows. */
  demo: oc.output(agents),
  doctor: oc.output(type<Diagnosis[]>()),

  terminal: {
    /** Waits for output past `after`. The reader sets the pace, so a flood cannot queue up behind it. */
    read: oc.input(named.extend({ after: z.number().optional() })).output(type<OutputChunk>()),
    write: oc.input(named.extend({ text: z.string() })).output(nothing),
    resize: oc.input(named.extend({ cols: z.int().min(2).max(1000), rows: z.int().min(1).max(1000) })),
  },

  /** The last `limit` kept lines that contain `search`, oldest first. With no name, of every agent. */
  logs: oc.input(logQuery).output(logLines),
  /** The same, now and again after each new output. */
  watchLogs: oc.input(logQuery).output(eventIterator(logLines)),

  config: {
    get: oc.input(named).output(type<AgentConfig>()),
    /** Replaces the given fields of `agent.json`, and drops those in `unset`. */
    update: oc
      .input(named.extend({ set: AgentConfigFile, unset: z.array(AgentConfigFile.keyof()).optional() }))
      .output(type<AgentConfig>()),
    /** Changes single variables and fields, and keeps all that others have changed meanwhile. */
    change: oc.input(named.extend(ConfigChange.shape)).output(type<AgentConfig>()),
  },

  addInstances: oc.input(named.extend(NewInstances.shape)).output(agents),
  create: oc.input(NewAgent).output(agent),
  /** The agents and projects that a folder or a git URL offers. Nothing is imported or run. */
  find: oc.input(ImportRequest.pick({ source: true })).output(type<FoundProject[]>()),
  /** The ways to start an agent's project, the best guess first. */
  entries: oc.input(named).output(type<EntryChoice[]>()),
  /** Copies or links a folder, or clones a git URL. A source with several agents gives those whose names are free. */
  importNew: oc.input(ImportRequest).output(type<ImportReport>()),
  /** The same, without the list of those left out. */
  import: oc.input(ImportRequest).output(agents),
  trust: oc.input(named).output(agent),
  /** Moves an agent's folder to the workspace's trash. Of an instance, only its entry goes. */
  remove: oc.input(named).output(type<TrashedAgent | undefined>()),

  trash: {
    list: oc.output(type<TrashedAgent[]>()),
    restore: oc.input(z.object({ id: z.string() })).output(agent),
    empty: oc.output(nothing),
  },

  files: {
    /** With `emptyFolders`, each folder that lists nothing is listed itself, with `/` at its end. */
    list: oc.input(named.extend({ emptyFolders: z.boolean().optional() })).output(type<AgentFile[]>()),
    read: oc.input(file).output(type<{ text: string; revision: string }>()),
    /** Refused when the file is no longer at `revision`. With none, the file must be new. */
    write: oc
      .input(file.extend({ text: z.string(), revision: z.string().optional() }))
      .output(type<{ revision: string }>()),
    makeFolder: oc.input(file).output(nothing),
    /** Never replaces another file. A `to` that ends with `/` names the folder to move it into. */
    rename: oc.input(file.extend({ to: z.string() })).output(type<{ path: string }>()),
    /** Deletes a file, or an empty folder, for good. */
    remove: oc.input(file).output(nothing),
  },

  groups: {
    save: oc.input(AgentGroup.extend({ replaces: z.string().optional() })).output(nothing),
    remove: oc.input(named).output(nothing),
    /** With no name, it starts every agent of the workspace at once. */
    start: oc.input(named.partial()).output(agents),
    stop: oc.input(named).output(agents),
  },

  secrets: {
    list: oc.output(type<SecretList>()),
    set: oc.input(z.object({ name: EnvName, value: z.string() })).output(nothing),
    /** Gives a secret to exactly these agents. `give` and `revoke` leave the other agents as they are. */
    grant: oc.input(recipients).output(nothing),
    give: oc.input(recipients).output(nothing),
    revoke: oc.input(recipients).output(nothing),
    remove: oc.input(named).output(nothing),
  },
};
