// Gathers what a program was first given, and the calls that it made.

import { existsSync } from 'node:fs';
import { recordTurns } from '../../../gateway/replay/make-recording.ts';
import { isNamed, readAsking } from '../../../model/asking/wire.ts';
import type { UtteranceEntry } from '../../../model/loom/entries.ts';
import type { Recording } from '../../../model/loom/recording.ts';
import type { RecordedMessage } from '../../../model/messages/message.ts';
import type { RemoteStore } from '../../../store/remote.ts';
import { type AgentFolder, findAgent, readAgentFolder } from '../../../workspace/agents/folders.ts';
import { requireTrust } from '../../../workspace/agents/trust.ts';
import type { Deployment } from '../../deployment.ts';
import { type LaunchRecord, readLaunchRecord, type TypedLine } from '../../launch-record.ts';
import { cannotFork, type ForkPoint, type RecordedTurn } from './point.ts';

export interface ProgramInputs {
  folder: AgentFolder;
  record: LaunchRecord;
  /** What was typed and sent to it, up to the thread's last turn. */
  typed: TypedLine[];
  messages: RecordedMessage[];
  /** The traces of the messages that caused the thread. Empty when its calls named none. */
  traces: string[];
  endedAt: number;
}

export interface RerunPlan extends ProgramInputs {
  recording: Recording;
  /** The turn of each of the recording's calls. */
  turns: UtteranceEntry[];
}

const MOST_MESSAGES = 1000;
const ASK_AGAIN = 'Ask it again, which needs no program.';

/** Throws the reason why the turn's program cannot be run again. */
export async function readProgramInputs(
  deployment: Deployment,
  { agent, entries, own }: RecordedTurn,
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
    : findAgent(config.workspace, agent.replace(/#.*/, ''));
  requireTrust(folder, agent);

  const endedAt =
    entries.findLast((entry) => entry.kind === 'utterance' && entry.launch === launch)?.at ?? own.turn.at;
  const during = { since: record.startedAt, until: endedAt };
  const intents = entries
    .filter((entry) => entry.kind === 'intent')
    .filter(({ at }) => at >= during.since && at <= during.until);
  const traces = [...new Set(intents.flatMap(({ traceId }) => traceId ?? []))];
  const isOnRelay =
    traces.length > 0 || (!folder.staysOffRelay && (folder.kind !== 'command' || folder.config.relay));
  const { store } = await deployment.loom.open();
  const messages = isOnRelay ? await messagesFor(store, agent, traces, during) : [];
  return {
    folder,
    record,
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
): Promise<RerunPlan> {
  if (!isSameCall)
    throw cannotFork(
      `${recorded.agent} made no call after this turn, so a rerun has none to change.`,
      ASK_AGAIN,
    );
  const inputs = await readProgramInputs(deployment, { ...recorded, own: base });
  const { store } = await deployment.loom.open();
  const range = { agents: [recorded.agent], from: inputs.record.startedAt };
  // Its later calls are there only to be told apart from the earlier ones. The engine's are always answered.
  const keep = ({ request, launch, at }: UtteranceEntry, traceId: string | undefined) =>
    (request === undefined ? at < base.turn.at : launch === base.turn.launch) &&
    (!traceId || inputs.traces.length === 0 || inputs.traces.includes(traceId));
  const to = inputs.record.exited ? undefined : inputs.endedAt;
  return {
    ...inputs,
    ...(await recordTurns({ store, secrets: deployment.config.secrets }, { ...range, to }, keep)),
  };
}

/** The messages behind these traces. A program that names none is sent all that it heard. */
async function messagesFor(
  store: RemoteStore,
  agent: string,
  traces: string[],
  during: { since: number; until: number },
) {
  const heard = async (filter?: string) => {
    const { messages } = await store.messages.page({
      ...during,
      filter,
      from: 'newest',
      limit: MOST_MESSAGES,
    });
    return messages.filter(({ sender, dropped, content }) => {
      const asking = readAsking(content);
      const isForIt = !asking || (asking.kind === 'conclave.ask' && isNamed(agent, asking.to));
      return sender !== agent && dropped === undefined && isForIt;
    });
  };
  if (traces.length === 0) return heard();

  const causes = new Map<number, RecordedMessage>();
  for (const trace of traces) {
    const id = await store.traces.messageOfTrace(trace);
    // The trace of an ask begins with its request's id, and is named even while tracing is off.
    const [request, rest] = trace.split('/');
    const asks = async () =>
      (rest ? await heard(`"${request}"`) : []).filter(
        ({ content }) => readAsking(content)?.request === request,
      );
    const found =
      id === undefined ? await asks() : [await store.messages.get(id)].flatMap((each) => each ?? []);
    if (found.length === 0)
      throw cannotFork('The message that caused this thread is not in the history.', ASK_AGAIN);
    for (const message of found) causes.set(message.id, message);
  }
  return [...causes.values()];
}
