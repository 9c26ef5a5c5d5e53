import type { ErrorInfo } from '../../base/errors.ts';
import { maskKeyForms } from '../../base/key-forms.ts';
import { ModelContext } from '../../model/loom/context.ts';
import type { Entry, UtteranceEntry } from '../../model/loom/entries.ts';
import type { RecordedCall, Recording } from '../../model/loom/recording.ts';
import { maskStrings } from '../../store/loom/protect.ts';
import type { RemoteStore } from '../../store/remote.ts';
import { CallLog, type LoggedCall, readCall } from '../recording/call-log.ts';
import { queryParts, requestParts } from './request-parts.ts';

/** Which turns go into a recording. Times are in milliseconds since 1970, and a turn counts by when it began. */
export interface RecordingRange {
  /** The names of instances, such as `Door` or `Door#2`. Left out, every agent's turns are taken. */
  agents?: readonly string[];
  from?: number;
  to?: number;
}

type TakenCall = Omit<RecordedCall, 'request'> & { parts: string[]; turn: UtteranceEntry; traceId?: string };

interface Source {
  store: Pick<RemoteStore, 'loom'>;
  secrets: { mask(text: string): string };
}

/** Makes a recording of the turns that agents took, whether the engine took them or the gateway recorded them. */
export async function makeRecording(source: Source, range?: RecordingRange): Promise<Recording> {
  return (await recordTurns(source, range)).recording;
}

/** Makes a recording of the turns in `range` that `keep` accepts. `turns` has the turn of each of its calls. */
export async function recordTurns(
  { store, secrets }: Source,
  { agents, from = 0, to = Number.MAX_SAFE_INTEGER }: RecordingRange = {},
  keep: (turn: UtteranceEntry, traceId: string | undefined) => boolean = () => true,
): Promise<{ recording: Recording; turns: UtteranceEntry[] }> {
  const taken: TakenCall[] = [];
  for (const { id, agent } of await store.loom.threadsDuring(from, to)) {
    if (agents && !agents.includes(agent)) continue;
    const entries = await store.loom.list({ threadId: id });
    taken.push(
      ...callsIn(entries, agent, ({ at }) => at >= from && at <= to).filter(({ turn, traceId }) =>
        keep(turn, traceId),
      ),
    );
  }

  const mask = (text: string) => maskKeyForms(secrets.mask(text));
  const indexes = new Map<string, number>();
  const indexOf = (part: string) => indexes.get(part) ?? indexes.set(part, indexes.size).size - 1;
  const calls = taken
    .sort((a, b) => a.at - b.at)
    .map(({ parts, turn: _, traceId: __, ...call }) => ({
      ...maskStrings(call, { mask }),
      request: parts.map(indexOf),
    }));
  const recording = JSON.parse(JSON.stringify({ version: 1, parts: [...indexes.keys()].map(mask), calls }));
  return { recording, turns: taken.map(({ turn }) => turn) };
}

/** Each entity's path is followed once, since a turn's request is made of all the entries before it. */
function* callsIn(
  entries: Entry[],
  agent: string,
  wanted: (turn: UtteranceEntry) => boolean,
): Generator<TakenCall> {
  const byId = new Map(entries.map((entry) => [entry.id, entry]));
  const endings = new Map(
    entries.flatMap((entry) => (entry.kind === 'end' ? [[entry.turnId, entry.ending]] : [])),
  );
  // The turns of a fork that the user made are no calls of the agent's.
  const forks = new Set(
    entries.flatMap((entry) => (entry.kind === 'identity' && entry.change ? entry.entityId : [])),
  );
  const turns = entries
    .filter((entry) => entry.kind === 'utterance')
    .filter((turn) => wanted(turn) && !forks.has(turn.entityId));
  for (const [entityId, last] of new Map(turns.map((turn) => [turn.entityId, turn]))) {
    const path: Entry[] = [];
    for (let entry: Entry | undefined = last; entry; entry = byId.get(entry.parentId ?? '')) path.push(entry);
    const [log, context] = [new CallLog(), new ModelContext()];
    let traceId: string | undefined;
    for (const entry of path.reverse()) {
      if (entry.kind === 'intent') traceId = entry.traceId;
      log.add(entry);
      if (entry.kind === 'utterance' && entry.entityId === entityId && wanted(entry)) {
        const { at, provider, model, reply } = entry;
        const ending = endings.get(entry.id);
        const failure = ending?.status === 'failed' ? ending.error : CUT_OFF;
        yield {
          turn: entry,
          traceId,
          agent,
          at,
          provider,
          reply: { ...reply, sealed: undefined },
          failure: reply.stop === 'aborted' ? failure : undefined,
          ...(log.call
            ? recorded(entry, log.call)
            : { via: 'engine', model, parts: queryParts(model, context.query()) }),
        };
      }
      context.add(entry);
    }
  }
}

const CUT_OFF: ErrorInfo = { code: 'cancelled', message: 'This call was cut off when it was recorded.' };

function recorded({ model, details }: UtteranceEntry, call: LoggedCall) {
  const request = readCall(call);
  const { providerCalls, images } = details ?? {};
  const more = JSON.stringify({
    model: model === request.model ? undefined : model,
    providerCalls,
    images,
    ...call.reply,
  });
  const { dialect: via, borrowed } = call.route;
  return {
    via,
    borrowed,
    model: request.model,
    parts: requestParts(request),
    more: more === '{}' ? undefined : more,
  };
}
