import type { Command } from 'commander';
import type { NotedTurn, SpanAddress } from '../../api/spans.ts';
import { formatDuration } from '../../base/format.ts';
import { edgeWords, type ProgramGraph } from '../../model/loom/program-graph.ts';
import type { TimedStep } from '../../model/loom/spans.ts';
import { withEditor } from '../agents/editor.ts';
import { parsePort, withAnyHost } from '../command.ts';
import { type JsonOption, jsonOption, print, progress, table } from '../output.ts';

export function addSpanCommands(program: Command): void {
  const spans = program
    .command('spans')
    .description("see a program's agents, nodes and tools through OpenTelemetry");

  for (const [word, instrument, description] of [
    ['on', true, "install and start the instrumentor of an agent's framework, from its next start"],
    ['off', false, 'start an agent without the instrumentor'],
  ] as const) {
    spans
      .command(`${word} <name>`)
      .description(description)
      .option(...jsonOption)
      .action((name: string, options: JsonOption, command: Command) =>
        withEditor(command, async (agents) => {
          await agents.config.change({ name, instrument });
          print(options, { name, instrument }, () => `Spans are ${word} for ${name}, from its next start.`);
        }),
      );
  }

  spans
    .command('address')
    .description('print the variables with which a program that Conclave did not start sends spans')
    .option('--port <n>', 'move the address to this port', parsePort)
    .option('--new-token', 'replace the token')
    .option(...jsonOption)
    .action((options: JsonOption & { port?: number; newToken?: boolean }, command: Command) =>
      withAnyHost(command, async (api) => {
        print(
          options,
          await api.spans.open({ port: options.port, newToken: options.newToken }),
          describeAddress,
        );
        progress('Spans are taken there while the app or `conclave serve` runs in this workspace.');
      }),
    );

  spans
    .command('close')
    .description('stop taking spans from programs that Conclave did not start, and forget the token')
    .option(...jsonOption)
    .action((options: JsonOption, command: Command) =>
      withAnyHost(command, async (api) => {
        await api.spans.close();
        print(options, { closed: true }, () => 'No spans are taken from outside now.');
      }),
    );

  spans
    .command('graph <name>')
    .description("print a program's agents, nodes, tools and hand-offs, as the Flow view draws them")
    .option(...jsonOption)
    .action((agent: string, options: JsonOption, command: Command) =>
      withAnyHost(command, async (api) =>
        print(options, await api.spans.graph({ agent }), (graph) => describeGraph(agent, graph)),
      ),
    );

  spans
    .command('turns <id>')
    .description(
      'print who took each turn of the thread that holds this turn or entity, and its tools’ times',
    )
    .option(...jsonOption)
    .action((id: string, options: JsonOption, command: Command) =>
      withAnyHost(command, async (api) => print(options, await api.spans.turns({ id }), describeTurns)),
    );
}

function describeAddress({ variables }: SpanAddress): string {
  return Object.entries(variables)
    .map(([name, value]) => `${name}=${value}`)
    .join('\n');
}

function describeGraph(agent: string, { source, parts, edges }: ProgramGraph): string {
  if (parts.length === 0) return `The loom has no model call or span of a program named "${agent}".`;
  const names = new Map(parts.map(({ id, name }) => [id, name || agent]));
  const rows = parts.map(({ kind, name, runs, errors, ms, running }) =>
    [
      kind,
      name || agent,
      runs,
      errors,
      ms === undefined ? '' : formatDuration(ms),
      running ? 'running' : '',
    ].map(String),
  );
  const lines = edges.map(
    (edge) => `${names.get(edge.source)} ${edgeWords[edge.kind]} ${names.get(edge.target)} (${edge.count})`,
  );
  return [
    table([['KIND', 'NAME', 'RUNS', 'ERRORS', 'TIME', 'NOW'], ...rows]),
    lines.join('\n'),
    `Drawn from its ${source}.`,
  ]
    .filter(Boolean)
    .join('\n\n');
}

function describeTurns(turns: NotedTurn[]): string {
  const timed = ({ name, durationMs, error, isHandoff }: TimedStep & { isHandoff?: boolean }) =>
    isHandoff
      ? `hand-off to ${name}`
      : [name, durationMs !== undefined && formatDuration(durationMs), error && 'failed']
          .filter(Boolean)
          .join(' ');
  const rows = turns.map(({ id, speaker = '', node = '', tools, calls, line }) => {
    const steps = Object.values(tools).map(timed);
    return [id, speaker, node, (steps.length > 0 ? steps : calls).join(', '), line.slice(0, 60)];
  });
  return table([['TURN', 'SPEAKER', 'NODE', 'TOOLS', 'REPLY'], ...rows]);
}
