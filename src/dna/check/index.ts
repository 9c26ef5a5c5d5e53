import type { MergeFinding } from '../../model/dna/views.ts';
import type { Inheritance } from '../merge/inheritance.ts';
import type { Merge } from '../merge/merge.ts';
import { missingFiles } from './files.ts';
import { finish } from './finding.ts';
import { idleSenders, invalidGenes, statesNeverReached } from './flow.ts';
import { missingVariables, unsetVariables } from './inheritance.ts';
import { clashes, doubleAnswers, flowClashes, shadowedAnswers, sharedInput } from './joining.ts';
import { missingRequirements, requirementsOutside } from './packages.ts';
import { joinedStates, replacedReceivers, unsharedHooks } from './side-effects.ts';
import {
  maskedArguments,
  missingArguments,
  secretsInSource,
  syntaxErrors,
  undefinedNames,
  unknownTriggers,
} from './source.ts';

const STRAND_CHECKS = [
  syntaxErrors,
  undefinedNames,
  unknownTriggers,
  missingRequirements,
  requirementsOutside,
  missingArguments,
  maskedArguments,
  missingFiles,
  secretsInSource,
  joinedStates,
  replacedReceivers,
];
const GROUP_CHECKS = [invalidGenes, clashes, flowClashes, statesNeverReached, idleSenders];

/** Runs every check on a merge, without running its code. Errors come first. */
export function check(merge: Merge, inheritance: Inheritance[] = []): MergeFinding[] {
  const found = [
    ...missingVariables(inheritance, merge),
    ...unsetVariables(inheritance, merge),
    ...merge.strands.flatMap((strand) => STRAND_CHECKS.flatMap((run) => run(strand, merge))),
    ...merge.groups.flatMap((group) => GROUP_CHECKS.flatMap((run) => run(group, merge))),
    ...unsharedHooks(merge),
    ...doubleAnswers(merge),
    ...shadowedAnswers(merge),
    ...sharedInput(merge),
  ];
  return found
    .map((each) => finish(each, merge.plan.accepted))
    .sort((a, b) => Number(b.severity === 'error') - Number(a.severity === 'error'));
}
