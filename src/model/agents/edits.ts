import { z } from 'zod';
import { ConclaveError } from '../../base/errors.ts';
import { type AgentInfo, type AgentsSnapshot, instanceLabel, instanceName, isActive } from './agent.ts';
import { AgentConfigFile, EnvName, InstanceLabel, RestartPolicy } from './config.ts';
import { isServed } from './projects.ts';

const { when, max_retries, delay_ms } = RestartPolicy.shape;

/**
 * A change to `agent.json` that leaves all that it does not name as the file has it. `args` and the variables are
 * the named instance's own; the rest holds for every instance of the agent.
 */
export const ConfigChange = z
  .object({
    args: z.array(z.string()),
    setEnv: z.record(EnvName, z.string()),
    unsetEnv: z.array(z.string()),
    restart: z
      .object({ when: when.unwrap(), max_retries: max_retries.unwrap(), delay_ms: delay_ms.unwrap() })
      .partial(),
    reload: z.boolean(),
    instrument: z.boolean(),
    python: z.string().min(1),
    /** As an `EntryChoice` has it. It replaces both `entry` and `serve`. */
    entry: z.string().min(1),
    /** The fields that go back to their defaults. */
    unset: z.array(AgentConfigFile.keyof()),
  })
  .partial();
export type ConfigChange = z.infer<typeof ConfigChange>;

const instanceFields: string[] = ['args', 'env'];

/** `label` names the instance that is meant, or is undefined for the agent itself. */
export function applyConfigChange(
  config: AgentConfigFile,
  label: string | undefined,
  change: ConfigChange,
): AgentConfigFile {
  const { args, setEnv, unsetEnv, restart, reload, python, entry, unset = [] } = change;
  const next = structuredClone(entry === undefined ? config : withEntry(config, entry));
  const own = label === undefined ? next : next.instances?.[label];
  if (!own) throw new ConclaveError('unknown_agent', `agent.json no longer lists the instance "${label}".`);

  if (args) own.args = args;
  if (setEnv ?? unsetEnv) {
    const variables = Object.entries({ ...own.env, ...setEnv });
    own.env = Object.fromEntries(variables.filter(([name]) => !unsetEnv?.includes(name)));
  }
  if (restart) next.restart = RestartPolicy.parse({ ...next.restart, ...restart });
  if (reload !== undefined) next.reload = reload;
  if (change.instrument !== undefined) next.instrument = change.instrument;
  if (python !== undefined) next.python = python;
  for (const field of unset) Reflect.deleteProperty(instanceFields.includes(field) ? own : next, field);
  return next;
}

export function withEntry(
  { entry: _, serve: __, ...config }: AgentConfigFile,
  entry: string,
): AgentConfigFile {
  return isServed(entry) ? { ...config, serve: entry } : { ...config, entry };
}

/** The fields that `change` alters for every instance of the agent, whichever instance it names. */
export function sharedFields({ restart, reload, python, entry, unset = [] }: ConfigChange): string[] {
  const set = Object.entries({ restart, reload, python, entry }).filter(([, value]) => value !== undefined);
  return [...set.map(([field]) => field), ...unset.filter((field) => !instanceFields.includes(field))];
}

export const NewInstances = z.object({
  /** The label of the first new instance. The others are numbered. */
  label: InstanceLabel.optional(),
  args: z.array(z.string()).optional(),
  count: z.int().min(1).max(200).default(1),
});

/** The labels that new instances of `agent` get, beside those that are `taken`. */
export function newLabels(
  agent: string,
  taken: string[],
  { label, count }: z.infer<typeof NewInstances>,
): string[] {
  if (label !== undefined && taken.includes(label)) {
    throw new ConclaveError('name_taken', `${instanceName(agent, label)} exists already.`, {
      hint: 'Choose another label.',
    });
  }
  const labels = label === undefined ? [] : [label];
  for (let number = 2; labels.length < count; number++) {
    if (!taken.includes(`${number}`) && label !== `${number}`) labels.push(`${number}`);
  }
  return labels;
}

/** What removing a row does beyond that row, for telling the user. */
export interface RemovalEffects {
  /** The rows that go: an instance alone, or an agent with all its instances. */
  removed: string[];
  /** The removed rows that are running. */
  stopped: string[];
  /** The groups that have a removed row as a member, and so can no longer start. */
  groups: string[];
}

export function removalEffects(
  row: AgentInfo,
  { agents, groups }: Pick<AgentsSnapshot, 'agents' | 'groups'>,
): RemovalEffects {
  const isInstance = instanceLabel(row) !== undefined;
  const rows = agents.filter(({ name, agent }) => (isInstance ? name === row.name : agent === row.agent));
  const removed = rows.map(({ name }) => name);
  return {
    removed,
    stopped: rows.filter(({ status }) => isActive(status)).map(({ name }) => name),
    groups: groups
      .filter(({ members }) => members.some((name) => removed.includes(name)))
      .map(({ name }) => name),
  };
}

export const ImportRequest = z.object({
  /** A folder or a git URL. */
  source: z.string().trim().min(1),
  /** The new name of the one agent that is taken. Of several, with no `pick`, it chooses one. */
  name: z.string().optional(),
  /** Those to take, each by its path or its name, with the entry that it is to start from. */
  pick: z
    .array(z.object({ path: z.string(), entry: z.string().optional() }))
    .min(1)
    .optional(),
  /** What the one agent that is taken starts from. */
  entry: z.string().min(1).optional(),
  /** Runs the code where it lies, and copies nothing. */
  link: z.boolean().optional(),
  /** Set when `find` has just listed this source. A git URL is then not cloned again. */
  asListed: z.boolean().optional(),
});
export type ImportRequest = z.infer<typeof ImportRequest>;

export interface ImportReport {
  imported: AgentInfo[];
  /** The agents of the source that were left out, such as those whose names are taken here. */
  skipped: { name: string; reason: string }[];
}
