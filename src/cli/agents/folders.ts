import { type Command, Option } from 'commander';
import { Template } from '../../model/agents/agent.ts';
import { removalEffects } from '../../model/agents/edits.ts';
import { type JsonOption, jsonOption, print, progress, table } from '../output.ts';
import { withEditor } from './editor.ts';
import { addImportCommand } from './import.ts';

export function addFolderCommands(program: Command): void {
  program
    .command('new <name>')
    .description('make an agent from a template')
    .addOption(
      new Option('-t, --template <template>', 'what to start from')
        .choices(Template.options)
        .default('typescript'),
    )
    .addOption(
      new Option('--a2a <url>', 'stand for the A2A agent at this address').implies({ template: 'a2a' }),
    )
    .option(...jsonOption)
    .action((name: string, options: JsonOption & { template: Template; a2a?: string }, command: Command) =>
      withEditor(command, async (agents) =>
        print(
          options,
          await agents.create({ name, template: options.template, url: options.a2a }),
          ({ folder }) => folder,
        ),
      ),
    );

  addImportCommand(program);

  program
    .command('trust <names...>')
    .description('let imported agents run')
    .action((names: string[], _: unknown, command: Command) =>
      withEditor(command, async (agents) => {
        for (const name of names) progress(`${(await agents.trust({ name })).name} may run.`);
      }),
    );

  program
    .command('remove <names...>')
    .description("move agents to the workspace's trash, or drop instances")
    .action((names: string[], _: unknown, command: Command) =>
      withEditor(command, async (agents) => {
        for (const name of names) {
          const row = await agents.get({ name });
          const { stopped, groups } = removalEffects(row, await agents.list());
          const trashed = await agents.remove({ name });
          if (stopped.length > 0) progress(`Stopped ${stopped.join(', ')}.`);
          progress(
            trashed
              ? `${trashed.agent} is in the trash; \`conclave restore\` brings it back.`
              : `${name} is removed.`,
          );
          if (trashed && row.linked) progress(`Its project stays at ${row.root}.`);
          for (const group of groups)
            progress(
              `The group ${group} cannot start until ${name} is back, or you save it without ${name}.`,
            );
        }
      }),
    );

  program
    .command('restore <name>')
    .description('bring an agent back from the trash, by its name or its id there')
    .option(...jsonOption)
    .action((id: string, options: JsonOption, command: Command) =>
      withEditor(command, async (agents) =>
        print(options, await agents.trash.restore({ id }), ({ folder }) => folder),
      ),
    );

  program
    .command('trash')
    .description('list the removed agents')
    .option('--empty', 'delete them for good')
    .option(...jsonOption)
    .action((options: JsonOption & { empty?: boolean }, command: Command) =>
      withEditor(command, async (agents) => {
        if (options.empty) await agents.trash.empty();
        print(options, await agents.trash.list(), (trashed) =>
          trashed.length === 0
            ? 'The trash is empty.'
            : table([
                ['NAME', 'REMOVED', 'ID'],
                ...trashed.map(({ agent, removedAt, id }) => [
                  agent,
                  new Date(removedAt).toLocaleString(),
                  id,
                ]),
              ]),
        );
      }),
    );
}
