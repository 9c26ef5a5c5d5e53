// `conclave up` is a host that starts a team, prints its changes of status, and exits once restarts have given up.

import { setTimeout as sleep } from 'node:timers/promises';
import type { Api } from '../../api/client.ts';
import { ConclaveError, describeError, errorInfo } from '../../base/errors.ts';
import type { Host } from '../../main/headless.ts';
import { type AgentInfo, isActive, statusError } from '../../model/agents/agent.ts';
import { statusWord } from '../../model/agents/status-text.ts';
import { presets } from '../../model/llm/providers.ts';
import { SavedGroups } from '../../workspace/agents/groups.ts';
import { openConfig, type WorkspaceConfig } from '../../workspace/config.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import { untilInterrupted } from '../command.ts';
import { print, progress } from '../output.ts';
import { type ServeOptions, startServing } from './serve.ts';

export interface UpOptions extends ServeOptions {
  /** In seconds. */
  drain: number;
}

/** Time for the errors of cancelled requests to reach their askers, before the host closes its sockets. */
const LAST_ERRORS_MS = 300;

export async function up(group: string | undefined, options: UpOptions, workspace: Workspace): Promise<void> {
  const config = openConfig(workspace);
  const saved = new SavedGroups(config.settings);
  const groups = group === undefined ? saved.list() : [saved.get(group)];
  checkKeys(config);

  const interrupted = untilInterrupted();
  const host = await startServing({ ...options, workspace });
  // A wrapper may pass on a signal that this process got too, and with no listener left that would end it undrained.
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => {});
  const stopping = new AbortController();

  async function run(): Promise<never> {
    const { api } = host;
    const { state } = await api.messages.relay.status();
    if (state.type === 'down') throw ConclaveError.from(state.error);
    const printChanges = statusPrinter();
    void followAgents(api, printChanges, stopping.signal);
    const team = await startTeam(
      api,
      groups.map(({ name }) => name),
    );
    // The feed is paced, so it may not yet have told of the last member to connect.
    printChanges((await api.agents.list()).agents);
    announce(host, team, options);
    throw await failureOf(
      api,
      team.map(({ name }) => name),
    );
  }

  const ending = await Promise.race([interrupted, run().catch((error: unknown) => errorInfo(error))]);
  if (ending) {
    progress(describeError(ending));
    const variable = ending.context?.variable;
    if (variable) progress(`Give it to that agent with \`conclave secrets set ${variable} --grant AGENT\`.`);
    process.exitCode = 1;
  }
  await drain(host, options.drain);
  stopping.abort();
  await host.quit();
}

async function drain(host: Host, seconds: number): Promise<void> {
  progress(`Stopping. Any open requests have ${seconds} s to finish.`);
  const impatient = new AbortController();
  // Only a person's second Ctrl+C cuts the wait short.
  process.on('SIGINT', () => process.stdin.isTTY && impatient.abort());
  if (await host.drain(AbortSignal.any([impatient.signal, AbortSignal.timeout(Math.ceil(seconds * 1000))])))
    return;
  progress('Some requests had not finished, and are cancelled.');
  await sleep(LAST_ERRORS_MS);
}

/** A team whose default provider cannot be called would come up and then fail every request. */
function checkKeys({ providers }: WorkspaceConfig): void {
  const list = providers.list();
  for (const { name, preset, baseUrl, hasKey, withheld } of list.providers) {
    const missing = {
      code: 'missing_key',
      message: `The provider ${name} has no key on this machine.`,
      hint: `\`conclave providers key ${name}\` stores one.`,
    };
    const lacksKey = !hasKey && presets[preset].needsKey && baseUrl === undefined;
    const fault = withheld ?? (lacksKey ? missing : undefined);
    if (fault && name === list.default) throw ConclaveError.from(fault);
    if (fault) progress(describeError(fault));
  }
}

/** Resolves to the members once each is up, and throws the error of the first that is not. */
async function startTeam({ agents }: Api, groups: string[]): Promise<AgentInfo[]> {
  const team = new Map<string, AgentInfo>();
  for (const name of groups.length > 0 ? groups : [undefined]) {
    for (const member of await agents.groups.start({ name })) {
      const error = statusError(member.status);
      if (error)
        throw ConclaveError.from({ ...error, message: `${member.name} did not start: ${error.message}` });
      team.set(member.name, member);
    }
  }
  return [...team.values()];
}

function announce({ url, a2a }: Host, team: AgentInfo[], options: UpOptions): void {
  const agents = team.map(({ name }) => name);
  progress(`The team is up: ${agents.join(', ')}.`);
  const served = a2a && { url: a2a.origin, agents: a2a.list() };
  if (served) {
    for (const agent of served.agents) progress(`A2A: ${agent.name} is at ${agent.url}`);
    if (served.agents.length === 0) progress(`A2A: no agent answers asks yet at ${served.url}`);
    progress('A2A calls need the bearer token that `conclave a2a-token` prints.');
  }
  print(options, { url, agents, a2a: served }, () => url);
}

async function followAgents(
  api: Api,
  listener: (agents: AgentInfo[]) => void,
  signal: AbortSignal,
): Promise<void> {
  for await (const { agents } of await api.agents.watch()) {
    if (signal.aborted) return;
    listener(agents);
  }
}

/** Makes a function that prints each status that has changed, so that the service's log tells what happened. */
function statusPrinter(): (agents: AgentInfo[]) => void {
  const shown = new Map<string, string>();
  return (agents) => {
    for (const agent of agents) {
      const { name, status } = agent;
      const error = statusError(status);
      const detail = status.type === 'installing' ? status.step : error && describeError(error);
      const line = [`${name}: ${statusWord(agent).toLowerCase()}.`, detail].filter(Boolean).join(' ');
      if (line !== shown.get(name) && (shown.has(name) || isActive(status))) {
        progress(line);
        shown.set(name, line);
      }
    }
  };
}

/** Resolves when a member's restart policy has given up, or a crash has left no member running. */
async function failureOf(api: Api, names: string[]): Promise<ConclaveError> {
  for await (const { agents } of await api.agents.watch()) {
    const team = agents.filter(({ name }) => names.includes(name));
    const anyLeft = team.some(({ status }) => isActive(status));
    for (const { name, status } of team) {
      if (status.type !== 'crashed' || (anyLeft && !status.crashLoop)) continue;
      const what = status.crashLoop
        ? 'crashed after each of its restarts'
        : 'crashed, and no member is left running';
      return ConclaveError.from({ ...status.error, message: `${name} ${what}: ${status.error.message}` });
    }
  }
  return new ConclaveError('closing', 'Conclave is closing.');
}
