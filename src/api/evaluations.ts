import { eventIterator, oc, type } from '@orpc/contract';
import { z } from 'zod';
import { MergePlan } from '../model/dna/plan.ts';
import { EvaluationSettings } from '../model/evaluation/definition.ts';
import { MatrixFilter, type MatrixPage, MOST_COLUMNS } from '../model/evaluation/matrix.ts';
import { HandMark, type RunEstimate, RunOverrides } from '../model/evaluation/runs.ts';
import {
  CaseOrigin,
  type CaseProposal,
  type CaseRow,
  CaseTexts,
  type ListedEvaluation,
  type LiveRun,
  type ResultDetails,
  ResultKey,
  type RowPage,
  RowRange,
} from '../model/evaluation/views.ts';

const named = z.object({ name: z.string() });
const run = z.object({ id: z.int() });
/** What is scored: an agent, or a draft of the DNA editor beside its parents. By default it is the file's agent. */
const running = named.extend({
  subject: z.union([z.object({ agent: z.string() }), z.object({ plan: MergePlan })]).optional(),
  overrides: RunOverrides.default({}),
  /** Runs only so many of the first cases. */
  first: z.int().min(1).optional(),
});

export const evaluationsContract = {
  list: oc.output(type<ListedEvaluation[]>()),
  create: oc
    .input(named.extend({ settings: EvaluationSettings, cases: z.array(CaseTexts).default([]) }))
    .output(type<{ name: string }>()),
  /** `unset` names the settings that go back to their defaults. */
  editSettings: oc.input(
    named.extend({
      changes: EvaluationSettings.partial(),
      unset: z.array(EvaluationSettings.keyof()).default([]),
    }),
  ),

  cases: {
    page: oc.input(named.extend(RowRange.shape)).output(type<RowPage<CaseRow>>()),
    add: oc.input(named.extend({ case: CaseTexts, id: z.string().optional() })),
    /** Fails with `changed_elsewhere` unless the case is still as in `before`. With no `after`, it is removed. */
    replace: oc
      .input(named.extend({ id: z.string(), before: CaseTexts, after: CaseTexts.optional() }))
      .output(type<{ ownId?: string }>()),
    /** Adds the cases of a CSV or JSON Lines file, other than those that it has. */
    import: oc
      .input(named.extend({ fileName: z.string(), base64: z.string() }))
      .output(type<{ added: number; known: number }>()),
    propose: oc.input(CaseOrigin).output(type<CaseProposal>()),
  },

  runs: {
    /** The latest runs of one evaluation, newest first, whichever process made them. */
    watch: oc.input(named).output(eventIterator(type<LiveRun[]>())),
    /** The runs under way, of all evaluations. */
    watchRunning: oc.output(eventIterator(type<LiveRun[]>())),
    /** One estimate for each run that `start` would begin. */
    estimate: oc.input(running).output(type<(RunEstimate & { variant: string })[]>()),
    /**
     * Answers with the runs' ids once they have begun, a draft's last. They go on when the caller leaves. A draft with
     * code from outside fails with `untrusted` until `trust` is set.
     */
    start: oc.input(running.extend({ trust: z.boolean().default(false) })).output(type<number[]>()),
    cancel: oc.input(run),
    resume: oc.input(run.extend({ cap: z.number().positive().optional() })),
    /** Scores the kept answers with the file's scorers. It fails with `needs_judge` where that would call a model. */
    scoreAgain: oc.input(run.extend({ askJudge: z.boolean().default(false) })),
    remove: oc.input(run),
  },

  results: {
    watchMatrix: oc
      .input(RowRange.extend({ runs: z.array(z.int()).min(1).max(MOST_COLUMNS), filter: MatrixFilter }))
      .output(eventIterator(type<MatrixPage>())),
    watch: oc.input(ResultKey).output(eventIterator(type<ResultDetails>())),
    mark: oc.input(ResultKey.extend({ mark: HandMark.nullable() })),
    /** Copies a result's threads into the workspace's loom, where they can be read and forked. */
    addToLoom: oc.input(ResultKey),
  },
};
