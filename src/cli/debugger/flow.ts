import type { Command } from 'commander';
import type { AgentShape } from '../../model/agents/shape.ts';
import type { FlowActivity } from '../../model/debugger/activity.ts';
import { withHost } from '../command.ts';
import { print, table } from '../output.ts';

export function addFlowCommand(program: Command): void {
  program
    .command('flow <name>')
    .description("print an agent's flow graph as its routes, with their calls and the states that it is in")
    .option('--json', 'print JSON')
    .action((agent: string, options: { json?: boolean }, command: Command) =>
      withHost(command, async (api) => {
        const [shape, activity] = await Promise.all([
          api.debugger.shape({ agent }),
          api.debugger.activity({ agent }),
        ]);
        print(options, { shape, activity }, describeFlow);
      }),
    );
}

function describeFlow({ shape, activity }: { shape: AgentShape; activity: FlowActivity }): string {
  const routes = shape.strands.flatMap(({ name: strand, genes }) =>
    genes.flatMap((gene) => {
      if (!('route' in gene) && gene.kind !== 'answer') return [];
      const count = activity.counts.find((each) => each.strand === strand && each.gene === gene.id);
      const { calls = 0, move = 0, stay = 0, test = 0, errors = 0 } = count ?? {};
      const events = gene.kind === 'receiver' ? move + stay + test : '';
      return [
        [strand, gene.kind, 'route' in gene ? gene.route : '', gene.id, calls, events, errors].map(String),
      ];
    }),
  );
  const states = activity.occupied.map(({ state }) => state).join(', ');
  return [
    table([['STRAND', 'KIND', 'ROUTE', 'GENE', 'CALLS', 'EVENTS', 'ERRORS'], ...routes]),
    ...(states ? [`${activity.running ? 'Now' : 'Last'} in: ${states}`] : []),
  ].join('\n\n');
}
