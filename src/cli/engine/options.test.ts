import { Command } from 'commander';
import { expect, test } from 'vitest';
import { folderWith } from '../../client/test-support/setup.ts';
import { locateWorkspace } from '../../workspace/workspace.ts';
import { addCastOptions, imageOption, specFromFlags } from './options.ts';
import { withSession } from './session.ts';

test.each([
  ['--gates ehco', /Did you mean "echo"/],
  ['--base-url localhost:8080', /--base-url.*whole address/],
  ['--max-cost $0', /--max-cost.*above 0/],
  ['--max-cost 1,000', /--max-cost.*two ways/],
  ['--image .', /--image.*This is a folder/],
  ['--max-tokens lots', /--max-tokens.*500k/],
  ['--gates read', /needs a folder.*--root/],
  ['--medium browser', /allow-list.*--allow/],
])('the mistake in %s is explained in flags', async (flags, message) => {
  const command = addCastOptions(new Command())
    .addOption(imageOption(''))
    .exitOverride()
    .configureOutput({ writeErr() {} });
  await expect(async () => {
    const options = command.parse(flags.split(' '), { from: 'user' }).opts();
    await withSession(locateWorkspace(folderWith()), options, async (session) =>
      session.blueprint(specFromFlags(options)),
    );
  }).rejects.toThrow(message);
});

test('wards are read as amounts of a budget are', () => {
  const flags = ['--max-cost', '$0,50', '--max-tokens', '50k'];
  const options = addCastOptions(new Command()).parse(flags, { from: 'user' }).opts();
  expect(specFromFlags(options).wards).toMatchObject({ maxCost: 0.5, maxTokens: 50_000 });
});
