import { realpathSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { Listeners, until } from '../base/node/feed.ts';
import { codeDigest, isEnvFile, sourceFiles } from '../base/node/source-files.ts';
import { within } from '../base/node/waiting.ts';
import { type Gateway, type GatewayOptions, startGateway } from '../gateway/gateway.ts';
import type { RecordingRange } from '../gateway/replay/make-recording.ts';
import type { Replayer } from '../gateway/replay/replayer.ts';
import type { Variables } from '../launch/environment.ts';
import { install } from '../launch/install/install.ts';
import type { InstallOptions } from '../launch/install/installer.ts';
import { type Command, type LaunchInputs, launchSettings, planLaunch } from '../launch/plan.ts';
import { readProject } from '../launch/project.ts';
import type { Channel } from '../link/channel.ts';
import { type Invitation, type LinkServer, startLinkServer } from '../link/link-server.ts';
import { agentOfInstance, isPlainProgram } from '../model/agents/agent.ts';
import { agentEnv, cancelledTraceReport, packagesRequest, pythonRequest } from '../model/agents/reports.ts';
import type { ApprovalQuestion } from '../model/approvals.ts';
import {
  type ModelChoice,
  type ProcessEnv,
  type Provider,
  providerFromEnvironment,
} from '../model/llm/providers.ts';
import type { IdentityEntry } from '../model/loom/entries.ts';
import { type ModelReplayOptions, type Recording, replayRequest } from '../model/loom/recording.ts';
import type { RemoteStore } from '../store/remote.ts';
import { type AgentFolder, agentName, findAgent, isFolder } from '../workspace/agents/folders.ts';
import type { WorkspaceConfig } from '../workspace/config.ts';
import { spanAddressFile } from '../workspace/span-address.ts';
import type { Allowance } from './budget/allowance.ts';
import { Meter, type Spender } from './budget/meter.ts';
import { LaunchRecorder } from './launch-record.ts';
import { type EngineLink, serveEngine } from './loom/engine-link.ts';
import { DeploymentLoom } from './loom/loom.ts';
import { serveStrandVariables } from './strand-variables.ts';

export interface DeploymentOptions {
  config: WorkspaceConfig;
  /** Opens the store that keeps its turns. The deployment closes it. */
  openStore(): Promise<RemoteStore>;
  /** The environment that its agents inherit. */
  inherited(): Variables | Promise<Variables>;
  /** Set where the user has a shell at hand, whose variables then win over `.env`, secrets and the model. */
  shellWins?: boolean;
  /** Answers a gate's request for consent. By default the request waits in the loom's activity. */
  approve?(question: ApprovalQuestion, agent: string): boolean | Promise<boolean>;
  /** Answers every model call, the engine's too, from a recording. `replayer.report()` then says what differed. */
  replay?: ModelReplayOptions;
  /** Records even the agents whose recording is switched off, so that `recording()` holds every call. */
  recordsAll?: boolean;
  /** Answers the calls that come through the gateway, which then neither records nor counts them. */
  answer?: GatewayOptions['answer'];
  /** A cap on the job that it is part of, besides the workspace's daily ones. */
  allowance?: Allowance;
  /** Set where the loom is thrown away, so that nothing is kept for a rerun of its turns. */
  isScratch?: boolean;
}

/** One start of an agent. */
export interface Launch extends Pick<LaunchInputs, 'name' | 'relay' | 'args' | 'env'> {
  folder: AgentFolder;
  /** In place of those granted to the folder, for a copy of an agent. */
  secrets?: Variables;
  /** Loads the agent and keeps it off the relay, to fork or resume its threads. */
  offRelay?: boolean;
  /** Variables that it is not to inherit. */
  withheld?: string[];
}

export interface LaunchObserver extends Omit<InstallOptions, 'workspace' | 'env'> {
  /** Runs before the first of the agent's reports is read. A command has no link. */
  onLink?(channel: Channel, engine: EngineLink): void;
}

/**
 * What a set of agents share: a link, a loom and the model gateway, with the user's settings. The workspace's
 * host has one, and so has each test, trial, replay and `conclave run`. `AgentRun` joins an agent to its relay.
 */
export class Deployment {
  readonly config: WorkspaceConfig;
  readonly loom: DeploymentLoom;
  readonly gateway: Gateway;
  readonly meter: Meter;
  readonly replayer: Replayer | undefined;
  /** Emits when a model call or an engine's run begins or ends. */
  readonly modelWork = new Listeners();

  readonly #options: DeploymentOptions;
  readonly #links: LinkServer;

  static async start(options: DeploymentOptions): Promise<Deployment> {
    const loom = new DeploymentLoom(options.config.secrets, options.openStore);
    const { config, replay, recordsAll, answer } = options;
    const replayer =
      replay && new (await import('../gateway/replay/replayer.ts')).Replayer(replay, config.secrets);
    const providers = recordsAll ? { ...config.providers, records: () => true } : config.providers;
    const meter = new Meter(config, options.allowance);
    const outsideToken = () => spanAddressFile(config.workspace).read()?.token;
    const [gateway, links] = await Promise.all([
      startGateway({
        outsideToken,
        providers,
        secrets: config.secrets,
        replayer,
        meter,
        answer,
        loom: () => loom.open(),
      }),
      startLinkServer(),
    ]);
    return new Deployment(options, loom, gateway, links, meter, replayer);
  }

  private constructor(
    options: DeploymentOptions,
    loom: DeploymentLoom,
    gateway: Gateway,
    links: LinkServer,
    meter: Meter,
    replayer?: Replayer,
  ) {
    this.config = options.config;
    this.loom = loom;
    this.gateway = gateway;
    this.meter = meter;
    this.replayer = replayer;
    this.#options = options;
    this.#links = links;
    gateway.changes.add(() => this.modelWork.emit());
    loom.activity.changed.add(() => this.modelWork.emit());
  }

  /** The gateway's calls and the engine's runs, which call their models directly. `begun` only grows. */
  get modelCalls(): { open: number; begun: number } {
    const [{ calls }, { activity }] = [this.gateway, this.loom];
    return { open: calls.open + activity.snapshot().runs.length, begun: calls.begun + activity.begun };
  }

  /**
   * An agent can answer before its last turn is stored, so whoever totals its turns waits here first. The result
   * is false when a call or a run whose trace `isWanted` accepts is still open after `ms`.
   */
  async turnsStored(isWanted: (trace: string | undefined) => boolean, ms: number): Promise<boolean> {
    const { activity } = this.loom;
    // The gateway shows its own calls as runs with no trace, and says itself when those are stored.
    const hasNoRun = () => !activity.snapshot().runs.some(({ traceId }) => traceId && isWanted(traceId));
    const over = new AbortController();
    const stored = [this.gateway.stored(isWanted), until(activity.changed.add, hasNoRun, over.signal)];
    return await within(ms, Promise.all(stored)).finally(() => over.abort());
  }

  /** Holds the link's socket and the commands' config files. `close` removes it. */
  get linkFolder(): string {
    return this.#links.folder;
  }

  async inherited(): Promise<Variables> {
    return this.#options.inherited();
  }

  /**
   * Installs what an agent needs, and gives the command that starts it with its secrets, its model and its
   * link. Call `revoke` once that process has ended, or will not be started.
   */
  async prepare(
    launch: Launch,
    observer: LaunchObserver,
  ): Promise<{ command: Command; record: LaunchRecorder; revoke(): void }> {
    const { workspace } = this.config;
    const { name, folder, offRelay } = launch;
    const { project, inputs, plan } = await this.#plan(launch);
    const installed = await install(plan, { ...observer, workspace });
    if (folder.config.instrument && !offRelay && this.#takesSpans(folder.agent, observer)) {
      const { instrument } = await import('../launch/instrument/instrument.ts');
      const options = { ...observer, workspace, env: plan.installEnv };
      installed.env = { ...installed.env, ...(await instrument(installed, folder.root, options)) };
    }
    const { env, cwd } = installed;
    const source = sourceFiles(folder.root);
    // An agent that is set to run in another folder may have its code and `.env` files in either.
    const files = cwd === resolve(folder.root) ? source : [...source, ...sourceFiles(cwd)];
    // A strand with a `.env` is admitted by itself, so that file is none of the agent's.
    const strandFolders = project.sources.slice(1).map(({ path }) => path);
    const own = files.filter((file) => !isEnvFile(file) || !strandFolders.includes(dirname(file.path)));
    const record = new LaunchRecorder(this.config, {
      folder: folder.path,
      args: launch.args ?? launchSettings(folder, name).args,
      isForeground: env[agentEnv.foreground] === '1',
    });
    const saveLaunch = this.#options.isScratch ? undefined : () => record.save();
    const caller = { name, agent: folder.agent, env, folder: cwd, files: own, saveLaunch };
    const model = this.gateway.admit(caller);

    if (isPlainProgram(folder.kind)) {
      const { locate } = await import('../launch/executor/locate.ts');
      return {
        command: locate({ ...installed, env: { ...env, ...model } }, folder.path),
        record,
        revoke() {},
      };
    }
    const invitation = this.invite((channel) => {
      channel.handle(pythonRequest, async (request) => {
        const { prepareEnvironment } = await import('../launch/install/python.ts');
        return prepareEnvironment(request.folder, {
          ...observer,
          extra: [
            ...(request.folder === folder.root ? (folder.config.packages ?? []) : []),
            ...request.extra,
          ],
          workspace,
          env: plan.installEnv,
        });
      });
      channel.handle(cancelledTraceReport, (trace) => this.gateway.cancel(trace));
      channel.handle(packagesRequest, async (path) => {
        const { installPackages } = await import('../launch/install/npm.ts');
        await installPackages(path, { ...observer, workspace, env: plan.installEnv });
      });
      const admit = (strand: string, env: Variables) => {
        const path = strandFolders.find((each) => basename(each) === strand);
        return this.gateway.admit({ ...caller, strand, env, files: path ? sourceFiles(path) : own });
      };
      const strands = serveStrandVariables(channel, { project, inputs, model, admit });
      const engine = this.serveEngine(channel, caller, env, { strands, code: codeDigest(source) });
      observer.onLink?.(channel, engine);
    });
    const mode: Variables = {
      ...(offRelay && { [agentEnv.offRelay]: '1' }),
      ...(this.replayer && { [agentEnv.replay]: '1' }),
    };
    const command = { ...installed, env: { ...env, ...model, ...invitation.env, ...mode } };
    return { command, record, revoke: invitation.revoke };
  }

  /** The environment that an instance of one of the workspace's agents would get from the app, before the gateway's part. */
  async environmentOf(name: string, folder = this.#folderOf(name)): Promise<Variables> {
    return (await this.#plan({ name, folder }, false)).plan.command.env;
  }

  /** Whether the agent that began this entity has other code now; false where that is not known. */
  codeChangedSince({ agent, code }: IdentityEntry): boolean {
    if (agent === undefined || code === undefined) return false;
    try {
      return code !== codeDigest(sourceFiles(this.#folderOf(agent).root));
    } catch {
      // The agent is gone, which the fork itself will say.
      return false;
    }
  }

  /** Admits one process to the link. */
  invite(onLink: (channel: Channel) => void): Invitation {
    return this.#links.invite(onLink);
  }

  /** Keeps the loom for the engine at the other end of `channel`. The names are empty for a cast. */
  serveEngine(
    channel: Channel,
    spender: Spender,
    env: ProcessEnv,
    { strands, code }: { strands?: ReadonlyMap<string, ProcessEnv>; code?: string } = {},
  ): EngineLink {
    const agent = spender.name;
    this.meter.serve(channel, spender);
    const { replayer } = this;
    if (replayer) channel.handle(replayRequest, (query) => replayer.answerQuery(agent, query));
    return serveEngine(channel, {
      agent,
      code,
      loom: this.loom,
      provider: ({ strand = '', ...choice }) => {
        const today = () => this.#providerFor(choice, strands?.get(strand) ?? env);
        return replayer ? replayer.providerFor(agent, choice, today) : today();
      },
      approve: this.#options.approve,
    });
  }

  /** The model calls that its loom holds, for a later deployment's `replay`. A call still in flight is left out. */
  async recording(range?: RecordingRange): Promise<Recording> {
    const [{ store }, { makeRecording }] = await Promise.all([
      this.loom.open(),
      import('../gateway/replay/make-recording.ts'),
    ]);
    return makeRecording({ store, secrets: this.config.secrets }, range);
  }

  /** Call it once the agents have ended. */
  async close(): Promise<void> {
    await Promise.all([this.gateway.close(), this.#links.close()]);
    await Promise.all([this.loom.close(), this.meter.close()]);
  }

  /** The secrets of the agent in this folder. One outside the workspace gets none, whatever it is called. */
  grantedTo(folder: string): Variables {
    const listed = join(this.config.workspace.agents, basename(folder));
    const isOwn = isFolder(listed) && realpathSync(listed) === realpathSync(folder);
    return isOwn ? this.config.grants.envOf(agentName(basename(folder))) : {};
  }

  /** Whether an agent's spans would be kept. A rerun writes its own turns. */
  #takesSpans(agent: string, { onOutput }: LaunchObserver): boolean {
    const { answer, recordsAll, replay } = this.#options;
    const isRecorded = Boolean(recordsAll || replay) || this.config.providers.records(agent);
    if (!isRecorded)
      onOutput('Its spans are on, but its recording is off, so it runs without an instrumentor.\n');
    return isRecorded && !answer;
  }

  #folderOf(instance: string): AgentFolder {
    return findAgent(this.config.workspace, agentOfInstance(instance));
  }

  async #plan(launch: Launch, shellWins = this.#options.shellWins) {
    const { workspace, limits, secrets } = this.config;
    const inherited = Object.entries(await this.inherited()).filter(
      ([key]) => !launch.withheld?.includes(key),
    );
    const project = await readProject(launch.folder, workspace, limits.get());
    const inputs = {
      ...launch,
      workspace,
      tempFolder: this.linkFolder,
      limits: limits.get(),
      inherited: Object.fromEntries(inherited),
      shellWins,
      secrets: launch.secrets ?? this.grantedTo(launch.folder.path),
      secretNames: secrets.names(),
    };
    return { project, inputs, plan: planLaunch(project, inputs) };
  }

  #providerFor(choice: ModelChoice, env: ProcessEnv): Provider | null {
    const named = this.#options.shellWins && !choice.provider && (env.OPENAI_MODEL || env.OPENAI_BASE_URL);
    return (named && providerFromEnvironment(env, choice)) || this.config.providers.resolve(choice, env);
  }
}
