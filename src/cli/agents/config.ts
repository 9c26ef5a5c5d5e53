import { type Command, InvalidArgumentError, Option } from 'commander';
import { instanceLabel } from '../../model/agents/agent.ts';
import { type AgentConfig, AgentConfigFile, EnvName, RestartPolicy } from '../../model/agents/config.ts';
import { parseCount, withAnyHost } from '../command.ts';
import { type JsonOption, jsonOption, print } from '../output.ts';

interface ConfigOptions extends JsonOption {
  env?: [string, string][];
  unsetEnv?: string[];
  restart?: RestartPolicy['when'];
  maxRetries?: number;
  delayMs?: number;
  reload?: boolean;
  python?: string;
  unset?: (keyof AgentConfigFile)[];
}

export function addConfigCommands(program: Command): void {
  program
    .command('config <name> [args...]')
    .description("show or change an agent's agent.json; words after -- become its arguments")
    .option('--env <NAME=value>', 'set a variable; may be repeated', addVariable)
    .option('--unset-env <names...>', 'remove variables')
    .addOption(
      new Option('--restart <when>', 'when to start it again after it ends').choices(
        RestartPolicy.shape.when.unwrap().options,
      ),
    )
    .option('--max-retries <n>', 'restarts in a row before giving up', parseCount)
    .option('--delay-ms <n>', 'the first wait before a restart', parseCount)
    .option('--reload', 'restart it when its source is saved')
    .option('--no-reload', 'leave it running when its source is saved')
    .option('--python <path>', 'the interpreter to use')
    .addOption(
      new Option('--unset <fields...>', 'go back to the default').choices(AgentConfigFile.keyof().options),
    )
    .option(...jsonOption)
    .action((name: string, args: string[], options: ConfigOptions, command: Command) =>
      withAnyHost(command, async ({ agents }) => {
        let config = await agents.config.get({ name });
        const label = instanceLabel(await agents.get({ name }));
        const set = changes(config, label, args, options);
        if (Object.keys(set).length > 0 || options.unset) {
          config = await agents.config.update({ name, set, unset: options.unset });
        }
        print({ json: true }, config, String);
      }),
    );

  program
    .command('instances <name> [args...]')
    .description('add instances of an agent, which run as NAME#LABEL; words after -- become their arguments')
    .option('--add <n>', 'how many', parseCount)
    .option('--label <label>', "the new instance's label; by default a number")
    .option(...jsonOption)
    .addHelpText(
      'after',
      '\nWith neither --add nor --label, lists them. `conclave remove NAME#LABEL` drops one.',
    )
    .action(
      (
        name: string,
        args: string[],
        options: JsonOption & { add?: number; label?: string },
        command: Command,
      ) =>
        withAnyHost(command, async ({ agents }) => {
          const { add: count, label } = options;
          const { agent } = await agents.get({ name });
          const rows =
            count || label !== undefined || args.length > 0
              ? await agents.addInstances({ name, count, label, args: args.length > 0 ? args : undefined })
              : (await agents.list()).agents.filter((row) => row.agent === agent);
          print(options, rows, () => rows.map((row) => row.name).join('\n'));
        }),
    );
}

function addVariable(text: string, earlier: [string, string][] = []): [string, string][] {
  const at = text.indexOf('=');
  if (at < 1) throw new InvalidArgumentError('Write it as NAME=value.');
  const { error } = EnvName.safeParse(text.slice(0, at));
  if (error) throw new InvalidArgumentError(`${error.issues[0]?.message}.`);
  return [...earlier, [text.slice(0, at), text.slice(at + 1)]];
}

/** Arguments and variables go to the named instance; all else is the whole agent's. */
function changes(
  config: AgentConfig,
  label: string | undefined,
  args: string[],
  options: ConfigOptions,
): AgentConfigFile {
  const { restart: when, maxRetries: max_retries, delayMs: delay_ms, reload, python } = options;
  const instance = label === undefined ? undefined : config.instances[label];
  const variables = [...Object.entries((instance ?? config).env ?? {}), ...(options.env ?? [])];
  const own = given({
    args: args.length > 0 ? args : undefined,
    env:
      (options.env ?? options.unsetEnv) &&
      Object.fromEntries(variables.filter(([name]) => !options.unsetEnv?.includes(name))),
  });
  const restart = given({ when, max_retries, delay_ms });
  return {
    ...(label === undefined
      ? own
      : own && { instances: { ...config.instances, [label]: { ...instance, ...own } } }),
    ...given({ reload, python, restart: restart && { ...config.restart, ...restart } }),
  };
}

/** The fields that have a value, or undefined when none has. */
function given<T extends object>(fields: T): Partial<T> | undefined {
  const entries = Object.entries(fields).filter(([, value]) => value !== undefined);
  return entries.length > 0 ? (Object.fromEntries(entries) as Partial<T>) : undefined;
}
