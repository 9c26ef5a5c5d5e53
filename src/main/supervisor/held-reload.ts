import { setTimeout as sleep } from 'node:timers/promises';
import { until } from '../../base/node/feed.ts';
import type { AgentRun } from '../../deployment/agent-run.ts';
import type { Deployment } from '../../deployment/deployment.ts';
import { busyRequest } from '../../model/agents/reports.ts';
import { droppedWith } from '../../model/approvals.ts';

/** How long the work that was waiting may go on after its last approval, before the reload ends it. */
const FINISH_MS = 60_000;
const CHECK_MS = 200;

/** Resolves once the run waits for no approval, and the work that did has finished or the run has ended. */
export async function finishApprovedWork(run: AgentRun, deployment: Deployment): Promise<void> {
  const ended = new AbortController();
  void run.ended.then(() => ended.abort());
  const { activity } = deployment.loom;
  const { linked } = run;
  const waits = () => droppedWith(run.details).length > 0;

  while (linked && waits() && !run.outcome) {
    await until(run.changes.add, () => !waits(), ended.signal);
    // A reload at this moment would end the very call that the user has just allowed.
    const answeredAt = Date.now();
    const entities = activity.runsOf(linked.engine).map(({ entityId }) => entityId);
    const isAtWork = async () => {
      if (activity.runsOf(linked.engine).some(({ entityId }) => entities.includes(entityId))) return true;
      const waitedMs = Date.now() - answeredAt;
      const reply = await linked.channel.call(busyRequest, null).catch(() => undefined);
      return reply?.running.some(({ sinceMs }) => sinceMs >= waitedMs) ?? false;
    };
    const patience = sleep(FINISH_MS, false, { ref: false });
    do await sleep(CHECK_MS);
    while (!waits() && (await Promise.race([patience, isAtWork()])));
  }
}
