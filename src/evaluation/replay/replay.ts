import { cpSync, existsSync, mkdtempSync, realpathSync, rmSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { ConclaveError, type ErrorInfo } from '../../base/errors.ts';
import { didYouMean } from '../../base/suggest.ts';
import { Stage } from '../../deployment/stage.ts';
import type { Scenario } from '../../model/evaluation/scenario.ts';
import { agentName, findAgentFolders } from '../../workspace/agents/folders.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import { type AgentChanges, type Pace, Playback } from './playback.ts';

export interface ReplayOptions extends Pace {
  workspace: Workspace;
}

export interface ReplayResult {
  passed: boolean;
  agents: AgentChanges[];
  failures: { name: string; error: ErrorInfo }[];
}

/** Plays a scenario to fresh copies of its agents, on a private relay, and compares their answers. */
export async function replayScenario(scenario: Scenario, options: ReplayOptions): Promise<ReplayResult> {
  const { workspace, signal } = options;
  const folders = scenario.agents.map((name) => ({ name, folder: folderOf(workspace, name) }));
  const playback = new Playback(scenario);
  const scratch = realpathSync(mkdtempSync(join(tmpdir(), 'conclave-replay-')));
  const stage: Stage = new Stage({
    workspace,
    signal,
    onLine: (name, line) => playback.hear(name, line, stage),
  });
  try {
    for (const { name, folder } of folders) {
      if (!(await stage.start(name, freshCopy(folder, scratch))))
        return { passed: false, agents: [], failures: stage.failures };
    }
    await playback.play(stage, options);
  } finally {
    await stage.close();
    rmSync(scratch, { recursive: true, force: true, maxRetries: 5 });
  }
  const agents = playback.compare(stage);
  const same = agents.every(({ changes }) => changes.every(({ type }) => type === 'same'));
  return { passed: same && stage.failures.length === 0, agents, failures: stage.failures };
}

function folderOf(workspace: Workspace, name: string): string {
  const folders = findAgentFolders(workspace.agents);
  const wanted = agentName(name).replace(/#.*/, '');
  const found = folders.find(({ agent }) => agent === wanted);
  if (!found) {
    throw new ConclaveError('unknown_agent', `The scenario needs an agent named ${wanted}.`, {
      where: { file: workspace.agents },
      hint:
        didYouMean(
          wanted,
          folders.map(({ agent }) => agent),
        ) ?? 'Name its workspace with --workspace.',
    });
  }
  if (found.untrusted) {
    throw new ConclaveError(
      'untrusted',
      `${wanted} came from ${found.untrusted}, and has not been trusted yet.`,
      {
        hint: 'Read its code, then trust it in the app.',
      },
    );
  }
  return found.path;
}

/** The agent without its `state/`. What it writes is thrown away. */
function freshCopy(folder: string, scratch: string): string {
  const copy = join(scratch, basename(folder));
  if (existsSync(copy)) return copy;
  const source = realpathSync(folder);
  const leftOut = ['state', 'logs', 'node_modules', '.git', '.venv', 'venv'];
  cpSync(source, copy, {
    recursive: true,
    filter: (path) => dirname(path) !== source || !leftOut.includes(basename(path)),
  });
  // The nearest packages, as the agent would have found them where it is.
  for (const [from, to] of [
    [source, copy],
    [join(folder, '..', '..'), scratch],
  ] as const) {
    const [packages, link] = [join(from, 'node_modules'), join(to, 'node_modules')];
    if (existsSync(packages) && !existsSync(link)) symlinkSync(packages, link, 'junction');
  }
  return copy;
}
