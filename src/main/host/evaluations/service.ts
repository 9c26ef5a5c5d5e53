import { existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { implement } from '@orpc/server';
import { evaluationsContract } from '../../../api/evaluations.ts';
import { runsDatabase } from '../../../workspace/workspace.ts';
import type { EvaluationsContext } from './context.ts';
import type { EvaluationFiles } from './files.ts';
import { proposeCase } from './proposals.ts';
import type { Runs } from './runs.ts';

/** How often a workspace with no runs yet is looked at, for one that the command line has begun. */
const FIRST_RUN_POLL_MS = 500;

export function startEvaluations(context: EvaluationsContext) {
  // The readers of files and the runner load with the first call that needs them.
  let loadingFiles: Promise<EvaluationFiles> | undefined;
  let loadingRuns: Promise<Runs> | undefined;
  const files = () => {
    loadingFiles ??= import('./files.ts').then(
      ({ EvaluationFiles }) => new EvaluationFiles(context.workspace),
    );
    return loadingFiles;
  };
  const runs = () => {
    loadingRuns ??= import('./runs.ts').then(async ({ Runs }) => new Runs(context, await files()));
    return loadingRuns;
  };

  const closing = new AbortController();
  async function* watchRunning(leaving: AbortSignal | undefined) {
    const signal = AbortSignal.any([closing.signal, leaving ?? []].flat());
    yield [];
    while (!signal.aborted && !existsSync(runsDatabase(context.workspace)))
      await sleep(FIRST_RUN_POLL_MS, null, { ref: false });
    if (!signal.aborted) yield* (await runs()).watchRunning(signal);
  }

  const api = implement(evaluationsContract);
  const router = api.router({
    list: api.list.handler(async () => (await files()).list()),
    create: api.create.handler(async ({ input }) =>
      (await files()).create(input.name, input.settings, input.cases),
    ),
    editSettings: api.editSettings.handler(async ({ input: { name, changes, unset } }) =>
      (await files()).editSettings(name, {
        ...changes,
        ...Object.fromEntries(unset.map((key) => [key, undefined])),
      }),
    ),
    cases: {
      page: api.cases.page.handler(async ({ input }) => (await files()).page(input.name, input)),
      add: api.cases.add.handler(async ({ input }) => (await files()).add(input.name, input.case, input.id)),
      replace: api.cases.replace.handler(async ({ input }) => (await files()).replace(input.name, input)),
      import: api.cases.import.handler(async ({ input }) =>
        (await files()).import(input.name, input.fileName, Buffer.from(input.base64, 'base64')),
      ),
      propose: api.cases.propose.handler(async ({ input }) => {
        const proposal = await proposeCase(context, input);
        return { ...proposal, targets: proposal.answer ? (await files()).targetsOf(proposal.answer) : {} };
      }),
    },
    runs: {
      watch: api.runs.watch.handler(async ({ input, signal }) => (await runs()).watch(input.name, signal)),
      watchRunning: api.runs.watchRunning.handler(({ signal }) => watchRunning(signal)),
      estimate: api.runs.estimate.handler(async ({ input }) => (await runs()).estimate(input)),
      start: api.runs.start.handler(async ({ input }) => (await runs()).start(input, input.trust)),
      cancel: api.runs.cancel.handler(async ({ input }) => (await runs()).cancel(input.id)),
      resume: api.runs.resume.handler(async ({ input }) => (await runs()).resume(input.id, input.cap)),
      scoreAgain: api.runs.scoreAgain.handler(async ({ input }) =>
        (await runs()).scoreAgain(input.id, input.askJudge),
      ),
      remove: api.runs.remove.handler(async ({ input }) => (await runs()).remove(input.id)),
    },
    results: {
      watchMatrix: api.results.watchMatrix.handler(async ({ input, signal }) =>
        (await runs()).feed.follow((feed) => feed.matrix(input.runs)(input.filter, input), signal),
      ),
      watch: api.results.watch.handler(async ({ input, signal }) =>
        (await runs()).watchResult(input, signal),
      ),
      mark: api.results.mark.handler(async ({ input }) => (await runs()).mark(input, input.mark)),
      addToLoom: api.results.addToLoom.handler(async ({ input }) => (await runs()).addToLoom(input)),
    },
  });
  return {
    router,
    async close(): Promise<void> {
      closing.abort();
      await (await loadingRuns)?.close();
    },
  };
}
