import { ConclaveError, describeError, errorInfo } from '../../base/errors.ts';
import { until } from '../../base/node/feed.ts';
import {
  type CastRequest,
  castRequest,
  forkRequest,
  type ResumeRequest,
  resumeRequest,
} from '../../model/engine/runs.ts';
import { whyNotForkable } from '../../model/loom/forkable.ts';
import type { Forking } from '../../model/loom/forks.ts';
import type { LinkedRun } from '../agent-run.ts';
import type { Deployment } from '../deployment.ts';
import type { EngineLink } from '../loom/engine-link.ts';
import { unknownTurn } from '../loom/journal.ts';
import type { EngineProcess } from './cast-process.ts';
import { recordedSetting } from './recorded/engine-setting.ts';
import { cannotFork, isRecorded } from './recorded/point.ts';

/** Where threads can run. */
export interface EngineSources {
  /** For cantrips that are plain data. */
  startCastProcess(): Promise<EngineProcess>;
  /** Starts an agent off the relay, and resolves once it has loaded. */
  startAgent(name: string): Promise<LinkedRun>;
}

/** How long an agent that has loaded is given to make a cantrip. */
const CANTRIP_WAIT_MS = 5000;

/** Casts, forks and resumes, each in a process that has the thread's gates. */
export class ThreadLauncher {
  readonly #deployment: Deployment;
  readonly #sources: EngineSources;
  readonly #engines = new Set<EngineProcess>();
  readonly #recordedForks = new Set<Promise<unknown>>();

  constructor(deployment: Deployment, sources: EngineSources) {
    this.#deployment = deployment;
    this.#sources = sources;
  }

  /** Like `resume` and `fork`, this resolves with the entity's id once its run has begun. */
  async cast(request: CastRequest): Promise<string> {
    const engine = await this.#sources.startCastProcess();
    return this.#use(engine, ({ channel }) => channel.call(castRequest, request));
  }

  async resume(request: ResumeRequest): Promise<string> {
    const { entityId } = request;
    const { store, activity } = await this.#deployment.loom.open();
    if (activity.snapshot().runs.some((run) => run.entityId === entityId))
      throw cannotFork('This entity is still running.', 'Wait for it, or cancel it first.');
    const [identity] = await store.loom.list({ entityId, limit: 1 });
    const last =
      identity?.kind === 'identity' && identity.spec
        ? (await store.loom.list({ entityId })).at(-1)
        : undefined;
    const { provider } = last ? await recordedSetting(this.#deployment, last.id, undefined, false) : {};
    const engine = await this.#engineFor(identity?.id ?? entityId);
    return this.#use(engine, (link) => {
      link.provider = provider;
      return link.channel.call(resumeRequest, request);
    });
  }

  async fork(forking: Forking): Promise<string[]> {
    if (!(await isRecorded(await this.#deployment.loom.open(), forking.from)))
      return this.forkInEngine(forking);
    const { forkRecorded } = await import('./recorded/fork.ts');
    const started = await forkRecorded(this.#deployment, forking);
    for (const { result } of started) {
      this.#recordedForks.add(result);
      void result.then(() => this.#recordedForks.delete(result));
    }
    return started.map(({ entityId }) => entityId);
  }

  /** `follow` may listen to the engine that runs the forks. */
  async forkInEngine(
    { times, provider, message, rerun, patience: _, input: __, ...request }: Forking,
    follow?: (link: EngineLink) => Promise<unknown>,
  ): Promise<string[]> {
    if (rerun || message !== undefined) {
      throw cannotFork(
        `Only a turn that was recorded from a program can be ${rerun ? 'rerun' : 'given another message'}.`,
        rerun
          ? "A fork of this thread runs its agent's gates as it is."
          : 'Fork from the intent, with another one.',
      );
    }
    const recorded = await recordedSetting(
      this.#deployment,
      request.from,
      request.model,
      provider !== undefined,
    );
    request.system ??= recorded.system;
    return this.#use(await this.#engineFor(request.from), async (link) => {
      link.provider = provider ?? recorded.provider;
      const following = follow?.(link);
      // A fork that is refused closes the link, and the refusal is the error to report.
      following?.catch(() => {});
      const entityIds: string[] = [];
      while (entityIds.length < times) entityIds.push(await link.channel.call(forkRequest, request));
      await following;
      return entityIds;
    });
  }

  /** Call it once the runs have been cancelled. */
  async close(): Promise<void> {
    await Promise.all([...[...this.#engines].map((engine) => engine.stop()), ...this.#recordedForks]);
  }

  /** Stops `engine` once the runs that `begin` starts have ended. */
  async #use<T>(engine: EngineProcess, begin: (link: EngineLink) => Promise<T>): Promise<T> {
    const { activity } = this.#deployment.loom;
    this.#engines.add(engine);
    try {
      return await begin(engine.link);
    } finally {
      // It is stopped a turn later, since its last entry has yet to be acknowledged.
      void until(activity.changed.add, () => activity.runsOf(engine.link).length === 0).then(() =>
        setImmediate(() => void engine.stop().then(() => this.#engines.delete(engine))),
      );
    }
  }

  async #engineFor(id: string): Promise<EngineProcess> {
    const { store } = await this.#deployment.loom.open();
    const identity = (await store.loom.path(id)).findLast((entry) => entry.kind === 'identity');
    if (!identity) throw unknownTurn(id);
    const obstacle = whyNotForkable(identity);
    if (obstacle) throw ConclaveError.from(obstacle);
    const { spec, agent, cantrip } = identity;
    return !spec && agent && cantrip ? this.#startAgent(agent, cantrip) : this.#sources.startCastProcess();
  }

  async #startAgent(agent: string, cantrip: string): Promise<EngineProcess> {
    const run = await this.#sources.startAgent(agent).catch((error: unknown) => {
      throw cannotFork(
        `This thread's gates are in ${agent}, which did not start.`,
        describeError(errorInfo(error)),
      );
    });
    const link = run.engine;
    const isMade = () => link.cantrips.has(cantrip);
    await Promise.race([until(link.onCantrip, isMade, AbortSignal.timeout(CANTRIP_WAIT_MS)), run.ended]);
    if (isMade()) return { link, stop: () => run.stop() };
    await run.stop();
    const others = [...link.cantrips].map((name) => `"${name}"`).join(', ');
    throw cannotFork(
      `${agent} no longer makes a cantrip named "${cantrip}" when it loads${others && `; it has ${others}`}.`,
      'Give the cantrip that name again, outside any handler.',
    );
  }
}
