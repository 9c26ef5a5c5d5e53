import type { Variables } from '../launch/environment.ts';
import { type LaunchInputs, planLaunch } from '../launch/plan.ts';
import type { Project } from '../launch/project.ts';
import type { Channel } from '../link/channel.ts';
import { strandVariablesRequest, type VariableChanges } from '../model/agents/reports.ts';

export interface StrandLaunch {
  project: Project;
  inputs: LaunchInputs;
  /** The variables that the gateway gave the agent. */
  model: Variables;
  /** Gives the gateway's variables for a strand with this environment. */
  admit(strand: string, env: Variables): Variables;
}

/**
 * Tells a merged agent how each strand's environment differs from its own. A strand's is planned as its parent's
 * was, so its `.env` and `env` rank as they did there. Returns the environments so far, without the gateway's part.
 */
export function serveStrandVariables(channel: Channel, launch: StrandLaunch): ReadonlyMap<string, Variables> {
  const { project, inputs, model, admit } = launch;
  const environments = new Map<string, Variables>();
  channel.handle(strandVariablesRequest, ({ strand, dotenv, env: configured }) => {
    const asStrand: Project = {
      ...project,
      dotenv: { ...project.dotenv, ...dotenv },
      config: { ...project.config, env: { ...configured, ...project.config.env } },
    };
    const { env } = planLaunch(asStrand, inputs).command;
    environments.set(strand, env);
    return changesBetween(
      { ...planLaunch(project, inputs).command.env, ...model },
      { ...env, ...admit(strand, env) },
    );
  });
  return environments;
}

function changesBetween(before: Variables, after: Variables): VariableChanges {
  const changed = Object.keys({ ...before, ...after }).filter((name) => before[name] !== after[name]);
  return Object.fromEntries(changed.map((name) => [name, after[name] ?? null]));
}
