import type { ModelAccess } from '../../model/dna/llm-genes.ts';
import type { MergeFinding } from '../../model/dna/views.ts';
import type { Inheritance } from '../merge/inheritance.ts';
import type { Merge } from '../merge/merge.ts';
import { missingFiles } from './files.ts';
import { finish } from './finding.ts';
import { idleSenders, invalidGenes, statesNeverReached } from './flow.ts';
import { missingVariables, unsetVariables } from './inheritance.ts';
import {
  clashes,
  doubleAnswers,
  flowClashes,
  plainProgram,
  shadowedAnswers,
  sharedInput,
} from './joining.ts';
import {
  checkedAgents,
  duplicateTools,
  loosenedWards,
  missingTools,
  refusedEdits,
  unfilledPlaceholders,
} from './llm-agents.ts';
import { graftedVariables, unreachableModel, variablesOf } from './model-access.ts';
import { missingRequirements, outdatedLock, requirementsOutside } from './packages.ts';
import { joinedStates, replacedReceivers, unsharedHooks } from './side-effects.ts';
import {
  maskedArguments,
  missingArguments,
  secretsInSource,
  syntaxErrors,
  undefinedNames,
  unknownTriggers,
} from './source.ts';
import { missingSummonerModules } from './summoner-modules.ts';

const STRAND_CHECKS = [
  refusedEdits,
  plainProgram,
  syntaxErrors,
  undefinedNames,
  unknownTriggers,
  missingRequirements,
  missingSummonerModules,
  requirementsOutside,
  outdatedLock,
  missingArguments,
  maskedArguments,
  missingFiles,
  secretsInSource,
  joinedStates,
  replacedReceivers,
];
const AGENT_CHECKS = [duplicateTools, missingTools, unfilledPlaceholders, loosenedWards];
const GROUP_CHECKS = [invalidGenes, clashes, flowClashes, statesNeverReached, idleSenders];

/** Runs every check on a merge, without running its code. Errors come first. Keys are checked only with `access`. */
export function check(merge: Merge, inheritance: Inheritance[] = [], access?: ModelAccess): MergeFinding[] {
  const agents = checkedAgents(merge);
  const unreachable = (given: ModelAccess) => [
    ...agents.flatMap((agent) =>
      unreachableModel(agent, variablesOf(agent.strand, inheritance, given), given),
    ),
    ...merge.strands.flatMap((strand) => graftedVariables(strand, variablesOf(strand, inheritance, given))),
  ];
  const found = [
    ...missingVariables(inheritance, merge),
    ...unsetVariables(inheritance, merge),
    ...merge.strands.flatMap((strand) => STRAND_CHECKS.flatMap((run) => run(strand, merge))),
    ...merge.groups.flatMap((group) => GROUP_CHECKS.flatMap((run) => run(group, merge))),
    ...agents.flatMap((agent) => AGENT_CHECKS.flatMap((run) => run(agent, merge))),
    ...(access ? unreachable(access) : []),
    ...unsharedHooks(merge),
    ...doubleAnswers(merge),
    ...shadowedAnswers(merge),
    ...sharedInput(merge),
  ];
  return found
    .map((each) => finish(each, merge.plan.accepted))
    .sort((a, b) => Number(b.severity === 'error') - Number(a.severity === 'error'));
}
