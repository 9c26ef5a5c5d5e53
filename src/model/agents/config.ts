import { z } from 'zod';

export const agentConfigVersion = 1;

export const EnvName = z
  .string()
  .regex(/^[A-Za-z_]\w*$/, 'A variable is named with letters, digits and _, and starts with no digit');
const Env = z.record(EnvName, z.string());

export const InstanceLabel = z
  .string()
  .regex(/^[\p{L}\p{N}_-]{1,40}$/u, 'An instance is named with up to 40 letters, digits, - and _');

export const RestartPolicy = z.strictObject({
  when: z.enum(['never', 'on_failure', 'always']).default('never'),
  /** Restarts in a row before the supervisor gives up. */
  max_retries: z.number().int().min(1).default(5),
  /** The first wait. Each later one is twice the last, up to 30 seconds. */
  delay_ms: z.number().int().min(0).default(500),
});
export type RestartPolicy = z.infer<typeof RestartPolicy>;

const InstanceConfig = z.strictObject({
  /** These arguments replace the agent's own. */
  args: z.array(z.string()).optional(),
  /** These variables are added to the agent's own. */
  env: Env.optional(),
});
export type InstanceConfig = z.infer<typeof InstanceConfig>;

/** The fields of `agent.json`, without their defaults. */
export const AgentConfigFile = z
  .strictObject({
    version: z.literal(agentConfigVersion),
    description: z.string(),
    /** The folder of its code, when that is not the agent's own: absolute, or relative to the agent's. */
    project: z.string().min(1),
    /** What starts it: a Python or Node file, or the name of a script in `pyproject.toml` or `package.json`. */
    entry: z.string().min(1),
    /** An object of the project, as `FILE:NAME`, that answers messages. */
    serve: z.string().min(1),
    /** Python packages to install besides those that the project names. */
    packages: z.array(
      z.string().regex(/^[A-Za-z0-9][^\r\n]*$/, 'A package is named as in "rich" or "rich>=13"'),
    ),
    args: z.array(z.string()),
    env: Env,
    restart: RestartPolicy,
    /** Whether saving the agent's source restarts it. */
    reload: z.boolean(),
    /** The interpreter that the agent's environment is made from. */
    python: z.string().min(1),
    /** Any other program and its arguments. `{host}`, `{port}` and `{config}` in them are filled in. */
    command: z.array(z.string()).min(1),
    /** Where `command` runs, relative to the agent's folder. */
    cwd: z.string(),
    /** False for a `command` that never joins the relay, such as a tool server. It is up once it runs. */
    relay: z.boolean(),
    /** Whether the instrumentor of its framework is installed and started, so that it sends spans. */
    instrument: z.boolean(),
    /** Further copies of the agent, by label. Each runs as `Name#label`. */
    instances: z.record(InstanceLabel, InstanceConfig),
  })
  .partial();
export type AgentConfigFile = z.infer<typeof AgentConfigFile>;

export type AgentConfig = ReturnType<typeof withDefaults>;

export function withDefaults(file: AgentConfigFile) {
  return {
    args: [],
    env: {},
    restart: RestartPolicy.parse({}),
    reload: true,
    relay: true,
    instances: {},
    ...file,
  };
}
