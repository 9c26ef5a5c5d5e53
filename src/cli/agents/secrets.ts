import type { Command } from 'commander';
import type { Api } from '../../api/client.ts';
import { withAnyHost } from '../command.ts';
import { readSecret } from '../input.ts';
import { type JsonOption, jsonOption, print, progress, table } from '../output.ts';

export function addSecretCommands(program: Command): void {
  const secrets = program.command('secrets').description('store secrets, and give them to chosen agents');

  secrets
    .command('ls', { isDefault: true })
    .description('list the secrets and who gets them, never their values')
    .option(...jsonOption)
    .action((options: JsonOption, command: Command) =>
      withAnyHost(command, async ({ agents }) =>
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
      await withAnyHost(command, async (api) => {
        await api.agents.secrets.set({ name, value });
        if (grant) await changeGrant(api, name, (held) => [...held, ...grant]);
        const { keptIn } = await api.agents.secrets.list();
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
      withAnyHost(command, (api) => changeGrant(api, name, (held) => [...held, ...names])),
    );

  secrets
    .command('revoke <secret> <names...>')
    .description('stop giving a secret to these agents, from their next start')
    .action((name: string, names: string[], _: unknown, command: Command) =>
      withAnyHost(command, async (api) => {
        await changeGrant(api, name, async (held) => {
          // A grant outlives a folder that was deleted by hand.
          const agentOf = async (each: string) =>
            held.includes(each) ? each : (await api.agents.get({ name: each })).agent;
          const revoked = await Promise.all(names.map(agentOf));
          return held.filter((agent) => !revoked.includes(agent));
        });
      }),
    );

  secrets
    .command('remove <secret>')
    .description('delete a secret')
    .action((name: string, _: unknown, command: Command) =>
      withAnyHost(command, ({ agents }) => agents.secrets.remove({ name })),
    );
}

async function changeGrant(
  { agents }: Api,
  name: string,
  change: (held: string[]) => string[] | Promise<string[]>,
): Promise<void> {
  const held = (await agents.secrets.list()).secrets.find((secret) => secret.name === name)?.agents ?? [];
  await agents.secrets.grant({ name, agents: await change(held) });
}
