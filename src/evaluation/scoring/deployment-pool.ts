import type { Listeners } from '../../base/node/feed.ts';
import type { CaseDeployment, Delivered, Task } from './case-deployment.ts';

type Collected = Awaited<ReturnType<Delivered['collect']>>;

/**
 * Whether cases that run at once can share a deployment. They can while they are asks whose model calls each name
 * their ask, and otherwise each needs its own, or its turns and cost could not be told from another's.
 */
type Sharing = 'unknown' | 'shared' | 'separate';

/** One deployment of the pool, which may still be starting. */
interface Slot {
  started: Promise<CaseDeployment>;
  deployment?: CaseDeployment;
  /** How many cases it has in hand. */
  users: number;
  isSingleUse: boolean;
}

/** Starts a variant's deployments as cases need them, and ends those that may get no more. */
export class DeploymentPool {
  readonly #start: (signal: AbortSignal) => Promise<CaseDeployment>;
  readonly #isFresh: boolean;
  readonly #changes: Listeners;
  readonly #slots = new Set<Slot>();
  readonly #closing = new Set<Promise<unknown>>();
  #sharing: Sharing = 'unknown';

  /** With `isFresh`, no deployment gets a second case. `changes` is told when `mayOverlap` changes. */
  constructor(start: (signal: AbortSignal) => Promise<CaseDeployment>, isFresh: boolean, changes: Listeners) {
    this.#start = start;
    this.#isFresh = isFresh;
    this.#changes = changes;
  }

  /** False until the first case has shown how the agents run. */
  get mayOverlap(): boolean {
    return this.#sharing !== 'unknown';
  }

  learn(sharing: Exclude<Sharing, 'unknown'>): void {
    if (this.#sharing === 'separate' || this.#sharing === sharing) return;
    this.#sharing = sharing;
    this.#changes.emit();
  }

  /**
   * Calls `onAnswered` once another case may begin. Gives undefined, and does not call it, when the attempt met a
   * fault that may have been another case's and `mayRepeat` allows a second.
   */
  async attempt(
    task: Task,
    signal: AbortSignal,
    onAnswered: () => void,
    mayRepeat: () => boolean,
  ): Promise<Collected | undefined> {
    const isShared = () => this.#sharing === 'shared' && !this.#isFresh;
    const isFree = ({ users, isSingleUse, deployment }: Slot) =>
      !isSingleUse && !deployment?.isUnusable && (users === 0 || isShared());
    let isAnswered = false;
    const collected = await this.#use(
      [...this.#slots].find(isFree) ?? this.#add(this.#isFresh, signal),
      async (deployment) => {
        if (this.#isFresh || deployment.delivery !== 'ask') this.learn('separate');
        const { mayBeOthersFault, collect } = await deployment.deliver(task, signal);
        isAnswered = isShared() && !mayBeOthersFault;
        if (isAnswered) onAnswered();
        const own = await collect();
        return mayBeOthersFault && mayRepeat() ? undefined : own;
      },
    );
    this.learn('shared');
    if (collected && !isAnswered) onAnswered();
    return collected;
  }

  attemptAlone(task: Task, signal: AbortSignal): Promise<Collected> {
    return this.#use(this.#add(true, signal), async (deployment) =>
      (await deployment.deliver(task, signal)).collect(),
    );
  }

  /** Call it while no case is in hand. A later case starts a deployment anew. */
  async close(): Promise<void> {
    for (const slot of this.#slots) this.#remove(slot);
    await Promise.all(this.#closing);
  }

  #add(isSingleUse: boolean, signal: AbortSignal): Slot {
    const slot = { started: this.#start(signal), users: 0, isSingleUse };
    this.#slots.add(slot);
    return slot;
  }

  async #use<T>(slot: Slot, work: (deployment: CaseDeployment) => Promise<T>): Promise<T> {
    slot.users++;
    try {
      slot.deployment = await slot.started;
      return await work(slot.deployment);
    } finally {
      const { isSingleUse, deployment } = slot;
      if (--slot.users === 0 && (isSingleUse || !deployment || deployment.isUnusable))
        await this.#remove(slot);
    }
  }

  #remove(slot: Slot): Promise<unknown> {
    this.#slots.delete(slot);
    // A failure to clean up must not cost a case its result.
    const closing: Promise<unknown> = Promise.allSettled([slot.deployment?.close()]).then(() =>
      this.#closing.delete(closing),
    );
    this.#closing.add(closing);
    return closing;
  }
}
