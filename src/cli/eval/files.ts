// The commands that read or edit evaluations' files.

import { basename, relative } from 'node:path';
import { describeError, errorInfo } from '../../base/errors.ts';
import { withPlainNumbers } from '../../base/exact-json.ts';
import { plural } from '../../base/format.ts';
import { readCell } from '../../evaluation/scoring/files/csv.ts';
import { createEvaluation, editCases } from '../../evaluation/scoring/files/edit.ts';
import { listEvaluations, readEvaluation } from '../../evaluation/scoring/files/read.ts';
import { type CaseContent, type Evaluation, scorerName } from '../../model/evaluation/definition.ts';
import { findAgent } from '../../workspace/agents/folders.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import { type JsonOption, print, progress, table } from '../output.ts';
import { brief, briefInput } from './report.ts';

/** One that cannot be read is listed with the reason. */
export function describeEvaluations(workspace: Workspace) {
  return listEvaluations(workspace).map(({ name, file }) => {
    try {
      const { settings, cases } = readEvaluation(workspace, file);
      return {
        name,
        file,
        agent: settings.agent,
        cases: cases.length,
        scorers: settings.scorers.map(scorerName),
      };
    } catch (error) {
      return { name, file, error: describeError(errorInfo(error)) };
    }
  });
}

export function list(flags: JsonOption, workspace: Workspace): void {
  print(flags, describeEvaluations(workspace), (all) => {
    if (all.length === 0)
      return 'There is no evaluation in evals/. `conclave eval add NAME INPUT --target TEXT --agent AGENT` begins one.';
    const rows = all.map((each) => [
      each.name,
      each.agent ?? '',
      String(each.cases ?? ''),
      each.error ?? each.scorers.join(', '),
    ]);
    return table([['EVALUATION', 'AGENT', 'CASES', 'SCORERS'], ...rows]);
  });
}

export function cases(file: string, flags: JsonOption, workspace: Workspace): void {
  const evaluation = readEvaluation(workspace, file);
  for (const note of evaluation.notes) progress(note);
  const rows = evaluation.cases.map((each) => [each.id, briefInput(each), brief(each.target)]);
  print(flags, evaluation.cases, () => table([['CASE', 'INPUT', 'TARGET'], ...rows]));
}

export function add(
  file: string,
  inputs: string[],
  flags: JsonOption & { target?: string; id?: string; agent?: string },
  workspace: Workspace,
): void {
  const typed = (text: string) => withPlainNumbers(readCell(text));
  const [input = '', ...followUps] = inputs.map(typed);
  const content: CaseContent = {
    id: flags.id,
    input,
    followUps,
    target: flags.target && typed(flags.target),
  };
  let evaluation: Evaluation;
  try {
    evaluation = editCases(workspace, file, [{ type: 'add', case: content }]);
  } catch (error) {
    if (flags.agent === undefined || errorInfo(error).code !== 'unknown_evaluation') throw error;
    const { agent } = findAgent(workspace, flags.agent);
    const name = basename(file).replace(/\.ya?ml$/, '');
    evaluation = createEvaluation(
      workspace,
      name,
      { agent, scorers: [{ type: 'contains', ignore_case: true }] },
      [content],
    );
  }
  const { cases: all, casesFile } = evaluation;
  print(
    flags,
    all.at(-1),
    (added) => `Added ${added?.id} to ${relative('.', casesFile)}, which has ${plural(all.length, 'case')}.`,
  );
}
