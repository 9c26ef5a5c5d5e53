import { type Command, Option } from 'commander';
import { parseCount, parseSeconds } from '../command.ts';
import { jsonOption } from '../output.ts';

const conversations = () => import('./conversations.ts');

export function addChatCommands(program: Command): void {
  program
    .command('ask')
    .description('ask a running agent, and print its answer')
    .argument('<agent>', 'an agent that answers')
    .argument('<payload>', 'JSON, or else text; - reads it from standard input')
    .option('--timeout <seconds>', 'cancel the work after this long; 120 by default', parseSeconds)
    .option('--conversation <id>', 'go on with this conversation, or begin one under this name')
    .addOption(
      new Option('-c, --continue', 'go on with the latest conversation with this agent').conflicts(
        'conversation',
      ),
    )
    .option(...jsonOption)
    .action(async (agent, payload, options, command) =>
      (await import('./ask.ts')).ask(agent, payload, options, command),
    );

  const group = program
    .command('conversations')
    .description('read what was asked in the chat and with `ask`');
  group
    .command('ls', { isDefault: true })
    .description('list the latest conversations, newest first')
    .option('--agent <name>', 'only those with this agent')
    .option('-n, --limit <n>', 'how many; 50 by default', parseCount)
    .option(...jsonOption)
    .action(async (options, command) => (await conversations()).list(options, command));
  group
    .command('show <id>')
    .description("print a conversation's questions and answers")
    .option(...jsonOption)
    .action(async (id, options, command) => (await conversations()).show(id, options, command));
  group
    .command('remove <id>')
    .description('remove a conversation; its messages and turns stay')
    .option(...jsonOption)
    .action(async (id, options, command) => (await conversations()).remove(id, options, command));
}
