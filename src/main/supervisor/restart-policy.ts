import type { RestartPolicy } from '../../model/agents/config.ts';

const maxDelayMs = 30_000;
/** A run that lasts this long was no part of a crash loop. */
const healthyMs = 60_000;

export type RestartDecision =
  { type: 'stay' } | { type: 'give_up' } | { type: 'restart'; attempt: number; delayMs: number };

/** Decides whether to restart a run that ended by itself. `attempt` counts the restarts in a row that led to it. */
export function decideRestart(
  policy: RestartPolicy,
  run: { failed: boolean; lastedMs: number; attempt: number },
): RestartDecision {
  if (policy.when === 'never' || (policy.when === 'on_failure' && !run.failed)) return { type: 'stay' };
  const attempt = run.lastedMs >= healthyMs ? 1 : run.attempt + 1;
  if (attempt > policy.max_retries) return { type: 'give_up' };
  const delayMs = Math.min(
    policy.delay_ms * 2 ** Math.min(attempt - 1, 20),
    Math.max(maxDelayMs, policy.delay_ms),
  );
  return { type: 'restart', attempt, delayMs };
}
