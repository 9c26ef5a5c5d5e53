import type { Command } from 'commander';
import { readSecret } from '../input.ts';
import { type JsonOption, jsonOption, print, progress, table } from '../output.ts';
import { withEditor } from './editor.ts';

export function addSecretCommands(program: Command): void {
  const secrets = program.command('secrets').description('store secrets, and give them to chosen agents');

  secrets
    .command('ls', { isDefault: true })
    .description('list the secrets and who gets them, never their values')
    .option(...jsonOption)
    .action((options: JsonOption, command: Command) =>
      withEditor(command, async (agents) =>
        print(options, (await agents.secrets.list()).secrets, (stored) =>
          stored.length === 0
            ? 'No secrets yet. `conclave secrets set NAME` stores one.'
            : table([
                ['NAME', 'GIVEN TO'],
                ...stored.map((secret) => [secret.name, secret.agents.join(', ') || 'no one']),
              ]),
        ),
      ),
    );

  secrets
    .command('set <secret>')
    .description(
      'store a secret, typed unseen or piped in; as an argument it would stay in your shell history',
    )
    .option('--grant <names...>', 'give it to these agents too')
    .action(async (name: string, { grant }: { grant?: string[] }, command: Command) => {
      const value = await readSecret(name);
      await withEditor(command, async (agents) => {
        await agents.secrets.set({ name, value });
        if (grant) await agents.secrets.give({ name, agents: grant });
        const { secrets: stored, keptIn } = await agents.secrets.list();
        if (stored.find((secret) => secret.name === name)?.placeholder)
          progress('This is a stand-in for a key, so it is not masked.');
        progress(
          keptIn === 'file'
            ? 'Stored. With no key ring here, its key is in a file that only you can read.'
            : 'Stored.',
        );
      });
    });

  secrets
    .command('grant <secret> <names...>')
    .description('put a secret in the environment of these agents, from their next start')
    .action((name: string, names: string[], _: unknown, command: Command) =>
      withEditor(command, (agents) => agents.secrets.give({ name, agents: names })),
    );

  secrets
    .command('revoke <secret> <names...>')
    .description('stop giving a secret to these agents, from their next start')
    .action((name: string, names: string[], _: unknown, command: Command) =>
      withEditor(command, (agents) => agents.secrets.revoke({ name, agents: names })),
    );

  secrets
    .command('remove <secret>')
    .description('delete a secret')
    .action((name: string, _: unknown, command: Command) =>
      withEditor(command, (agents) => agents.secrets.remove({ name })),
    );
}
