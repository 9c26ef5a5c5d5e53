import type { Command } from 'commander';
import type { Api } from '../../api/client.ts';
import type { LogLine } from '../../model/agents/agent.ts';
import { asLeftOnScreen } from '../../workspace/logs/screen-line.ts';
import { interruption, parseCount, withHost } from '../command.ts';
import { type JsonOption, jsonOption, print, printable, printableJson, progress } from '../output.ts';

interface LogOptions extends JsonOption {
  lines: number;
  search?: string;
  follow?: boolean;
  times?: boolean;
}

export function addLogCommands(program: Command): void {
  program
    .command('logs [name]')
    .description("print an agent's output, or every agent's")
    .option('-n, --lines <n>', 'how many of the last lines', parseCount, 200)
    .option('--search <text>', 'only lines that contain this, in any case')
    .option('-f, --follow', "keep printing one agent's new lines; with --json, one object a line")
    .option('--times', 'put its time before each line')
    .option(...jsonOption)
    .action((name: string | undefined, options: LogOptions, command: Command) => {
      if (options.follow && name === undefined) command.error('error: --follow needs the name of an agent');
      return withHost(command, (api) => showLogs(api, name, options));
    });

  program
    .command('input <name> <text>')
    .description("type a line into a running agent's terminal")
    .action((name: string, text: string, _: unknown, command: Command) =>
      withHost(command, ({ agents }) => agents.terminal.write({ name, text: `${text}\r` })),
    );
}

async function showLogs(api: Api, name: string | undefined, options: LogOptions): Promise<void> {
  const { lines, total, cursor } = await api.agents.logs({
    name,
    search: options.search,
    limit: options.lines,
  });
  const format = (line: LogLine) =>
    [options.times && new Date(line.at).toISOString(), name === undefined && `${line.name} |`, line.text]
      .filter(Boolean)
      .join(' ');
  if (total > lines.length) progress(`The last ${lines.length} of ${total} lines; --lines shows more.`);
  if (!options.follow || name === undefined) return print(options, lines, () => lines.map(format).join('\n'));

  const write = (line: LogLine) =>
    process.stdout.write(`${options.json ? printableJson(line) : printable(format(line))}\n`);
  for (const line of lines) write(line);
  const interrupted = interruption();
  try {
    for await (const text of newLines(api, name, cursor, interrupted)) {
      if (text.toLowerCase().includes(options.search?.toLowerCase() ?? ''))
        write({ name: lines[0]?.name ?? name, at: Date.now(), text });
    }
  } catch (error) {
    if (!interrupted.aborted) throw error;
  }
}

async function* newLines({ agents }: Api, name: string, after: number | undefined, signal: AbortSignal) {
  const maxLineChars = 1_000_000;
  let open = '';
  for (let cursor = after; ; ) {
    const chunk = await agents.terminal.read({ name, after: cursor }, { signal });
    cursor = chunk.cursor;
    if (chunk.skipped > 0) progress(`${chunk.skipped} characters came too fast to follow.`);
    const lines = (open + chunk.text).split('\n');
    open = lines.pop()?.slice(0, maxLineChars) ?? '';
    for (const line of lines) yield asLeftOnScreen(line);
  }
}
