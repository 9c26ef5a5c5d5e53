import { type Command, InvalidArgumentError } from 'commander';
import { ConclaveError, describeError } from '../../base/errors.ts';
import { plural } from '../../base/format.ts';
import type { ReplayResult } from '../../evaluation/replay/replay.ts';
import { parseCount, untilInterrupted, withHost, workspaceOf } from '../command.ts';
import { print, progress } from '../output.ts';

/** Unchanged answers shown around a changed one. */
const CONTEXT = 2;

export function addDebuggerCommands(program: Command): void {
  program
    .command('trace')
    .description('show what each agent did with a message, and why')
    .argument('[id]', 'a message; by default the last that an agent acted or failed on', (id) =>
      parseCount(id.replace(/^#/, '')),
    )
    .option('--json', 'print the trail as JSON')
    .action(async (id: number | undefined, options, command: Command) => {
      const { printTrail } = await import('../../model/debugger/trail.ts');
      print(options, await withHost(command, (api) => api.debugger.trail({ id })), printTrail);
    });

  program
    .command('replay')
    .description('play a scenario to fresh agents, and fail if their answers changed')
    .argument('<file>', 'a scenario saved from the app')
    .option('--timeout <seconds>', 'how much longer than recorded an answer may take', parseSeconds, 10)
    .option('--real-time', 'keep the recorded pauses between inputs')
    .option('--json', 'print the result as JSON')
    .action(
      async (file: string, options: { timeout: number; realTime?: true; json?: true }, command: Command) => {
        const { readScenario } = await import('../../evaluation/replay/scenario-file.ts');
        const { replayScenario } = await import('../../evaluation/replay/replay.ts');
        const scenario = readScenario(file);
        const interrupt = new AbortController();
        void untilInterrupted().then(() =>
          interrupt.abort(new ConclaveError('interrupted', 'The replay was interrupted.')),
        );
        progress(
          `Replaying ${plural(scenario.messages.length, 'message')} with ${scenario.agents.join(', ')}`,
        );
        const result = await replayScenario(scenario, {
          workspace: workspaceOf(command),
          timeoutMs: options.timeout * 1000,
          realTime: options.realTime,
          signal: interrupt.signal,
        });
        print(options, result, describeReplay);
        if (!result.passed) process.exitCode = 1;
      },
    );

  program
    .command('mcp')
    .description('serve the workspace to a coding assistant, over MCP on standard input and output')
    .action(async (_options, command: Command) => {
      const { serveMcp } = await import('./mcp.ts');
      serveMcp(workspaceOf(command));
    });
}

function parseSeconds(text: string): number {
  if (Number(text) > 0 && Number(text) <= 86_400) return Number(text);
  throw new InvalidArgumentError('Give a number of seconds above 0, up to 86400.');
}

function describeReplay({ passed, agents, failures }: ReplayResult): string {
  const marks = { same: ' ', missing: '-', extra: '+' };
  const lines = agents.flatMap(({ agent, changes }) => {
    const isNearChange = (at: number) =>
      changes.slice(Math.max(0, at - CONTEXT), at + CONTEXT + 1).some(({ type }) => type !== 'same');
    if (changes.every(({ type }) => type === 'same'))
      return `${agent}: ${plural(changes.length, 'answer')}, as recorded`;
    const body = changes.flatMap(({ type, payload }, at) => {
      if (isNearChange(at)) return `${marks[type]} ${payload}`;
      return at === 0 || isNearChange(at - 1) ? '  …' : [];
    });
    return [`--- ${agent}, recorded`, `+++ ${agent}, now`, ...body];
  });
  const errors = failures.map(({ name, error }) => `${name} failed: ${describeError(error)}`);
  return [...lines, ...errors, passed ? 'Passed.' : 'Failed.'].join('\n');
}
