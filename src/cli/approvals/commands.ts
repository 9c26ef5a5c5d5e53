import type { Command } from 'commander';
import { formatUptime } from '../../model/agents/status-text.ts';
import type { Approval } from '../../model/approvals.ts';
import { withHost } from '../command.ts';
import { type JsonOption, jsonOption, print } from '../output.ts';

export function addApprovalCommands(program: Command): void {
  const approvals = program.command('approvals').description('answer the calls that wait for your consent');

  approvals
    .command('ls', { isDefault: true })
    .description('show each call that waits, in any agent')
    .option(...jsonOption)
    .action((options: JsonOption, command: Command) =>
      withHost(command, async ({ loom }) =>
        print(options, await loom.approvals(), (waiting) =>
          waiting.length === 0
            ? 'Nothing is waiting for approval.'
            : waiting.map(describeApproval).join('\n\n'),
        ),
      ),
    );

  for (const verb of ['allow', 'deny'] as const) {
    const allow = verb === 'allow';
    approvals
      .command(verb)
      .description(allow ? 'let a waiting call run' : 'refuse a waiting call; its agent is told, and goes on')
      .argument('<id>', 'as `conclave approvals ls` shows it')
      .option(...jsonOption)
      .action((id: string, options: JsonOption, command: Command) =>
        withHost(command, async ({ loom }) => {
          const answered = { ...(await loom.approve({ id: id.toLowerCase(), allow })), allowed: allow };
          print(
            options,
            answered,
            ({ agent, call }) => `${allow ? 'Allowed' : 'Denied'} ${call.gate} for ${agent || 'a cast'}.`,
          );
        }),
      );
  }
}

/** Shows the call whole, since what is left out would be approved unseen. */
export function describeApproval({ id, agent, at, call, diff, changed }: Approval): string {
  const heading = `${id}  ${agent || 'A cast'} wants to call ${call.gate} (waiting for ${formatUptime(Date.now() - at)})`;
  const warning = changed ? '\nThis is no longer the change that you allowed.' : '';
  return `${heading}${warning}\n${(diff ?? call.args).trimEnd().replace(/^/gm, '    ')}`;
}
