import type { Command } from 'commander';
import { withHost } from '../command.ts';
import { type JsonOption, jsonOption, print, table } from '../output.ts';
import { withEditor } from './editor.ts';
import { printStatuses, reportStart } from './statuses.ts';

export function addGroupCommands(program: Command): void {
  const groups = program.command('groups').description('save sets of agents, and start them in order');

  groups
    .command('ls', { isDefault: true })
    .description('list the groups')
    .option(...jsonOption)
    .action((options: JsonOption, command: Command) =>
      withEditor(command, async (agents) =>
        print(options, (await agents.list()).groups, (saved) =>
          saved.length === 0
            ? 'No groups yet. `conclave groups save GROUP NAME…` makes one.'
            : table(
                saved.map(({ name, members, together }) => [name, members.join(together ? ', ' : ' > ')]),
              ),
        ),
      ),
    );

  groups
    .command('save <group> <names...>')
    .description('make or replace a group; each agent connects before the next starts')
    .option('--together', 'start them all at once instead')
    .action((name: string, members: string[], { together }: { together?: boolean }, command: Command) =>
      withEditor(command, (agents) => agents.groups.save({ name, members, together })),
    );

  groups
    .command('start <group>')
    .description("start a group's agents")
    .option(...jsonOption)
    .action((name: string, options: JsonOption, command: Command) =>
      withHost(command, (api) => reportStart(api, options, api.agents.groups.start({ name }))),
    );

  groups
    .command('stop <group>')
    .description("stop a group's agents, the last first")
    .option(...jsonOption)
    .action((name: string, options: JsonOption, command: Command) =>
      withHost(command, async ({ agents }) => printStatuses(options, await agents.groups.stop({ name }))),
    );

  groups
    .command('remove <group>')
    .description('forget a group; its agents stay')
    .action((name: string, _: unknown, command: Command) =>
      withEditor(command, (agents) => agents.groups.remove({ name })),
    );
}
