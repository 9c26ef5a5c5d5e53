import { BoundedMap } from '../../base/bounded-map.ts';
import type { Call } from '../../model/loom/entries.ts';
import type { GatewayLoom } from '../options.ts';
import { Branch } from './branch.ts';
import { findPriorTurn } from './joining.ts';
import type { ModelCall } from './model-call.ts';
import { callerOf, handedOverBy, marksOfCall, type WaitingTurn } from './speakers.ts';

const KEPT_BRANCHES = 64;
/** A program that never ends may leave a turn waiting in each conversation. The oldest then stay unfinished. */
const KEPT_WAITING = 10_000;

/** Finds each call its place among the recorded threads. Callers must await each method before the next. */
export class RecordedThreads {
  /** By the id of their last entry. */
  readonly #branches = new BoundedMap<string, Branch>(KEPT_BRANCHES);
  /** By agent, then by entity. */
  readonly #waiting = new Map<string, Map<string, WaitingTurn>>();

  /**
   * Joins a call to the turn that it follows; as a fork, when another call already has. One that follows none
   * begins a thread, or a sub-agent in the thread that called it.
   */
  async place(loom: GatewayLoom, call: ModelCall, at: number): Promise<Branch> {
    const { agent, request, traceId } = call;
    const waiting = [...(this.#waiting.get(agent)?.values() ?? [])];
    const handedOver = handedOverBy(waiting, call);
    const prior = handedOver
      ? {
          entityId: handedOver.entityId,
          turn: handedOver.turnId,
          lastId: handedOver.turnId,
          open: true,
          newFrom: request.messages.length,
        }
      : await findPriorTurn((key) => loom.store.loom.quoted(key), agent, request, traceId);
    const caller = prior ? undefined : callerOf(waiting, call);

    let branch = new Branch();
    if (prior?.open) {
      branch = await this.#take(loom, prior.lastId);
      this.#waiting.get(agent)?.delete(prior.entityId);
    } else if (prior) {
      const [observed, next] = await loom.store.loom.list({
        entityId: prior.entityId,
        after: prior.turn,
        limit: 2,
      });
      branch = await this.#take(loom, (next?.kind === 'end' ? next : observed)?.id ?? prior.turn);
    } else if (caller) {
      branch = new Branch(await loom.store.loom.path(caller.turnId));
      branch.addChild(agent, request, caller, at);
    }
    branch.lead(agent, request, request.messages.slice(prior?.newFrom), {
      fork: prior?.open === false,
      at,
      traceId,
    });
    return branch;
  }

  /** Call it once a turn is stored, so that the next need not read its path again. */
  keep(branch: Branch, turnId: string, call: ModelCall, calls: Call[]): void {
    this.#branches.set(branch.lastId ?? '', branch);
    if (branch.lastId !== turnId) return;
    const { entityId } = branch;
    const waiting = this.#waiting.get(call.agent) ?? new BoundedMap<string, WaitingTurn>(KEPT_WAITING);
    this.#waiting.set(call.agent, waiting.set(entityId, { entityId, turnId, calls, ...marksOfCall(call) }));
  }

  /** Gives those of an agent's waiting turns that are over, and forgets them. */
  takeWaiting(agent: string, isOver: (turn: WaitingTurn) => boolean): WaitingTurn[] {
    const waiting = this.#waiting.get(agent);
    const over = [...(waiting?.values() ?? [])].filter(isOver);
    for (const { entityId } of over) waiting?.delete(entityId);
    return over;
  }

  /** Ends a run whose program took the last call as its result. */
  async conclude(loom: GatewayLoom, { entityId, turnId }: WaitingTurn): Promise<void> {
    if ((await loom.store.loom.list({ entityId, after: turnId, limit: 1 })).length > 0) return;
    const branch = await this.#take(loom, turnId);
    branch.conclude();
    await loom.journal.append(branch.take());
  }

  async #take(loom: GatewayLoom, lastId: string): Promise<Branch> {
    const kept = this.#branches.get(lastId);
    this.#branches.delete(lastId);
    return kept ?? new Branch(await loom.store.loom.path(lastId));
  }
}
