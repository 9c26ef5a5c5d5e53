import type { Command } from 'commander';
import { expect, test } from 'vitest';
import { program } from '../src/cli/program.ts';

const intro = `# Command line

In a checkout the command is \`node bin/conclave.js\`, which does its own set-up first. Data goes to standard output and progress to
standard error, and a failure exits non-zero. This page is made from the commands themselves, by \`npm run accept\`.
`;

const cell = (text: string) => text.replaceAll('|', '\\|');

function describe(command: Command, path: string[] = []): string[] {
  const help = command.createHelp();
  const name = [...path, command.name()];
  const words = command.registeredArguments.map((argument) => {
    const word = argument.name() + (argument.variadic ? '...' : '');
    return argument.required ? `<${word}>` : `[${word}]`;
  });
  const rows = [
    ...help.visibleArguments(command).map((each) => [each.name(), help.argumentDescription(each)]),
    ...command.options
      .filter(({ hidden }) => !hidden)
      .map((each) => [each.flags, help.optionDescription(each)]),
  ].flatMap(([term, meaning]) => (meaning ? `| \`${cell(term)}\` | ${cell(meaning)} |` : []));
  const aliases = command.aliases().map((alias) => ` Also \`${alias}\`.`);
  const summary = `${command.description().replace(/^./, (first) => first.toUpperCase())}.${aliases.join('')}`;
  return [
    `${path.length > 1 ? '###' : '##'} \`${[...name, ...words].join(' ')}\`\n`,
    `${command.parent ? summary : 'These go with any command.'}\n`,
    ...(rows.length > 0 ? [['| Takes | Meaning |', '| --- | --- |', ...rows, ''].join('\n')] : []),
    ...command.commands.flatMap((child) => describe(child, name)),
  ];
}

test('the reference lists every command and flag, so that none changes unnoticed', async () => {
  await expect([intro, ...describe(program)].join('\n')).toMatchFileSnapshot('cli.md');
});
