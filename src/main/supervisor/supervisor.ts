import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import { ConclaveError, describeError, errorInfo } from '../../base/errors.ts';
import { Listeners } from '../../base/node/feed.ts';
import { within } from '../../base/node/waiting.ts';
import type { LinkedRun } from '../../deployment/agent-run.ts';
import type { Deployment } from '../../deployment/deployment.ts';
import { currentAddress, type DeploymentRelay } from '../../deployment/relay.ts';
import { RunRecords } from '../../launch/executor/process-records.ts';
import { readProcessTable } from '../../launch/executor/process-table.ts';
import type { LoginShell } from '../../launch/login-shell.ts';
import { type AgentInfo, type Diagnosis, instanceName } from '../../model/agents/agent.ts';
import {
  type AgentFolder,
  agentName,
  findAgentFolders,
  isFolder,
  isLinked,
} from '../../workspace/agents/folders.ts';
import { unknownAgent } from '../../workspace/agents/rows.ts';
import { Instance, type InstanceContext } from './instance.ts';
import { type AgentWatcher, watchAgents } from './watcher.ts';

/** An agent that loads for longer than this no longer keeps the next one waiting. */
const loadingTurnMs = 3000;
const surveyMs = 2000;
const agentsFolderNotice = 'Agents folder';

/** Keeps a row for each agent in the workspace's folder, and owns all their processes. */
export class Supervisor {
  readonly changes = new Listeners();
  readonly linkedRuns = new Listeners<[LinkedRun]>();

  #instances = new Map<string, Instance>();
  /** Rows whose folders have gone, until their processes have too. */
  readonly #leaving = new Set<Instance>();
  readonly #notices = new Map<string, Diagnosis>();
  readonly #closing = new AbortController();
  readonly #context: InstanceContext;
  /** A few agents load at a time, so that starting fifty leaves the window a core. */
  readonly #loading = pLimit(Math.max(4, availableParallelism()));
  readonly #records: RunRecords;
  readonly #watcher: AgentWatcher;
  readonly #surveyTimer = setInterval(() => this.#surveySoon(), surveyMs).unref();
  #surveying?: Promise<unknown>;

  static async start(
    deployment: Deployment,
    relay: DeploymentRelay,
    loginShell: LoginShell,
  ): Promise<Supervisor> {
    const records = new RunRecords(join(deployment.config.workspace.data, 'run'));
    await records.endLeftovers();
    const supervisor = new Supervisor(deployment, relay, records);
    loginShell.problems.add((problem) =>
      supervisor.#setNotice('Login shell', problem && { level: 'warning', ...problem }),
    );
    return supervisor;
  }

