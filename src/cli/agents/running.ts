import { Argument, type Command } from 'commander';
import type { Api } from '../../api/client.ts';
import { errorInfo } from '../../base/errors.ts';
import { type AgentInfo, type AgentUsage, canStart } from '../../model/agents/agent.ts';
import { listAgents } from '../../model/agents/listing.ts';
import { describeDemoListeners } from '../../model/agents/status-text.ts';
import { describeDropped } from '../../model/approvals.ts';
import { withHost } from '../command.ts';
import { type JsonOption, jsonOption, progress } from '../output.ts';
import { printListing } from './listing.ts';
import { printStatuses, reportStart } from './statuses.ts';

type StartOptions = JsonOption & { all?: boolean; again?: boolean; wait: boolean };

export function addRunningCommands(program: Command): void {
  program
    .command('ls')
    .description('list the agents, with their status')
    .option('--usage', 'measure CPU, memory and message rates for a second')
    .option(...jsonOption)
    .action((options: JsonOption & { usage?: boolean }, command: Command) =>
      withHost(command, async (api) => {
        const usage = options.usage ? await measure(api) : undefined;
        const snapshot = await api.agents.list();
        // With --on, the host may be of a release that has no budgets. Its agents are still worth listing.
        const budget = await api.budget.status().catch((error) => {
          progress(`Which agents are capped is not known. ${errorInfo(error).message}`);
          return undefined;
        });
        printListing(options, listAgents(snapshot, budget, usage));
      }),
    );

  for (const verb of ['start', 'restart'] as const) {
    const launch = program
      .command(`${verb} [names...]`)
      .description(`${verb} agents, and wait until each has connected or failed`)
      .option('--all', verb === 'start' ? 'every trusted agent that can run' : 'every running agent')
      .option('--no-wait', 'return at once')
      .option(...jsonOption)
      .action((given: string[], options: StartOptions, command: Command) => {
        if (!options.again) requireNames(given, options, command);
        return withHost(command, async (api) => {
          const fits = (agent: AgentInfo) => (verb === 'restart' ? agent.run : canStart(agent));
          const { agents, wasRunning = [] } = await api.agents.list();
          if (options.again && wasRunning.length === 0) progress('Nothing is left to start again.');
          const names = options.all
            ? agents.filter(fits).map(({ name }) => name)
            : [...given, ...(options.again ? wasRunning : [])];
          const start = api.agents[verb]({ names, wait: options.wait });
          if (options.wait) await reportStart(api, options, start);
          else printStatuses(options, await start);
        });
      });
    if (verb === 'start') launch.option('--again', 'those that were running when the last host ended');
  }

  program
    .command('stop [names...]')
    .description('stop agents, with every process that they started')
    .option('--all', 'every running agent')
    .option(...jsonOption)
    .action((names: string[], options: JsonOption & { all?: boolean }, command: Command) => {
      requireNames(names, options, command);
      return withHost(command, async (api) => {
        await reportDropped(api, options.all ? undefined : names);
        printStatuses(options, await (options.all ? api.agents.stopAll() : api.agents.stop({ names })));
      });
    });

  program
    .command('demo')
    .description('start a few of the example agents, and set them talking')
    .option(...jsonOption)
    .action((options: JsonOption, command: Command) =>
      withHost(command, async (api) => {
        const started = api.agents.demo();
        await reportStart(api, options, started);
        const listeners = describeDemoListeners((await api.agents.list()).agents, await started);
        if (listeners) progress(listeners);
        progress(`Try: conclave ask ${(await started)[0]?.name} "I was charged twice for order 1042"`);
      }),
    );

  program
    .command('install <name> <package>')
    .description("add a Python package to an agent's requirements, and start the agent")
    .option(...jsonOption)
    .action((name: string, wanted: string, options: JsonOption, command: Command) =>
      withHost(command, (api) =>
        reportStart(
          api,
          options,
          api.agents.install({ name, package: wanted }).then((agent) => [agent]),
        ),
      ),
    );

  program
    .command('travel <name>')
    .description("answer an agent's request to leave for another relay")
    .addArgument(new Argument('<answer>', 'whether it may go').choices(['allow', 'deny']))
    .action((name: string, answer: string, _: unknown, command: Command) =>
      withHost(command, ({ agents }) => agents.answerTravel({ name, allow: answer === 'allow' })),
    );
}

function requireNames(names: string[], { all }: { all?: boolean }, command: Command): void {
  if (names.length > 0 === !!all) command.error('error: name one or more agents, or pass --all');
}

/** Says which waiting calls go with the agents that are about to end: those named, or all. */
async function reportDropped({ agents }: Api, names?: string[]): Promise<void> {
  const rows = names
    ? await Promise.all(names.map((name) => agents.get({ name })))
    : (await agents.list()).agents;
  for (const dropped of rows.flatMap((row) => describeDropped(row.name, row) ?? [])) progress(dropped);
}

/** Returns the second reading, since rates need an earlier one to compare with. */
async function measure({ agents }: Api): Promise<Record<string, AgentUsage>> {
  let readings = 0;
  for await (const usage of await agents.usage()) if (++readings === 2) return usage;
  return {};
}
