import type { Command } from 'commander';
import { expect, test } from 'vitest';
import { program } from '../src/cli/program.ts';

const intro = `# Command line

In a checkout the command is \`node bin/conclave.js\`, which does its own set-up first. Every command takes \`--workspace DIR\`;
the default is the current folder if it has \`agents/\`, else \`~/Conclave\`. Data goes to standard output and progress to standard
error, and a failure exits non-zero. This page is made from the commands themselves, by \`npm run accept\`.
`;

const cell = (text: string) => text.replaceAll('|', '\\|');

function describe(command: Command, parent: string): string[] {
  const help = command.createHelp();
  const name = `${parent} ${command.name()}`;
  const words = command.registeredArguments.map(({ required, variadic }, at) => {
    const word = command.registeredArguments[at].name() + (variadic ? '...' : '');
    return required ? `<${word}>` : `[${word}]`;
  });
  const rows = [
    ...help.visibleArguments(command).map((each) => [each.name(), help.argumentDescription(each)]),
    ...command.options
      .filter(({ hidden }) => !hidden)
      .map((each) => [each.flags, help.optionDescription(each)]),
  ].flatMap(([term, meaning]) => (meaning ? `| \`${cell(term)}\` | ${cell(meaning)} |` : []));
  const aliases = command.aliases().map((alias) => ` Also \`${alias}\`.`);
  return [
    `${parent === 'conclave' ? '##' : '###'} \`${[name, ...words].join(' ')}\`\n`,
    `${command.description().replace(/^./, (first) => first.toUpperCase())}.${aliases.join('')}\n`,
    ...(rows.length > 0 ? [['| Takes | Meaning |', '| --- | --- |', ...rows, ''].join('\n')] : []),
    ...command.commands.flatMap((child) => describe(child, name)),
  ];
}

test('the reference lists every command and flag, so that none changes unnoticed', async () => {
  const sections = program.commands.flatMap((command) => describe(command, 'conclave'));
  await expect([intro, ...sections].join('\n')).toMatchFileSnapshot('cli.md');
});