  private constructor(deployment: Deployment, relay: DeploymentRelay, records: RunRecords) {
    this.#records = records;
    this.#context = {
      deployment,
      relay,
      awaitTurn: (loaded) => this.#awaitTurn(loaded),
      onLinked: (run) => this.linkedRuns.emit(run),
      onSpawned: () => this.#surveySoon(),
    };
    relay.onChange(() => this.#followRelay());
    this.#watcher = watchAgents(
      deployment.config.workspace.root,
      () => this.reload(),
      (error) =>
        this.#setNotice('File watching', {
          level: 'warning',
          message: `Some changes to agents' files will go unseen. ${errorInfo(error).message}`,
          hint: 'On Linux, raise fs.inotify.max_user_watches.',
        }),
    );
    this.refresh();
  }

  get instances(): Instance[] {
    return [...this.#instances.values()];
  }

  get closing(): AbortSignal {
    return this.#closing.signal;
  }

  get notices(): Diagnosis[] {
    return [...this.#notices.values()];
  }

  list(): AgentInfo[] {
    return this.instances.map((instance) => instance.info());
  }

  find(given: string): Instance | undefined {
    return this.#instances.get(given.normalize()) ?? this.#instances.get(agentName(given));
  }

  get(given: string): Instance {
    if (this.closing.aborted) throw new ConclaveError('closing', 'Conclave is closing.');
    // The folder may be so new that the watcher has not reported it yet.
    if (!this.find(given)) this.refresh();
    const found = this.find(given);
    if (found) return found;
    throw unknownAgent(given, [...this.#instances.keys()]);
  }

  /** The named rows as their folders now stand. One unknown name refuses them all. */
  current(names: string[]): Instance[] {
    this.refresh();
    return [...new Set(names.map((name) => this.get(name)))];
  }

  refresh(): void {
    if (this.closing.aborted) return;
    const before = this.#instances;
    const listed = JSON.stringify(this.list());
    const rows = this.#readFolders().flatMap((folder) =>
      this.#namesOf(folder).map((name) => {
        const instance = before.get(name) ?? this.#add(name, folder);
        instance.folder = folder;
        return [name, instance] as const;
      }),
    );
    this.#instances = new Map(rows);
    const linked = this.instances.filter(({ folder }) => isLinked(folder) && isFolder(folder.root));
    this.#watcher.follow(linked.map(({ folder }) => folder.root));
    for (const [name, instance] of before) {
      if (this.#instances.has(name)) continue;
      this.#leaving.add(instance);
      void instance.stop().then(() => this.#leaving.delete(instance));
    }
    if (JSON.stringify(this.list()) !== listed) this.changes.emit();
  }

  /** Reads the folders, and restarts the agents whose source has been saved. */
  reload(): void {
    this.refresh();
    // Source that cannot be reached, as after a move of the workspace, has not been edited.
    if (this.closing.aborted || this.#notices.has(agentsFolderNotice)) return;
    for (const instance of this.instances) instance.reloadIfSaved();
  }

  /** The pids of each running row. Also brings the record of them up to date. */
  async survey(): Promise<Map<string, number[]>> {
    const rows = [...this.instances, ...this.#leaving];
    const running = rows
      .map((row) => ({ row, own: row.runs.flatMap((run) => run.process?.tree ?? []) }))
      .filter(({ own }) => own.length > 0);
    const table = running.length > 0 ? await readProcessTable() : [];
    for (const tree of running.flatMap(({ own }) => own)) tree.update(table);
    const members = running.map(({ row, own }) => [row.name, own.flatMap((tree) => tree.members)] as const);
    if (!this.closing.aborted) this.#records.write(running.flatMap(({ own }) => own));
    return new Map(members.map(([name, processes]) => [name, processes.map(({ pid }) => pid)]));
  }

  async close(): Promise<void> {
    this.#closing.abort();
    clearInterval(this.#surveyTimer);
    const stops = [...this.instances, ...this.#leaving].map((instance) => instance.stop());
    await Promise.all([...stops, this.#watcher.close(), this.#surveying]);
    for (const { output } of this.instances) output.log.flush();
    await this.#records.close();
  }

  #awaitTurn(loaded: Promise<void>): Promise<void> {
    return new Promise((begin) => {
      void this.#loading(() => {
        begin();
        return within(loadingTurnMs, loaded);
      });
    });
  }

  /** A process learns the relay's address only as it starts. */
  #followRelay(): void {
    const address = currentAddress(this.#context.relay);
    if (!address || this.closing.aborted) return;
    for (const instance of this.instances) {
      const { run } = instance;
      if (!run?.relayAddress || run.relayAddress === address || run.status.type === 'stopping') continue;
      instance.output.note(`The relay has moved to ${address}.`);
      instance.restart('reload');
    }
  }

  #surveySoon(): void {
    this.#surveying ??= sleep(50)
      .then(() => {
        this.#surveying = undefined;
        return this.survey();
      })
      .catch(console.error);
  }

  #readFolders(): AgentFolder[] {
    try {
      const { workspace, limits } = this.#context.deployment.config;
      const folders = findAgentFolders(workspace.agents, limits.get().configBytes);
      this.#setNotice(agentsFolderNotice, undefined);
      return folders;
    } catch (error) {
      this.#setNotice(agentsFolderNotice, { level: 'error', message: describeError(errorInfo(error)) });
      return [...new Set(this.instances.map(({ folder }) => folder))];
    }
  }

  #namesOf({ agent, config, problem }: AgentFolder): string[] {
    // A slip in agent.json must not end the instances that it lists.
    const kept = problem ? this.instances.filter((row) => row.folder.agent === agent) : [];
    const listed = Object.keys(config.instances).map((label) => instanceName(agent, label));
    return [...new Set([agent, ...listed, ...kept.map(({ name }) => name)])];
  }

  #add(name: string, folder: AgentFolder): Instance {
    const instance = new Instance(this.#context, name, folder);
    instance.changes.add(() => this.changes.emit());
    return instance;
  }

  #setNotice(subject: string, notice: Omit<Diagnosis, 'subject'> | undefined): void {
    if (this.#notices.get(subject)?.message === notice?.message) return;
    if (notice) this.#notices.set(subject, { subject, ...notice });
    else this.#notices.delete(subject);
    this.changes.emit();
  }
}
