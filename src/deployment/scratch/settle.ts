import { setTimeout as sleep } from 'node:timers/promises';
import { until } from '../../base/node/feed.ts';
import { abortable } from '../../base/node/waiting.ts';
import { busyRequest, idleRequest } from '../../model/agents/reports.ts';
import type { Patience, Settlement } from '../../model/evaluation/settlement.ts';
import type { AgentRun } from '../agent-run.ts';
import type { Deployment } from '../deployment.ts';
import type { PrivateRelay } from './private-relay.ts';

/** The parts of a deployment that report their work. */
export interface Settling {
  deployment: Deployment;
  relay: PrivateRelay;
  /** Those that have not ended. */
  runs: ReadonlySet<AgentRun>;
}

/** An agent that blocks its thread cannot say what it is busy with. */
const BUSY_REPLY_MS = 1000;

/**
 * Waits until every line is delivered, no handler runs and no model call is open, as the runtimes and the gateway
 * report. Whatever may send unprompted cannot report that it is done, so it is given `patienceMs` on top.
 */
export async function settle(parts: Settling, patience: Patience, signal?: AbortSignal): Promise<Settlement> {
  const { patienceMs, timeoutMs } = patience;
  const timeout = new AbortController();
  const timer = setTimeout(() => timeout.abort(), timeoutMs + patienceMs);
  const either = AbortSignal.any(signal ? [signal, timeout.signal] : [timeout.signal]);
  try {
    const unreported = new Set(await finishKnownWork(parts, either));
    if (unreported.size === 0) return { type: 'settled' };
    // A model call that an unprompted sender makes meanwhile is known work, and the wait begins again after it.
    let callsBefore: number;
    do {
      callsBefore = parts.deployment.modelCalls.begun;
      await waitOut(patienceMs, parts, either);
      for (const each of await finishKnownWork(parts, either)) unreported.add(each);
    } while (parts.deployment.modelCalls.begun !== callsBefore);
    return { type: 'waited', patienceMs, on: [...unreported] };
  } catch (error) {
    signal?.throwIfAborted();
    if (!timeout.signal.aborted) throw error;
    return { type: 'timed_out', timeoutMs, busy: await describeWork(parts) };
  } finally {
    clearTimeout(timer);
  }
}

/** There is nothing left to wait for once every agent has ended. */
async function waitOut(patienceMs: number, { runs }: Settling, signal: AbortSignal): Promise<void> {
  const over = new AbortController();
  const allEnded = Promise.all([...runs].map(({ ended }) => ended));
  const patience = sleep(patienceMs, undefined, { signal: AbortSignal.any([signal, over.signal]) });
  await Promise.race([patience, allEnded]).finally(() => over.abort());
}

/** Asks everyone until a whole round passes in which nothing new began. Gives what may still send unprompted. */
async function finishKnownWork(parts: Settling, signal: AbortSignal): Promise<string[]> {
  const { deployment, relay, runs } = parts;
  const progress = () => `${relay.hub.relayed} ${deployment.modelCalls.begun} ${runs.size}`;
  for (;;) {
    const before = progress();
    const unreported = await Promise.all([...runs].map((run) => finishWorkOf(run, parts, signal)));
    await until(deployment.modelWork.add, () => deployment.modelCalls.open === 0, signal);
    signal.throwIfAborted();
    if (progress() === before) return unreported.flat();
  }
}

async function finishWorkOf(run: AgentRun, { relay }: Settling, signal: AbortSignal): Promise<string[]> {
  const [peer, ...others] = relay.peers().filter(({ name }) => name === run.name);
  if (!run.linked) return run.status.type === 'off_relay' ? [] : [`${run.name}, which is a command`];
  if (others.length > 0) return [`${run.name}, which has several connections`];
  // An agent that has left the relay is ending, and its failure belongs to this wait.
  if (!peer) return (await hasEnded(run, signal)) ? [] : [`${run.name}, which has left the relay`];

  const idle = run.linked.channel.call(idleRequest, { received: peer.received }).catch(() => undefined);
  const reply = await abortable(idle, signal);
  if (!reply) return abortable(run.ended, signal).then(() => []);
  const isGone = () => !relay.peers().some(({ address }) => address === peer.address);
  await until(relay.changes.add, () => relay.heardFrom(peer.address) >= reply.sent || isGone(), signal);
  return reply.unprompted.map((gene) => `the sender ${gene} of ${run.name}`);
}

/** A runner that has stopped lingers for a few seconds at most. One that is reconnecting says so. */
async function hasEnded(run: AgentRun, signal: AbortSignal): Promise<boolean> {
  const ended = run.ended.then(() => true);
  const retrying = until(run.changes.add, () => run.status.type === 'retrying', signal).then(() => false);
  return Promise.race([ended, retrying]);
}

async function describeWork({ deployment, runs }: Settling): Promise<string[]> {
  const ofAgents = [...runs].map(async ({ name, linked }) => {
    if (!linked) return [];
    const reply = await abortable(
      linked.channel.call(busyRequest, null),
      AbortSignal.timeout(BUSY_REPLY_MS),
    ).catch(() => undefined);
    return reply
      ? reply.running.map(({ gene }) => `the gene ${gene} of ${name}`)
      : [`${name}, which does not answer`];
  });
  const calls = deployment.modelCalls.open > 0 ? ['a model call'] : [];
  const busy = [...new Set([...(await Promise.all(ofAgents)).flat(), ...calls])];
  return busy.length > 0 ? busy : ['messages that keep coming'];
}
