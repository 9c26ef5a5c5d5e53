import { type ScratchWorkspace, scratchWorkspace } from '../../e2e/support/workspace.ts';
import type { Figure } from './figures.ts';

/** Programs from outside npm, each given by path or command. */
export interface Peers {
  summoner?: string;
  summonerRust?: string;
  nats?: string;
  firstRelease?: string;
  litellm?: string;
  gepa?: string;
  promptfoo?: string;
}

/** What each benchmark is given. */
export interface Bench {
  peers: Peers;
  rounds: number;
  /** Undoes something when the part ends, however it ends. The last deferred goes first. */
  defer(cleanUp: () => unknown): void;
}

/** Yields its figures, and throws if anything of ours is lost, repeated, reordered or wrong. */
export type Benchmark = (bench: Bench) => AsyncIterable<Figure>;

/** Runs `work` with a `defer` of its own. */
export async function scoped<T>(outer: Omit<Bench, 'defer'>, work: (bench: Bench) => Promise<T>): Promise<T> {
  const cleanUps: (() => unknown)[] = [];
  try {
    return await work({ ...outer, defer: (cleanUp) => cleanUps.push(cleanUp) });
  } finally {
    for (const cleanUp of cleanUps.reverse()) await Promise.resolve().then(cleanUp).catch(console.error);
  }
}

export function newWorkspace({ defer }: Bench): ScratchWorkspace {
  const workspace = scratchWorkspace();
  defer(workspace.remove);
  return workspace;
}
