// Scores compare only while they are made in the same way. These are the things that must not change under an evolution.

import { ConclaveError } from '../../base/errors.ts';
import { codeDigest, sourceFiles } from '../../base/node/source-files.ts';
import { digest } from '../../dna/genome.ts';
import type { Case, Evaluation } from '../../model/evaluation/definition.ts';
import type { WorkspaceConfig } from '../../workspace/config.ts';
import { modelOf, scorersHash } from '../scoring/scorers/grader.ts';
import { variantOf } from '../scoring/variant.ts';
import type { Family } from './family.ts';

const names = {
  settings: "The evaluation's agent, group, delivery, timeout, patience or fresh",
  model: 'The default model',
  scorers: "A scorer's file or the judge's model",
  group: 'The code of another agent of the group',
};
type Conditions = Record<keyof typeof names, string>;

export const digestOf = ({ settings }: Evaluation, cases: (Case | undefined)[]): string =>
  digest(JSON.stringify([settings.scorers, cases]));

/** Throws for a scorer's file that is missing, and for a member of the group that cannot run. */
export function conditionsOf(config: WorkspaceConfig, evaluation: Evaluation, family: Family): Conditions {
  const { agent, group, delivery, timeout, patience, fresh, scorers } = evaluation.settings;
  const parent = family.parentContestant(0);
  const { others = [] } = variantOf(config, evaluation, parent, { inPlaceOf: parent.name });
  return {
    settings: JSON.stringify([agent, group, delivery, timeout, patience, fresh]),
    model: modelOf(config) ?? '',
    scorers: scorersHash({ config, file: evaluation.file, scorers }),
    // An agent that is running may write data into its folder, so only its code counts.
    group: others.map((folder) => codeDigest(sourceFiles(folder))).join(),
  };
}

export function requireSame(before: Record<string, string>, now: Conditions, file: string): void {
  for (const key of Object.keys(names) as (keyof Conditions)[])
    if (key in before && before[key] !== now[key]) throw changed(`${names[key]} has changed`, file);
}

export const changed = (what: string, file: string): ConclaveError =>
  new ConclaveError('evaluation_changed', `${what}, so new scores would not compare with the old.`, {
    where: { file },
    hint: 'Undo that change to resume, or start a new evolution.',
  });
