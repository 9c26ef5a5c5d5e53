import { setTimeout as sleep } from 'node:timers/promises';
import type { Forking } from '../../../api/loom.ts';
import { ConclaveError, describeError, errorInfo } from '../../../base/errors.ts';
import type { EngineLink } from '../../../deployment/loom/engine-link.ts';
import { unknownTurn } from '../../../deployment/loom/journal.ts';
import type { LinkServer } from '../../../link/link-server.ts';
import type { CantripSpec } from '../../../model/engine/cantrip.ts';
import { forkRequest, type ResumeRequest, resumeRequest } from '../../../model/engine/runs.ts';
import { whyNotForkable } from '../../../model/loom/forkable.ts';
import type { AgentRun } from '../../supervisor/seams.ts';
import { type Helper, startCastProcess } from './cast-process.ts';
import { castRequest } from './cast-request.ts';
import type { LoomContext } from './context.ts';

/** How long an agent that has loaded is given to make a cantrip. */
const CANTRIP_WAIT_MS = 5000;

/** Casts, forks and resumes, each in a process that has the thread's gates. */
export function createLauncher(
  context: LoomContext,
  links: LinkServer,
  linkOf: (run: AgentRun) => EngineLink,
) {
  const { store, activity, agents } = context;
  const helpers = new Set<Helper>();

  /** Stops `helper` once the runs that `begin` starts have ended. */
  async function use<T>(helper: Helper, begin: (link: EngineLink) => Promise<T>): Promise<T> {
    helpers.add(helper);
    try {
      return await begin(helper.link);
    } finally {
      const review = () => {
        if (activity.runsOf(helper.link).length > 0) return;
        unsubscribe();
        // Not at once: the last entry has yet to be acknowledged.
        setImmediate(() => void helper.stop().then(() => helpers.delete(helper)));
      };
      const unsubscribe = activity.changed.add(review);
      review();
    }
  }

  async function helperFor(id: string): Promise<Helper> {
    const maker = (await store.loom.path(id)).findLast((entry) => entry.kind === 'identity');
    if (!maker) throw unknownTurn(id);
    const obstacle = whyNotForkable(maker);
    if (obstacle) throw ConclaveError.from(obstacle);
    const { spec, agent, cantrip } = maker;
    return !spec && agent && cantrip ? startAgent(agent, cantrip) : startCastProcess(context, links);
  }

  async function startAgent(agent: string, cantrip: string): Promise<Helper> {
    const run = await agents.startOffRelay(agent).catch((error: unknown) => {
      throw cannotRun(
        `This thread's gates are in ${agent}, which did not start.`,
        describeError(errorInfo(error)),
      );
    });
    const link = linkOf(run);
    const made = new Promise<void>((resolve) =>
      link.onCantrip(() => link.cantrips.has(cantrip) && resolve()),
    );
    if (!link.cantrips.has(cantrip))
      await Promise.race([made, run.ended, sleep(CANTRIP_WAIT_MS, null, { ref: false })]);
    if (link.cantrips.has(cantrip)) return { link, stop: () => run.stop() };
    await run.stop();
    const others = [...link.cantrips].map((name) => `"${name}"`).join(', ');
    throw cannotRun(
      `${agent} no longer makes a cantrip named "${cantrip}" when it loads${others && `; it has ${others}`}.`,
      'Give the cantrip that name again, outside any handler.',
    );
  }

  return {
    async cast(spec: CantripSpec, intent: string): Promise<string> {
      const helper = await startCastProcess(context, links);
      return use(helper, ({ channel }) => channel.call(castRequest, { spec, intent }));
    },

    async resume(request: ResumeRequest): Promise<string> {
      const { entityId } = request;
      if (activity.snapshot().runs.some((run) => run.entityId === entityId))
        throw cannotRun('This entity is still running.', 'Wait for it, or cancel it first.');
      const [identity] = await store.loom.list({ entityId, limit: 1 });
      const helper = await helperFor(identity?.id ?? entityId);
      return use(helper, ({ channel }) => channel.call(resumeRequest, request));
    },

    async fork({ times, provider, ...request }: Forking): Promise<string[]> {
      return use(await helperFor(request.from), async (link) => {
        link.provider = provider;
        const entityIds: string[] = [];
        while (entityIds.length < times) entityIds.push(await link.channel.call(forkRequest, request));
        return entityIds;
      });
    },

    async close(): Promise<void> {
      await Promise.all([...helpers].map((helper) => helper.stop()));
    },
  };
}

export type Launcher = ReturnType<typeof createLauncher>;

function cannotRun(message: string, hint: string): ConclaveError {
  return new ConclaveError('cannot_run', message, { hint });
}
