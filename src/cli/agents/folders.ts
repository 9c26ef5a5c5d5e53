import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { type Command, Option } from 'commander';
import { Template } from '../../model/agents/agent.ts';
import { removalEffects } from '../../model/agents/edits.ts';
import { type JsonOption, jsonOption, print, progress, table } from '../output.ts';
import { withEditor } from './editor.ts';

export function addFolderCommands(program: Command): void {
  program
    .command('new <name>')
    .description('make an agent from a template')
    .addOption(
      new Option('-t, --template <template>', 'what to start from')
        .choices(Template.options)
        .default('typescript'),
    )
    .option(...jsonOption)
    .action((name: string, options: JsonOption & { template: Template }, command: Command) =>
      withEditor(command, async (agents) =>
        print(options, await agents.create({ name, template: options.template }), ({ folder }) => folder),
      ),
    );

  program
    .command('import <source>')
    .description('copy in an agent, or a folder of them, from a folder or a git URL')
    .option('--name <name>', 'a new name for the agent; or, of several, the one to take')
    .option('--trust', 'let them run with no further question')
    .option(...jsonOption)
    .action((given: string, options: JsonOption & { name?: string; trust?: boolean }, command: Command) =>
      withEditor(command, async (agents) => {
        // A relative path is resolved here, since the host's working folder is not this command's.
        const source = existsSync(given) || !given.includes(':') ? resolve(given) : given;
        let { imported, skipped } = await agents.importNew({ source, name: options.name });
        for (const { name, reason } of skipped) progress(`Left out: ${name}. ${reason}`);
        if (options.trust) imported = await Promise.all(imported.map(({ name }) => agents.trust({ name })));
        print(options, imported, () => table(imported.map(({ name, folder }) => [name, folder])));
        if (!options.trust)
          progress('Read the code; `conclave trust NAME` then lets it run, with all your rights.');
      }),
    );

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
          const { stopped, groups } = removalEffects(await agents.get({ name }), await agents.list());
          const trashed = await agents.remove({ name });
          if (stopped.length > 0) progress(`Stopped ${stopped.join(', ')}.`);
          progress(
            trashed
              ? `${trashed.agent} is in the trash; \`conclave restore\` brings it back.`
              : `${name} is removed.`,
          );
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
