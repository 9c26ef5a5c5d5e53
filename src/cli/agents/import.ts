import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { createInterface } from 'node:readline/promises';
import type { Command } from 'commander';
import { describeError } from '../../base/errors.ts';
import { type AgentInfo, statusError } from '../../model/agents/agent.ts';
import type { ImportRequest } from '../../model/agents/edits.ts';
import { clearEntry, type FoundProject } from '../../model/agents/projects.ts';
import { type JsonOption, jsonOption, print, progress, table } from '../output.ts';
import { withEditor } from './editor.ts';

interface ImportOptions extends JsonOption, Pick<ImportRequest, 'name' | 'entry' | 'link'> {
  pick?: string[];
  list?: boolean;
  trust?: boolean;
}

export function addImportCommand(program: Command): void {
  program
    .command('import <source>')
    .description('copy in an agent, or a folder of them, from a folder or a git URL')
    .option('--name <name>', 'a new name for the agent; or, of several, the one to take')
    .option('--list', 'only list the projects that it holds, with what would start each')
    .option('--pick <paths...>', 'of several, those to take, by path or name')
    .option('--entry <entry>', 'the file or script that starts it, in place of the guess')
    .option('--link', 'run it where it lies, and copy nothing')
    .option('--trust', 'let them run with no further question')
    .option(...jsonOption)
    .action((given: string, options: ImportOptions, command: Command) =>
      withEditor(command, async (agents) => {
        // A relative path is resolved here, since the host's working folder is not this command's.
        const source = existsSync(given) || !given.includes(':') ? resolve(given) : given;
        if (options.list) {
          const found = await agents.find({ source });
          return print(options, found, listing);
        }
        const { name, entry, link } = options;
        const mayAsk =
          process.stdin.isTTY && process.stderr.isTTY && !options.json && !(name ?? entry ?? options.pick);
        const pick = mayAsk
          ? await askWhich(await agents.find({ source }))
          : options.pick?.map((path) => ({ path }));
        let { imported, skipped } = await agents.importNew({
          source,
          name,
          entry,
          link,
          pick,
          asListed: mayAsk,
        });
        for (const { name, reason } of skipped) progress(`Left out: ${name}. ${reason}`);
        if (options.trust) imported = await Promise.all(imported.map(({ name }) => agents.trust({ name })));
        print(options, imported, () => table(imported.map(({ name, folder }) => [name, folder])));
        for (const line of imported.flatMap(describeStart)) progress(line);
        if (!options.trust)
          progress('Read the code; `conclave trust NAME` then lets it run, with all your rights.');
      }),
    );

  program
    .command('entries <name>')
    .description("list the ways to start an agent's project; `config --entry` chooses one")
    .option(...jsonOption)
    .action((name: string, options: JsonOption, command: Command) =>
      withEditor(command, async (agents) => {
        const [{ entry: chosen }, entries] = await Promise.all([
          agents.get({ name }),
          agents.entries({ name }),
        ]);
        print(
          options,
          entries,
          () =>
            table(entries.map(({ entry, about }) => [entry === chosen ? '*' : '', entry, about])) ||
            'None was found.',
        );
      }),
    );
}

function describeStart({ name, kind, entry, status, root, linked }: AgentInfo): string[] {
  const error = statusError(status);
  if (error) return [`${name}: ${describeError(error)}`];
  const place = linked ? `, in ${root}` : '';
  return entry && (kind === 'project' || linked) ? [`${name} starts from "${entry}"${place}.`] : [];
}

const likelyEntries = ({ entries }: FoundProject) => entries.filter(({ likely }) => likely);

function listing(found: FoundProject[]): string {
  function starts(project: FoundProject): string {
    const names = likelyEntries(project).map(({ entry }) => entry);
    return (names.length > 2 ? [names[0], `${names.length - 1} others`] : names).join(' or ');
  }
  return table([
    ['PATH', 'NAME', 'STARTS FROM', 'INSTALLS FROM'],
    ...found.map((each) => [each.path, each.name, starts(each), each.installsFrom ?? '']),
  ]);
}

/** Asks in the terminal, but only where there are several projects, or several likely entries. */
async function askWhich(found: FoundProject[]): Promise<ImportRequest['pick']> {
  const rows = found.map(({ path, byDefault }) => ({ cells: [path], byDefault }));
  const chosen = found.length > 1 ? await choose('Which to import? Numbers', found, rows) : found;
  const pick = [];
  for (const project of chosen) {
    const entries = likelyEntries(project);
    const rows = entries.map(({ entry, about }, index) => ({
      cells: [entry, about],
      byDefault: index === 0,
    }));
    const isClear = entries.length === 0 || clearEntry(entries) !== undefined;
    const [choice] = isClear ? [] : await choose(`What starts ${project.name}? A number`, entries, rows);
    pick.push({ path: project.path, entry: choice?.entry });
  }
  return pick;
}

async function choose<T>(
  question: string,
  items: T[],
  rows: { cells: string[]; byDefault: boolean }[],
): Promise<T[]> {
  progress(
    table(rows.map(({ cells, byDefault }, index) => [`${index + 1}${byDefault ? '*' : ''}`, ...cells])),
  );
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  try {
    for (;;) {
      const words = (await terminal.question(`${question}, or Enter for *: `)).match(/[^\s,]+/g);
      if (!words) return items.filter((_, index) => rows[index]?.byDefault);
      const chosen = words.flatMap((word) => items[Number(word) - 1] ?? []);
      if (chosen.length === words.length) return chosen;
      progress(`Use the numbers 1 to ${items.length}.`);
    }
  } finally {
    terminal.close();
  }
}
