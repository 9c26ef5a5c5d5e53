import type { ErrorInfo } from '../../base/errors.ts';
import type { Scenario } from '../../model/evaluation/scenario.ts';
import { defaultPatience } from '../../model/evaluation/settlement.ts';
import { findAgent } from '../../workspace/agents/folders.ts';
import { requireTrust } from '../../workspace/agents/trust.ts';
import { openConfig } from '../../workspace/config.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import { Harness } from '../harness.ts';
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
  const { workspace, signal, timeoutMs } = options;
  const folders = scenario.agents.map((name) => {
    const folder = findAgent(workspace, name);
    requireTrust(folder, name);
    return { name, folder: folder.path };
  });
  const playback = new Playback(scenario);
  const harness: Harness = await Harness.start({
    config: openConfig(workspace),
    patience: { ...defaultPatience, timeoutMs },
    signal,
    onLine: (name, line) => playback.hear(name, line, harness),
  });
  const { scratch, failures } = harness;
  try {
    for (const { name, folder } of folders) {
      const launch = { name, folder: scratch.copy(folder), secrets: scratch.deployment.grantedTo(folder) };
      if (!(await harness.start(launch))) return { passed: false, agents: [], failures };
    }
    await playback.play(harness, options);
  } finally {
    await harness.close();
  }
  const agents = playback.compare(harness);
  const same = agents.every(({ changes }) => changes.every(({ type }) => type === 'same'));
  return { passed: same && failures.length === 0, agents, failures };
}
