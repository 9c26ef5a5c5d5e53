import { z } from 'zod';
import { openRunStore } from '../../evaluation/scoring/run.ts';
import { compareRuns } from '../../model/evaluation/comparison.ts';
import { RunOverrides } from '../../model/evaluation/runs.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import { describeEvaluations } from './files.ts';
import { describeComparison, describeResult, describeRun } from './report.ts';
import { runAll } from './running.ts';
import { readResult } from './stored.ts';

/** Offers a tool over MCP. `signal` aborts when the assistant gives up on the call. */
export type AddTool = <Shape extends z.ZodRawShape>(
  name: string,
  description: string,
  shape: Shape,
  run: (input: z.infer<z.ZodObject<Shape>>, signal: AbortSignal) => unknown,
) => void;

const LISTED_RUNS = 5;
/** A model's context is small, and an answer may be of any length. */
const LONGEST_RESULT = 16_000;

/** None of these needs a running app. */
export function addEvaluationTools(tool: AddTool, workspace: Workspace): void {
  tool('list_evaluations', "The workspace's evaluations, each with its latest runs.", {}, () => {
    using store = openRunStore(workspace);
    return describeEvaluations(workspace).map((each) => ({
      ...each,
      runs: store
        .list({ evaluation: each.name, limit: LISTED_RUNS })
        .map(({ id, variant, status, summary: { score } }) => ({
          run: id,
          agent: variant.name,
          status,
          score,
        })),
    }));
  });

  tool(
    'run_evaluation',
    "Scores an agent on an evaluation's cases, and lists those that failed. Its tools really run, and its model calls cost money.",
    {
      name: z.string().describe("The evaluation's name, as list_evaluations gives it"),
      agent: z.string().optional().describe("In place of the evaluation's own"),
      against: z.string().optional().describe('Another agent to run too, and to compare with'),
      limit: z.int().min(1).optional().describe('Only the first cases'),
      repeat: RunOverrides.shape.repeat,
    },
    async ({ name, ...request }, signal) => {
      const { own, against } = await runAll(name, request, workspace, { signal, onProgress() {} });
      const comparison = against && describeComparison(compareRuns(against, own), against, own);
      return [describeRun(own), comparison ?? []].flat().join('\n\n');
    },
  );

  tool(
    'read_evaluation_run',
    "A run's results; or one case's answer, grades, trail and thread; or what changed since an earlier run.",
    {
      run: z.int(),
      case: z.string().optional().describe("A case's id"),
      since: z.int().optional().describe('An earlier run to compare with'),
    },
    ({ run, case: caseId, since }) => {
      using store = openRunStore(workspace);
      if (caseId !== undefined) {
        const read = readResult(store, run, caseId);
        const text = describeResult(read.case, read.result, read.record);
        return text.length > LONGEST_RESULT
          ? `${text.slice(0, LONGEST_RESULT)}… (${text.length} characters in all)`
          : text;
      }
      const after = store.results(run);
      const before = since === undefined ? undefined : store.results(since);
      return before ? describeComparison(compareRuns(before, after), before, after) : describeRun(after);
    },
  );
}
