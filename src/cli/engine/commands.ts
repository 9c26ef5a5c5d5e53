import { type Command, Option } from 'commander';
import { parsePort, workspaceOf } from '../command.ts';
import { addCastOptions, imageOption } from './options.ts';
import { addProviderCommands } from './providers.ts';

export function addEngineCommands(program: Command): void {
  const add = (name: 'cast' | 'chat' | 'http' | 'acp', description: string) => {
    const command = addCastOptions(program.command(name).description(description));
    return command.action(async () => {
      const actions = await import('./actions.ts');
      const options = command.opts();
      const [intent = ''] = command.args;
      await actions.withSession(workspaceOf(command), options, (session) =>
        actions[name](session, options, intent),
      );
    });
  };

  add('cast', 'have a model carry out one intent, and print its answer')
    .argument('<intent>', 'what to do; - reads it from standard input')
    .addOption(imageOption('show it an image; may be repeated'))
    .option('--json', 'print JSON');
  add('chat', 'talk with one entity, a line at a time')
    .addOption(imageOption('show it an image with your first line; may be repeated'))
    // A resumed entity keeps its identity; only a fork can have another.
    .addOption(
      new Option('--resume <entity>', 'go on with an earlier one').conflicts(['system', 'effort', 'extra']),
    )
    .option('--json', 'print JSON');
  add('http', 'serve casts and entities over HTTP, behind a token')
    .option('--port <n>', 'any free one by default', parsePort)
    .option('--json', 'print JSON');
  add('acp', 'serve an editor over the Agent Client Protocol, on standard input and output').option(
    '--check',
    'only check the flags and the model',
  );
  addProviderCommands(program);
}
