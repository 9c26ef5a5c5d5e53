import { type Command, InvalidArgumentError, Option } from 'commander';
import { joinWords } from '../../base/words.ts';
import { AgentConfigFile, EnvName, RestartPolicy } from '../../model/agents/config.ts';
import { type ConfigChange, sharedFields } from '../../model/agents/edits.ts';
import { parseCount } from '../command.ts';
import { type JsonOption, jsonOption, print, progress } from '../output.ts';
import { withEditor } from './editor.ts';

interface ConfigOptions extends JsonOption {
  env?: [string, string][];
  unsetEnv?: string[];
  restart?: RestartPolicy['when'];
  maxRetries?: number;
  delayMs?: number;
  reload?: boolean;
  python?: string;
  entry?: string;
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
    .option('--entry <entry>', 'the file or script that starts it; `conclave entries` lists them')
    .addOption(
      new Option('--unset <fields...>', 'go back to the default').choices(AgentConfigFile.keyof().options),
    )
    .option(...jsonOption)
    .action((name: string, args: string[], options: ConfigOptions, command: Command) =>
      withEditor(command, async (agents) => {
        const change = changeOf(args, options);
        const isChange = Object.values(change).some((value) => value !== undefined);
        const config = await (isChange
          ? agents.config.change({ name, ...change })
          : agents.config.get({ name }));
        const shared = sharedFields(change);
        const instances = Object.keys(config.instances).length + 1;
        if (shared.length > 0 && instances > 1) {
          const { agent } = await agents.get({ name });
          progress(`Changed for all ${instances} instances of ${agent}: ${shared.join(', ')}.`);
        }
        // A script that reads the output has always been given the whole file, with or without --json.
        const json = options.json || !isChange || !process.stdout.isTTY;
        print(
          { json },
          config,
          () => `Saved. \`conclave config ${joinWords([name])}\` shows all its settings.`,
        );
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
        withEditor(command, async (agents) => {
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

function changeOf(args: string[], options: ConfigOptions): ConfigChange {
  const {
    restart: when,
    maxRetries: max_retries,
    delayMs: delay_ms,
    reload,
    python,
    entry,
    unsetEnv,
    unset,
  } = options;
  return {
    args: args.length > 0 ? args : undefined,
    setEnv: options.env && Object.fromEntries(options.env),
    unsetEnv,
    restart: given({ when, max_retries, delay_ms }),
    reload,
    python,
    entry,
    unset,
  };
}

/** The fields that have a value, or undefined when none has. */
function given<T extends object>(fields: T): Partial<T> | undefined {
  const entries = Object.entries(fields).filter(([, value]) => value !== undefined);
  return entries.length > 0 ? (Object.fromEntries(entries) as Partial<T>) : undefined;
}
