import type { Command } from 'commander';
import { ConclaveError } from '../../base/errors.ts';
import { formatCount, plural } from '../../base/format.ts';
import { readBudget } from '../../deployment/budget/report.ts';
import {
  type Account,
  type Cap,
  describeRefusals,
  formatMoney,
  parseDollars,
  parseLoopAfter,
  parseTokens,
  reachedCaps,
  tokenCap,
} from '../../model/budget/caps.ts';
import { type BudgetStatus, describeLoop, UNCOUNTED, unwatchedReasons } from '../../model/budget/status.ts';
import { agentName, findAgent } from '../../workspace/agents/folders.ts';
import { unknownAgent } from '../../workspace/agents/rows.ts';
import { Budgets } from '../../workspace/budgets.ts';
import { openSettings } from '../../workspace/settings.ts';
import { commandTarget, withHost } from '../command.ts';
import { findHost } from '../connect.ts';
import { type JsonOption, print, table } from '../output.ts';

const LET_GO = 'The loop is paused, and `conclave budget continue` lets it go on.';

interface CapOptions extends JsonOption {
  agent?: string;
  tokens?: string;
}

/** The part of the API that also works with no host. */
interface BudgetEditor {
  status(): BudgetStatus | Promise<BudgetStatus>;
  setCap(input: { agent?: string; cap?: Cap }): unknown;
  setWarnings(input: Parameters<Budgets['setWarnings']>[0]): unknown;
}

/** Makes a change through the running host, which also knows of loops, or else in the workspace. Prints the result. */
async function edit(
  options: JsonOption,
  command: Command,
  change?: (editor: BudgetEditor) => unknown,
): Promise<void> {
  async function work(editor: BudgetEditor): Promise<void> {
    await change?.(editor);
    const status = await editor.status();
    if (status.fault) throw ConclaveError.from(status.fault);
    print(options, status, describe);
  }
  const { workspace, on } = commandTarget(command);
  if (on !== undefined) return withHost(command, ({ budget }) => work(budget));
  const host = await findHost(workspace);
  if (host) return work(host.api.budget).finally(host.close);
  const budgets = new Budgets(openSettings(workspace));
  return work({
    status: () => readBudget({ workspace, budgets }),
    setCap: ({ agent, cap }) => budgets.setCap(agent, cap),
    setWarnings: (warnings) => budgets.setWarnings(warnings),
  });
}

/** Checks the agent's name, since a cap under a misspelt one would limit nothing. */
async function knownAgent(name: string, command: Command): Promise<string> {
  const { workspace, on } = commandTarget(command);
  if (on === undefined) return findAgent(workspace, name).agent;
  const { agents } = await withHost(command, (api) => api.agents.list());
  const names = agents.map(({ agent }) => agent);
  if (names.includes(agentName(name))) return agentName(name);
  throw unknownAgent(name, names);
}

export const list = (options: JsonOption, command: Command): Promise<void> => edit(options, command);

export async function set(dollars: string, options: CapOptions, command: Command): Promise<void> {
  const cap = {
    dollars: parseDollars(dollars),
    tokens: options.tokens === undefined ? undefined : parseTokens(options.tokens),
  };
  const agent = options.agent === undefined ? undefined : await knownAgent(options.agent, command);
  await edit(options, command, (editor) => editor.setCap({ agent, cap }));
}

export function clear(options: CapOptions, command: Command): Promise<void> {
  return edit(options, command, async (editor) => {
    const { agent: given } = options;
    // An agent that was removed may still have a cap.
    const listed = (await editor.status()).agents.some(({ agent }) => agent === given);
    await editor.setCap({ agent: given === undefined || listed ? given : await knownAgent(given, command) });
  });
}

export function warn(
  dollars: string | undefined,
  options: JsonOption & { loop?: string },
  command: Command,
): Promise<void> {
  const read = (text: string | undefined, parse: (text: string) => number) =>
    text === undefined ? undefined : text.toLowerCase() === 'off' ? null : parse(text);
  const warnings = { warnAt: read(dollars, parseDollars), loopAfter: read(options.loop, parseLoopAfter) };
  return edit(options, command, (editor) => editor.setWarnings(warnings));
}

export function pause(options: JsonOption, command: Command): Promise<void> {
  return withHost(command, async ({ budget }) => {
    const paused = (await budget.status()).loops.flatMap(({ agents }) => agents);
    await budget.pauseLoop({ agents: paused });
    print(options, { paused }, () =>
      paused.length > 0
        ? `Paused ${paused.join(', ')}. \`conclave budget continue\` lets them go on.`
        : 'No loop has been found.',
    );
  });
}

export function resumeAgents(options: JsonOption, command: Command): Promise<void> {
  return withHost(command, async (api) => {
    const continued = (await api.budget.status()).loops.flatMap(({ agents }) => agents);
    for (const agent of continued) await api.debugger.command({ agent, command: 'continue' });
    print(options, { continued }, () =>
      continued.length > 0 ? `Continued ${continued.join(', ')}.` : 'No loop has been found.',
    );
  });
}

function describe({
  workspace,
  agents,
  warnAt,
  loopAfter,
  warning,
  loops,
  unwatched,
  uncounted,
}: BudgetStatus): string {
  const accounts = [workspace, ...agents];
  const row = ({ agent, cap, spent }: Account) => [
    agent ?? '(workspace)',
    `${spent.estimated > 0 ? '≈' : ''}${formatMoney(spent.dollars)}`,
    cap ? formatMoney(cap.dollars) : 'none',
    formatCount(spent.tokens),
    cap ? formatCount(tokenCap(cap)) : 'none',
    formatCount(spent.calls),
    formatCount(spent.refused),
  ];
  const warnings = [
    warnAt !== null && `at ${formatMoney(warnAt)} a day`,
    loopAfter !== null && `when agents answer each other ${plural(loopAfter, 'time')} in a row`,
  ].filter(Boolean);
  return [
    table([
      ['NAME', 'TODAY', 'CAP', 'UNPRICED TOKENS', 'TOKEN CAP', 'CALLS', 'REFUSED'],
      ...accounts.map(row),
    ]),
    '',
    warnings.length > 0 ? `Conclave warns ${warnings.join(', and ')}.` : 'The warnings are off.',
    ...(warning ? [warning] : []),
    ...reachedCaps(accounts).map((reached) => describeRefusals([reached])),
    ...uncounted.map((name) => `${name}: ${UNCOUNTED} Restart it.`),
    ...loops.map(
      (loop) => `${describeLoop(loop)} ${loop.paused ? LET_GO : '`conclave budget pause` pauses the loop.'}`,
    ),
    ...unwatched.map(
      ({ name, reason }) => `A loop through ${name} may go unnoticed: ${unwatchedReasons[reason]}.`,
    ),
  ].join('\n');
}
