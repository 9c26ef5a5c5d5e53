import { addAbortListener } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { mapStrings } from '../../base/map-strings.ts';
import { Stage } from '../../deployment/stage.ts';
import type { Files, Genome } from '../../dna/genome.ts';
import { writeFiles } from '../../dna/write/folder.ts';
import { mergedFolder } from '../../dna/write/merged-folder.ts';
import { inheritedEnv } from '../../launch/environment.ts';
import { TerminalProcess } from '../../launch/executor/terminal-process.ts';
import { packageInstall } from '../../launch/install/npm.ts';
import type { TrialReport } from '../../model/dna/views.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import { compareStep, envelopeOf, payloadText } from './payloads.ts';

export interface Trial {
  workspace: Workspace;
  env: Record<string, string>;
  parents: { id: string; genome: Genome }[];
  result: Genome;
  /** Payloads, as JSON text. */
  messages: string[];
  mask(text: string): string;
  signal: AbortSignal;
}

/** A step ends when both sides have been silent this long, or else at the limit, since some agents never are. */
const QUIET_MS = 600;
const LONGEST_STEP_MS = 3000;
const MOST_ANSWERS_A_STEP = 200;

/** A parent of one strand runs as the plain agent that it is, so that nothing of merging is on both sides. */
function parentFolder(genome: Genome): Files {
  const [only, ...others] = genome.strands;
  if (!only || others.length > 0 || !/^agent\.(ts|py)$/.test(only.entry)) return mergedFolder(genome);
  return new Map(only.files).set('agent.json', JSON.stringify({ args: only.args, env: only.env }));
}

/** A failure shows when the agent then cannot import its package. */
async function installPackages(folder: string, signal: AbortSignal): Promise<void> {
  const command = packageInstall(folder, inheritedEnv(process.env.PATH ?? ''));
  if (!command) return;
  const npm = new TerminalProcess(command, { cols: 200, rows: 50 }, () => {});
  using _stopOnAbort = addAbortListener(signal, () => void npm.stop('tree', 1000));
  await npm.ended;
  signal.throwIfAborted();
}

/** Plays the same messages to the parents, together on one private relay, and to the result on another. */
export async function runTrial({
  workspace,
  env,
  parents,
  result,
  messages,
  mask,
  signal,
}: Trial): Promise<TrialReport> {
  const lines = messages.map(envelopeOf);
  const scratch = mkdtempSync(join(tmpdir(), 'conclave-trial-'));
  const stages = [new Stage({ workspace, env, signal }), new Stage({ workspace, env, signal })] as const;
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
  const heard = () => ofParents.answers.length + ofResult.answers.length;

  try {
    const starts = cast.map(async ({ stage, name, files }, index) => {
      const folder = join(scratch, `agent_${index}`);
      writeFiles(folder, files);
      await installPackages(folder, signal);
      return stage.start(name, folder);
    });
    // Every process must exist before any failure is allowed to close the stages.
    await Promise.allSettled(starts);
    const connected = await Promise.all(starts);

    const steps: TrialReport['steps'] = [];
    const read = new Map(stages.map((stage) => [stage, 0]));
    const take = (stage: Stage) => {
      const fresh = stage.answers.slice(read.get(stage)).slice(0, MOST_ANSWERS_A_STEP);
      read.set(stage, stage.answers.length);
      return fresh.map(({ name, content }) => ({
        source: idOf(name) ?? '',
        payload: mask(payloadText(content)),
      }));
    };
    for (const [index, input] of (connected.includes(true) ? [null, ...messages] : []).entries()) {
      const line = lines[index - 1];
      if (line !== undefined) for (const stage of stages) stage.inject(line);
      const giveUpAt = Date.now() + LONGEST_STEP_MS;
      for (let before = -1; before !== heard() && Date.now() < giveUpAt; ) {
        before = heard();
        await Promise.all(stages.map((stage) => stage.quiet(QUIET_MS, giveUpAt - Date.now())));
      }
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
        .replaceAll(scratch, '')
        .replace(/[/\\]agent_\d+[/\\]/g, '');
    const errors = stages
      .flatMap(({ failures }) => failures)
      .map(({ name, error }) => ({ source: idOf(name), error: mapStrings(error, presented) }));
    return { steps, errors };
  } finally {
    await Promise.all(stages.map((stage) => stage.close()));
    rmSync(scratch, { recursive: true, force: true, maxRetries: 3 });
  }
}
