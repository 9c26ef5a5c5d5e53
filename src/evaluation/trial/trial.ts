import { join } from 'node:path';
import { mapStrings } from '../../base/map-strings.ts';
import type { Deployment } from '../../deployment/deployment.ts';
import type { Files, Genome } from '../../dna/genome.ts';
import { writeFiles } from '../../dna/write/folder.ts';
import { mergedFolder } from '../../dna/write/merged-folder.ts';
import type { TrialReport } from '../../model/dna/views.ts';
import { defaultPatience } from '../../model/evaluation/settlement.ts';
import { Harness } from '../harness.ts';
import { compareStep, envelopeOf, payloadText } from './payloads.ts';

export interface Trial {
  deployment: Deployment;
  env: Record<string, string>;
  secrets: Record<string, string>;
  parents: { id: string; genome: Genome }[];
  result: Genome;
  /** Payloads, as JSON text. */
  messages: string[];
  mask(text: string): string;
  signal: AbortSignal;
}

const MOST_ANSWERS_A_STEP = 200;

/** A parent of one strand runs as the plain agent that it is, so that nothing of merging is on both sides. */
function parentFolder(genome: Genome): Files {
  const [only, ...others] = genome.strands;
  if (!only || others.length > 0 || !/^agent\.(ts|py)$/.test(only.entry)) return mergedFolder(genome);
  return new Map(only.files).set('agent.json', JSON.stringify({ args: only.args, env: only.env }));
}

/** Plays the same messages to the parents, together on one private relay, and to the result on another. */
export async function runTrial({
  deployment,
  env,
  secrets,
  parents,
  result,
  messages,
  mask,
  signal,
}: Trial): Promise<TrialReport> {
  const lines = messages.map(envelopeOf);
  const options = {
    config: deployment.config,
    inherited: () => deployment.inherited(),
    patience: defaultPatience,
    signal,
  };
  const stages = await Promise.all([Harness.start(options), Harness.start(options)]);
  const [ofParents, ofResult] = stages;
  const cast = [
    ...parents.map(({ id, genome }, index) => ({
      id,
      stage: ofParents,
      name: `${genome.name}#${index + 1}`,
      files: parentFolder(genome),
    })),
    { id: null, stage: ofResult, name: 'Result', files: mergedFolder(result) },
  ];
  const idOf = (name: string) => cast.find((member) => member.name === name)?.id ?? null;

  try {
    const starts = cast.map(async ({ stage, name, files }, index) => {
      const folder = join(stage.scratch.folder, `agent_${index}`);
      writeFiles(folder, files);
      return stage.start({ name, folder, env, secrets });
    });
    // Every process must exist before any failure is allowed to close the stages.
    await Promise.allSettled(starts);
    const connected = await Promise.all(starts);

    const steps: TrialReport['steps'] = [];
    const read = new Map(stages.map((stage) => [stage, 0]));
    const take = (stage: Harness) => {
      const fresh = stage.answers.slice(read.get(stage)).slice(0, MOST_ANSWERS_A_STEP);
      read.set(stage, stage.answers.length);
      return fresh.map(({ name, content }) => ({
        source: idOf(name) ?? '',
        payload: mask(payloadText(content)),
      }));
    };
    for (const [index, input] of (connected.includes(true) ? [null, ...messages] : []).entries()) {
      const line = lines[index - 1];
      if (line !== undefined) for (const stage of stages) stage.scratch.relay.hub.inject(line);
      await Promise.all(stages.map((stage) => stage.settle()));
      steps.push(
        compareStep(
          input && mask(input),
          take(ofParents),
          take(ofResult).map(({ payload }) => payload),
        ),
      );
    }

    const presented = (text: string) =>
      mask(text)
        .replaceAll(ofParents.scratch.folder, '')
        .replaceAll(ofResult.scratch.folder, '')
        .replace(/[/\\]agent_\d+[/\\]/g, '');
    const errors = stages
      .flatMap(({ failures }) => failures)
      .map(({ name, error }) => ({ source: idOf(name), error: mapStrings(error, presented) }));
    return { steps, errors };
  } finally {
    await Promise.all(stages.map((stage) => stage.close()));
  }
}
