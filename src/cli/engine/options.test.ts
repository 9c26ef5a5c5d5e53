import { Command } from 'commander';
import { expect, test } from 'vitest';
import { folderWith } from '../../client/test-support/setup.ts';
import { locateWorkspace } from '../../workspace/workspace.ts';
import { addCastOptions, specFromFlags } from './options.ts';
import { withSession } from './session.ts';

test.each([
  ['--gates ehco', /Did you mean "echo"/],
  ['--base-url localhost:8080', /--base-url.*whole address/],
  ['--gates read', /needs a folder.*--root/],
  ['--medium browser', /allow-list.*--allow/],
])('the mistake in %s is explained in flags', async (flags, message) => {
  const command = addCastOptions(new Command())
    .exitOverride()
    .configureOutput({ writeErr() {} });
  await expect(async () => {
    const options = command.parse(flags.split(' '), { from: 'user' }).opts();
    await withSession(locateWorkspace(folderWith()), options, async (session) =>
      session.blueprint(specFromFlags(options)),
    );
  }).rejects.toThrow(message);
});
