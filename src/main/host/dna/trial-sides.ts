import { sideBySide } from '../../../dna/genome.ts';
import { WHOLE_STRAND } from '../../../dna/merge/donors.ts';
import { writeVariables } from '../../../dna/merge/inheritance.ts';
import {
  contestantAt,
  parentContestant,
  withUniqueNames,
  writeGenome,
} from '../../../evaluation/trial/contestants.ts';
import type { Contestant } from '../../../evaluation/trial/play.ts';
import type { Trial } from '../../../evaluation/trial/trial.ts';
import type { AgentInfo } from '../../../model/agents/agent.ts';
import { geneKey } from '../../../model/dna/plan.ts';
import type { Secrets } from '../../../workspace/secrets/secrets.ts';
import type { FinishedMerge, SourceSnapshot } from './sources.ts';

/** The two sides of a draft's trial. The result gets just what it will get once it is saved. */
export function trialSides(
  { genome, result: merged, sources, inherited, root }: FinishedMerge,
  agents: AgentInfo[],
  secrets: Secrets,
): Pick<Trial, 'parents' | 'result'> {
  const granted = inherited.flatMap((each) =>
    each.kind === 'secret' ? [[each.name, secrets.get(each.name) ?? '']] : [],
  );
  const result: Contestant = {
    name: 'The result',
    prepare(scratch) {
      const folder = writeGenome(scratch, genome, root);
      writeVariables(folder, inherited);
      return { folder, secrets: Object.fromEntries(granted), agent: genome.name };
    },
  };
  // A parent that only gives a tool, or has become one, does not answer for the result.
  const speakers = merged.strands.filter(
    ({ name }) => !merged.plan.genes[geneKey(name, WHOLE_STRAND)]?.graftedOnto,
  );
  const compared = sources.filter((_, at) => speakers.some(({ source }) => source === at));
  return { parents: withUniqueNames(compared.flatMap((source) => parentsOf(source, agents))), result };
}

/** Where the code came from that a re-merge's trial would run from its parents' folders, while that awaits trust. */
export function untrustedParents(sources: SourceSnapshot[], agents: AgentInfo[]): string[] {
  const names = sources
    .filter(({ remerged }) => remerged)
    .flatMap(({ genome }) =>
      genome.strands.flatMap(({ origin }) => (origin.kind === 'agent' ? origin.name : [])),
    );
  return agents.flatMap(({ name, untrusted }) =>
    untrusted !== undefined && names.includes(name) ? untrusted : [],
  );
}

/** A re-merge is the result already, so it is tried against the agents that its strands came from, as they are now. */
function parentsOf({ opened, genome, remerged }: SourceSnapshot, agents: AgentInfo[]): Contestant[] {
  const folderOf = (agent: string) => agents.find(({ name }) => name === agent)?.folder;
  if (!remerged)
    return [
      parentContestant(opened.name, genome, opened.kind === 'agent' ? folderOf(opened.name) : undefined),
    ];
  return [...Map.groupBy(genome.strands, ({ origin }) => origin.name)].map(([name, strands]) => {
    const folder = strands[0]?.origin.kind === 'agent' && name !== opened.name ? folderOf(name) : undefined;
    if (folder) return contestantAt(folder, name);
    // A parent that is gone is run as it was when its strands were taken.
    const asTaken = strands.map((strand) => ({
      ...strand,
      files: new Map([...strand.files, ...strand.ancestor]),
    }));
    return parentContestant(name, { ...genome, name, strands: asTaken, wiring: sideBySide() }, undefined);
  });
}
