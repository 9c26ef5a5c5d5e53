import { implement } from '@orpc/server';
import { dnaContract } from '../../../api/dna.ts';
import { watch } from '../../../base/node/feed.ts';
import { pricedModel, providerModels } from '../../../deployment/budget/model-prices.ts';
import type { Agents } from '../agents/agents-service.ts';
import type { Core } from '../core.ts';
import type { TrialJobs } from '../jobs.ts';
import { Drafts } from './drafts.ts';
import type { Workbench } from './workbench.ts';

export async function startDna(context: Core & { agents: Agents; jobs: TrialJobs }) {
  const drafts = new Drafts(context);
  // The parsers load with the first call that needs them.
  let loading: Promise<Workbench> | undefined;
  const bench = () => {
    loading ??= import('./workbench.ts').then(({ Workbench }) => new Workbench(context, drafts));
    return loading;
  };

  const dna = implement(dnaContract);
  const router = dna.router({
    openAgent: dna.openAgent.handler(async ({ input }) => (await bench()).openAgent(input.agent)),
    openFile: dna.openFile.handler(async ({ input }) =>
      (await bench()).openFile(input.name, Buffer.from(input.base64, 'base64')),
    ),
    preview: dna.preview.handler(async ({ input }) => (await bench()).preview(input.plan)),
    previewFile: dna.previewFile.handler(async ({ input }) =>
      (await bench()).previewFile(input.plan, input.path),
    ),
    stateOccurrences: dna.stateOccurrences.handler(async ({ input }) =>
      (await bench()).stateOccurrences(input.plan, input.strands, input.state),
    ),
    models: dna.models.handler(() => providerModels(context.providers.list())),
    priceOf: dna.priceOf.handler(({ input }) => pricedModel(context.providers.list(), input)),
    drafts: dna.drafts.handler(() => drafts.list()),
    watchDrafts: dna.watchDrafts.handler(({ signal }) =>
      watch(drafts.onChange, () => drafts.list(), { signal }),
    ),
    saveDraft: dna.saveDraft.handler(({ input }) => drafts.save(input.id, input.plan, input.from)),
    deleteDraft: dna.deleteDraft.handler(({ input }) => drafts.delete(input.id)),
    trial: dna.trial.handler(async ({ input, signal }) => {
      const sides = (await bench()).trialSides(input);
      const { runTrial } = await import('../../../evaluation/trial/trial.ts');
      const { messages, patience, asMessages } = input;
      return context.jobs.run(
        (options) => runTrial({ ...options, ...sides, messages, patience, asMessages }),
        signal,
      );
    }),
    saveFolder: dna.saveFolder.handler(async ({ input }) => (await bench()).saveFolder(input.plan)),
    editInPlace: dna.editInPlace.handler(async ({ input }) => {
      const { write: _, ...edit } = (await bench()).inPlace(input.plan);
      return edit;
    }),
    saveInPlace: dna.saveInPlace.handler(async ({ input }) =>
      (await bench()).inPlace(input.plan).write(input.digest),
    ),
    promptOfTurn: dna.promptOfTurn.handler(async ({ input }) => (await bench()).promptOfTurn(input.id)),
    editOfFork: dna.editOfFork.handler(async ({ input }) => (await bench()).editOfFork(input.id)),
    exportDna: dna.exportDna.handler(async ({ input }) => (await bench()).exportDna(input.plan)),
    staleMerges: dna.staleMerges.handler(async () => (await bench()).parentChanges.staleMerges()),
    dismissStale: dna.dismissStale.handler(async ({ input }) => (await bench()).parentChanges.dismiss(input)),
    remerge: dna.remerge.handler(async ({ input }) =>
      (await bench()).parentChanges.remerge(input.agent, input.choices),
    ),
  });
  return { router, bench };
}
