// Gathers what a program was first given, and the calls that it made.

import { existsSync } from 'node:fs';
import { recordTurns } from '../../../gateway/replay/make-recording.ts';
import { agentOfInstance } from '../../../model/agents/agent.ts';
import { DEFAULT_TIMEOUT_MS, isNamed } from '../../../model/asking/wire.ts';
import type { UtteranceEntry } from '../../../model/loom/entries.ts';
import type { Recording } from '../../../model/loom/recording.ts';
import type { RecordedMessage } from '../../../model/messages/message.ts';
import { requestOfTrace } from '../../../model/requests/ids.ts';
import {
  type AgentFolder,
  findAgent,
  findAgentFolders,
  readAgentFolder,
} from '../../../workspace/agents/folders.ts';
import { requireTrust } from '../../../workspace/agents/trust.ts';
import type { Deployment } from '../../deployment.ts';
import {
  type LaunchRecord,
  MOST_TYPED_CHARS,
  readLaunchRecord,
  type TypedLine,
} from '../../launch-record.ts';
import { cannotFork, type ForkPoint, type RecordedTurn } from './point.ts';
import { asksMadeBy, causesOf } from './rerun-messages.ts';

export interface ProgramInputs {
  folder: AgentFolder;
  record: LaunchRecord;
  /** What was typed and sent to it, up to the thread's last turn. */
  typed: TypedLine[];
  messages: RecordedMessage[];
  /** The traces of the messages that caused the thread. Empty when its calls named none. */
  traces: string[];
  /** The workspace's agents that it asked, which run beside it, and the requests that those asks were part of. */
  asked: AgentFolder[];
  requests: string[];
  endedAt: number;
}

export interface RerunPlan extends ProgramInputs {
  recording: Recording;
  /** The turn of each of the recording's calls. */
  turns: UtteranceEntry[];
}

const ASK_AGAIN = 'Ask it again, which needs no program.';

/** Throws the reason why the turn's program cannot be run again. */
export async function readProgramInputs(
  deployment: Deployment,
  { agent, entries, own }: RecordedTurn,
  input?: string[],
): Promise<ProgramInputs> {
  const { config } = deployment;
  const { launch } = own.turn;
  if (entries.some((entry) => entry.kind === 'identity' && entry.change))
    throw cannotFork(
      'This turn is in a fork, which no program made as it is.',
      'Rerun the turn that it was forked from, or ask this one again.',
    );
  const record = launch === undefined ? undefined : readLaunchRecord(config, launch);
  if (!record)
    throw cannotFork(`This workspace has no record of how ${agent} was started for this turn.`, ASK_AGAIN);
  if (record.isForeground && !existsSync(record.folder))
    throw cannotFork(`${agent} is no longer in ${record.folder}.`, ASK_AGAIN);
  const folder = record.isForeground
    ? { ...readAgentFolder(record.folder), untrusted: undefined }
    : findAgent(config.workspace, agentOfInstance(agent));
  requireTrust(folder, agent);

  const endedAt =
    entries.findLast((entry) => entry.kind === 'utterance' && entry.launch === launch)?.at ?? own.turn.at;
  if (!input && record.cutAt !== undefined && record.cutAt <= endedAt)
    throw cannotFork(
      `${agent} was given over ${MOST_TYPED_CHARS.toLocaleString('en')} characters of input, and the rest was not kept.`,
      'Give its input with --input, or ask the turn again.',
    );
  const during = { since: record.startedAt, until: endedAt };
  const intents = entries
    .filter((entry) => entry.kind === 'intent')
    .filter(({ at }) => at >= during.since && at <= during.until);
  const traces = [...new Set(intents.flatMap(({ traceId }) => traceId ?? []))];
  const isOnRelay =
    traces.length > 0 || (!folder.staysOffRelay && (folder.kind !== 'command' || folder.config.relay));
  const { store } = await deployment.loom.open();
  const messages = isOnRelay ? await causesOf(store, agent, traces, during) : [];
  // It may have gone on asking after the thread's last turn.
  const asking = { since: messages[0]?.at ?? during.since, until: endedAt + DEFAULT_TIMEOUT_MS };
  const asks = isOnRelay
    ? await asksMadeBy(
        store,
        agent,
        traces.flatMap((trace) => requestOfTrace(trace) ?? []),
        asking,
      )
    : [];
  const asked = findAgentFolders(config.workspace.agents).filter(
    (other) =>
      other.agent !== folder.agent && asks.some(({ to }) => isNamed(other.agent, agentOfInstance(to))),
  );
  for (const other of asked) requireTrust(other, other.agent);
  return {
    folder,
    record,
    asked,
    requests: asks.map(({ request }) => request),
    typed: record.typed.filter(({ at }) => at <= endedAt),
    messages,
    traces,
    endedAt,
  };
}

export async function planRerun(
  deployment: Deployment,
  recorded: RecordedTurn,
  { base, isSameCall }: ForkPoint,
  input?: string[],
): Promise<RerunPlan> {
  if (!isSameCall)
    throw cannotFork(
      `${recorded.agent} made no call after this turn, so a rerun has none to change.`,
      ASK_AGAIN,
    );
  const inputs = await readProgramInputs(deployment, { ...recorded, own: base }, input);
  const { store } = await deployment.loom.open();
  const { traces, requests, asked } = inputs;
  const range = {
    agents: [recorded.agent, ...asked.map(({ agent }) => agent)],
    from: inputs.record.startedAt,
  };
  // The calls after the fork are kept so that none is taken for an earlier one. The engine's later calls are left
  // out, since the engine takes any reply that the recording has.
  function keep({ request, launch, at }: UtteranceEntry, traceId: string | undefined): boolean {
    if (request === undefined && at >= base.turn.at) return false;
    if (requests.includes(requestOfTrace(traceId) ?? '')) return true;
    return (
      (request === undefined || launch === base.turn.launch) &&
      (!traceId || traces.length === 0 || traces.includes(traceId))
    );
  }
  const to = inputs.record.exited ? undefined : inputs.endedAt;
  return {
    ...inputs,
    ...(await recordTurns({ store, secrets: deployment.config.secrets }, { ...range, to }, keep)),
  };
}
