import { type Command, InvalidArgumentError, Option } from 'commander';
import { ConclaveError } from '../../base/errors.ts';
import { formatDuration } from '../../base/format.ts';
import {
  baseUrlOf,
  PresetName,
  type Price,
  type ProviderList,
  ProviderName,
  type ProviderSettings,
  presets,
} from '../../model/llm/providers.ts';
import type { Providers } from '../../workspace/providers.ts';
import { parseMoney, parseTokenCount } from '../amounts.ts';
import { workspaceOf } from '../command.ts';
import { readSecret } from '../input.ts';
import { type JsonOption, jsonOption, print, progress, table } from '../output.ts';
import { effortOption, extraOption, parseUrl } from './options.ts';

interface AddOptions extends ProviderSettings, JsonOption {
  default?: boolean;
  key: boolean;
}

/** These commands edit the settings files directly, under their lock. A running host follows the change. */
async function providersOf(command: Command): Promise<Providers> {
  const workspace = workspaceOf(command);
  const { openConfig } = await import('../../workspace/config.ts');
  return openConfig(workspace).providers;
}

export function addProviderCommands(program: Command): void {
  const providers = program.command('providers').description('set up the models that casts and agents use');

  providers
    .command('ls', { isDefault: true })
    .description('list the providers, never their keys')
    .option(...jsonOption)
    .action(async (options: JsonOption, command: Command) =>
      print(options, rowsOf(await providersOf(command)), describe),
    );

  providers
    .command('add')
    .description('add a provider, or replace the one of that name; its key is typed unseen or piped in')
    .argument('<name>', 'what to call it', parseName)
    .addOption(
      new Option('--preset <kind>', 'who serves it; custom is any OpenAI-compatible server')
        .choices(PresetName.options)
        .makeOptionMandatory(),
    )
    .requiredOption('--model <name>', "the model; for Azure, the deployment's name", parseModel)
    .option('--base-url <url>', "the preset's own by default; azure and custom have none", parseUrl)
    .option('--default', 'use it wherever no other is named, as the first one is')
    .option('--no-key', 'ask for no key, and keep any that is stored for this name and address')
    .addOption(effortOption())
    .addOption(extraOption())
    .option('--window <tokens>', "the model's context window", parseTokenCount)
    .option(
      '--price <input,output[,cached]>',
      'dollars for a million tokens; else the list price',
      parsePrice,
    )
    .option(...jsonOption)
    .action(add);

  providers
    .command('key <name>')
    .description('store your key for a provider of conclave.json; it is typed unseen or piped in')
    .option(...jsonOption)
    .action(async (name: string, options: JsonOption, command: Command) => {
      const stored = await providersOf(command);
      const address = stored.addressOf(name);
      stored.allowKey(name, address, (await readKey(`the API key for ${address}`)) ?? '');
      print(options, { name, address }, () => `Stored. The key goes only to ${address}.`);
    });

  providers
    .command('allow <name>')
    .description('let your stored key go to the address that conclave.json now gives its provider')
    .option(...jsonOption)
    .action(async (name: string, options: JsonOption, command: Command) => {
      const stored = await providersOf(command);
      const address = stored.addressOf(name);
      stored.allowKey(name, address);
      print(options, { name, address }, () => `The key of ${name} now goes to ${address}.`);
    });

  providers
    .command('test')
    .description('have the model call a tool and take its result; exits 1 if it cannot')
    .argument('[name]', 'the default provider if left out')
    .option(...jsonOption)
    .action(test);

  providers
    .command('remove <name>')
    .description('remove a provider and its key')
    .option(...jsonOption)
    .action(async (name: string, options: JsonOption, command: Command) => {
      const stored = await providersOf(command);
      const wasDefault = stored.list().default === name;
      stored.remove(name);
      progress(`Removed ${name}.${wasDefault ? ' No provider is the default now.' : ''}`);
      print(options, { removed: name }, () => '');
    });
}

async function add(
  name: string,
  { json, key, default: asDefault, ...settings }: AddOptions,
  command: Command,
): Promise<void> {
  const providers = await providersOf(command);
  const { label, needsKey, baseUrl } = presets[settings.preset];
  if (!baseUrlOf(settings))
    throw new ConclaveError('no_address', `${label} has no usual address.`, {
      hint: 'Give it with --base-url.',
    });
  const replaced = providers.list().providers.some((provider) => provider.name === name);
  const apiKey = key ? await readKey(needsKey ? 'the API key' : 'the API key (Enter for none)') : undefined;
  const form = { name, settings, apiKey };
  if (needsKey && baseUrlOf(settings) === baseUrl && !providers.fromForm(form).apiKey && key)
    throw new ConclaveError('key_required', `${label} needs an API key.`, {
      hint: 'Type it or pipe it in. To add it later, pass --no-key.',
    });
  providers.save(form);
  if (asDefault) providers.setDefault(name);
  const row = rowsOf(providers).find((provider) => provider.name === name);
  progress(
    `${replaced ? 'Replaced' : 'Added'} ${name}${row?.default ? ', the default' : ''}. \`conclave providers test ${name}\` tries it.`,
  );
  print({ json }, row, () => '');
}

async function readKey(prompt: string): Promise<string | undefined> {
  const key = (await readSecret(prompt)).trim();
  if (!/\s/.test(key)) return key || undefined;
  throw new ConclaveError('bad_key', 'An API key is one word, and this has several.', {
    hint: 'Pipe in the key alone.',
  });
}

async function test(name: string | undefined, options: JsonOption, command: Command): Promise<void> {
  const provider = (await providersOf(command)).resolve({ provider: name }, process.env);
  if (!provider)
    throw new ConclaveError('no_model', 'No provider is the default.', {
      hint: 'Name one, or add one with `conclave providers add`.',
    });
  const { testConnection } = await import('../../engine/providers/connection-test.ts');
  const outcome = await testConnection(provider);
  print(options, outcome, () =>
    outcome.ok ? `${provider.model} called a tool and took its result in ${formatDuration(outcome.ms)}.` : '',
  );
  if (!outcome.ok) throw ConclaveError.from(outcome.error);
}

type Row = ProviderList['providers'][number] & { default: boolean };

function rowsOf(stored: Providers): Row[] {
  const list = stored.list();
  return list.providers.map((provider) => ({ ...provider, default: provider.name === list.default }));
}

function describe(rows: Row[]): string {
  if (rows.length === 0) return 'No providers yet. `conclave providers add` sets one up.';
  return table([
    ['NAME', 'PRESET', 'MODEL', 'ADDRESS', 'KEY'],
    ...rows.map((row) => [
      row.default ? `${row.name} (default)` : row.name,
      row.preset,
      row.effort ? `${row.model} (effort ${row.effort})` : row.model,
      baseUrlOf(row),
      row.withheld ? 'stored for another address' : row.hasKey ? 'stored' : 'none',
    ]),
  ]);
}

function parseName(text: string): string {
  const { error } = ProviderName.safeParse(text);
  if (error) throw new InvalidArgumentError(`${error.issues[0]?.message}.`);
  return text;
}

function parseModel(text: string): string {
  if (text.trim()) return text.trim();
  throw new InvalidArgumentError("Give the model's name.");
}

function parsePrice(text: string): Price {
  const amounts = text.split(',').map((amount) => (amount.trim() ? parseMoney(amount) : Number.NaN));
  const [input, output, cached] = amounts;
  const valid = amounts.length <= 3 && amounts.every((amount) => Number.isFinite(amount));
  if (valid && input !== undefined && output !== undefined) return { input, output, cached };
  throw new InvalidArgumentError('Give two or three amounts, such as 3,15,0.3.');
}
