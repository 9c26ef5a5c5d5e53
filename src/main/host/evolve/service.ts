import { implement } from '@orpc/server';
import { evolveContract } from '../../../api/evolve.ts';
import type { Evolutions, EvolutionsContext } from './evolutions.ts';

export function startEvolve(context: EvolutionsContext) {
  // The parsers and the runner load with the first call that needs them.
  let loading: Promise<Evolutions> | undefined;
  const all = () => {
    loading ??= import('./evolutions.ts').then(({ Evolutions }) => new Evolutions(context));
    return loading;
  };

  const evolve = implement(evolveContract);
  const router = evolve.router({
    estimate: evolve.estimate.handler(async ({ input }) => (await all()).estimate(input.plan, input.request)),
    start: evolve.start.handler(async ({ input }) =>
      (await all()).start(input.plan, input.request, input.trust),
    ),
    pause: evolve.pause.handler(async ({ input }) => (await all()).pause(input.id, input.now)),
    resume: evolve.resume.handler(async ({ input }) => (await all()).resume(input.id)),
    remove: evolve.remove.handler(async ({ input }) => (await all()).remove(input.id)),
    list: evolve.list.handler(async () => (await all()).list()),
    watch: evolve.watch.handler(async ({ input, signal }) => (await all()).watch(input.id, signal)),
    draftOf: evolve.draftOf.handler(async ({ input }) => (await all()).draftOf(input.id, input.member)),
  });
  return { router, close: async () => (await loading)?.close() };
}
