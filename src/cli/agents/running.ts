import { sep } from 'node:path';
import { Argument, type Command } from 'commander';
import type { Api } from '../../api/client.ts';
import { describeError, type ErrorInfo, errorInfo } from '../../base/errors.ts';
import { formatBytes, plural } from '../../base/format.ts';
import { type AgentInfo, type AgentUsage, canStart, statusError } from '../../model/agents/agent.ts';
import {
  describeBacklog,
  describeDemoListeners,
  formatUptime,
  statusWord,
} from '../../model/agents/status-text.ts';
import { describeDropped, nameApprovals } from '../../model/approvals.ts';
import { describeRefusals } from '../../model/budget/caps.ts';
import { capsStopping } from '../../model/budget/status.ts';
import { withHost } from '../command.ts';
import { type JsonOption, jsonOption, print, progress, table } from '../output.ts';
import { printStatuses, reportStart } from './statuses.ts';

type Row = AgentInfo & { usage?: AgentUsage; capped?: string };
type StartOptions = JsonOption & { all?: boolean; again?: boolean; wait: boolean };

export function addRunningCommands(program: Command): void {
  program
    .command('ls')
    .description('list the agents, with their status')
    .option('--usage', 'measure CPU, memory and message rates for a second')
    .option(...jsonOption)
    .action((options: JsonOption & { usage?: boolean }, command: Command) =>
      withHost(command, async (api) => {
        const usage = options.usage ? await measure(api) : {};
        const { agents, notices } = await api.agents.list();
        // With --on, the host may be of a release that has no budgets. Its agents are still worth listing.
        const budget = await api.budget.status().catch((error) => {
          progress(`Which agents are capped is not known. ${errorInfo(error).message}`);
          return undefined;
        });
        const rows = agents.map((agent): Row => {
          const caps = budget ? capsStopping(agent, budget) : [];
          const capped = caps.length > 0 ? describeRefusals(caps) : undefined;
          return { ...agent, usage: usage[agent.name], capped };
        });
        print(options, rows, () => listing(rows, options.usage));
        for (const { subject, message } of notices) progress(`${subject}: ${message}`);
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

function listing(rows: Row[], withUsage?: boolean): string {
  if (rows.length === 0) return 'No agents yet. `conclave new NAME` makes one.';
  const usageCells = (usage?: AgentUsage) =>
    usage
      ? [
          `${usage.cpu.toFixed(0)}%`,
          formatBytes(usage.memoryBytes),
          usage.sent.toFixed(1),
          usage.received.toFixed(1),
        ]
      : ['', '', '', ''];
  return table([
    [
      'NAME',
      'KIND',
      'STATUS',
      'UPTIME',
      'RESTARTS',
      ...(withUsage ? ['CPU', 'MEMORY', 'SENT/S', 'RECEIVED/S'] : []),
      'DETAIL',
    ],
    ...rows.map((row) => [
      row.name,
      row.kind ?? '',
      statusWord(row).toLowerCase(),
      row.run ? formatUptime(Date.now() - row.run.startedAt) : '',
      row.restarts > 0 ? String(row.restarts) : '',
      ...(withUsage ? usageCells(row.usage) : []),
      detail(row).replace(/\s*\n\s*/g, ' '),
    ]),
  ]);
}

function detail(agent: Row): string {
  const { status, travel, states, folder, lastError, problem, deadGenes = [], notRecorded = [] } = agent;
  const describe = (error: ErrorInfo) => describeError(error).replace((agent.root ?? folder) + sep, '');
  const error = statusError(status);
  if (error) return describe(error);
  if (problem) return `runs as it was started, and cannot restart: ${describe(problem)}`;
  if (travel) return `asks to travel to ${travel.host}:${travel.port}; answer with \`conclave travel\``;
  if (status.type === 'installing') return status.step;
  if (status.type === 'retrying') return status.reason;
  const faults =
    lastError && `${plural(lastError.count, 'handler error')}, the last at ${describe(lastError.error)}`;
  return [
    agent.approvals && `needs your approval of ${nameApprovals(agent.approvals)}; see \`conclave approvals\``,
    agent.heldReload && `${agent.heldReload} was saved, and the reload waits`,
    agent.capped,
    describeBacklog(agent),
    agent.missingKey?.message,
    ...deadGenes.map(describe),
    states?.join(', '),
    faults,
    ...notRecorded.map(describe),
  ]
    .filter(Boolean)
    .join('; ');
}
