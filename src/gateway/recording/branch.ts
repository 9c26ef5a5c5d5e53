import { randomUUID } from 'node:crypto';
import type { Json } from '../../base/json.ts';
import { orNone } from '../../llm/fields.ts';
import { type LlmMessage, type LlmReply, type LlmRequest, objectIn } from '../../llm/index.ts';
import type {
  Ending,
  Entry,
  GateRecord,
  IdentityEntry,
  TurnDetails,
  UtteranceEntry,
} from '../../model/loom/entries.ts';
import { isHandoffTool } from '../../model/loom/spans.ts';
import { CallLog, type LoggedCall, readCall } from './call-log.ts';
import { shortDigest } from './joining.ts';
import { declaredName, handoffTarget } from './speakers.ts';

type NewEntry<E = Entry> = E extends Entry
  ? Omit<E, 'id' | 'parentId' | 'entityId' | 'at'> & Partial<E>
  : never;

/** What a turn's entry says of its call, besides the reply. */
export type TurnFacts = Pick<
  UtteranceEntry,
  'id' | 'at' | 'provider' | 'model' | 'reply' | 'durationMs' | 'firstTokenMs' | 'cost' | 'retries' | 'launch'
>;

/** The end of one path of recorded calls. It writes the entries that follow, each after the last. */
export class Branch {
  entityId: string = randomUUID();
  lastId: string | null = null;

  readonly #log = new CallLog();
  #unsaved: Entry[] = [];
  #identity: IdentityEntry | undefined;
  #lastTurn: UtteranceEntry | undefined;
  /** The latest turn that the model finished, and what it was told. */
  #answered: { turn: UtteranceEntry; call?: LoggedCall; results?: GateRecord[] } | undefined;
  /** The intent of the run that is under way. */
  #run: { traceId?: string } | undefined;
  /** The text of an intent that no turn has answered, as after a call that failed. */
  #unanswered: string | undefined;

  constructor(path: Entry[] = []) {
    for (const entry of path) this.#follow(entry);
  }

  /** Writes what leads up to a call's turn. `news` is what its request holds that the path does not. */
  lead(
    agent: string,
    request: LlmRequest,
    news: LlmMessage[],
    how: { fork: boolean; at: number; traceId?: string; identity?: Partial<IdentityEntry> },
  ): void {
    const { fork, at, traceId } = how;
    if (fork || !this.#identity) this.#addIdentity(agent, request, at, how.identity);
    const previous = this.#answered;

    const results = previous ? resultsOf(previous.turn, news, at) : [];
    if (
      previous &&
      previous.turn.reply.calls.length > 0 &&
      spellResults(results) !== spellResults(previous.results)
    ) {
      const { id: turnId, at: began, durationMs } = previous.turn;
      const kind = previous.results || fork ? 'amendment' : 'observation';
      this.#add({
        kind,
        at: began + durationMs,
        turnId,
        gates: results,
        durationMs: results[0]?.durationMs ?? 0,
      });
    }

    const text = intentOf(results.length > 0 ? news.filter(({ role }) => role !== 'tool') : news);
    const said = text === this.#unanswered ? undefined : text;
    if (said !== undefined || !this.#run || this.#run.traceId !== traceId)
      this.#add({ kind: 'intent', at, text: said, traceId });
  }

  /** Begins a sub-agent, which answers a call of the turn that ends this path. `lead` then writes its intent. */
  addChild(agent: string, request: LlmRequest, origin: { turnId: string; callId: string }, at: number): void {
    const depth = (this.#identity?.depth ?? 0) + 1;
    this.#addIdentity(agent, request, at, { origin: { type: 'child', ...origin }, depth, spec: undefined });
  }

  /** Writes a turn, and the end of its run unless it waits for the results of its calls. */
  addTurn(
    facts: TurnFacts,
    call: Omit<LoggedCall, 'reply'> & Pick<TurnDetails, 'reported'>,
    request: LlmRequest,
    reply: LlmReply,
    how: { failure?: Ending; mask(text: string): string; differences?: string[] },
  ): void {
    const turn = {
      kind: 'utterance',
      ...facts,
      details: this.#detailsOf(request, reply, call.reported, how.differences),
    } as const;
    const { calls, stop } = facts.reply;
    const beyond: Partial<LlmReply> = {
      id: call.route.dialect === 'responses' ? reply.id : undefined,
      stop: reply.stop === stop ? undefined : reply.stop,
      calls: calls.length > 0 && reply.calls.some(({ kind }) => kind) ? reply.calls : undefined,
      native: reply.native,
      alternatives: orNone(reply.alternatives),
    };
    this.#add({
      ...turn,
      parentTurnId: this.#lastTurn?.id ?? null,
      sequence: (this.#lastTurn?.sequence ?? 0) + 1,
      request: this.#log.pack(turn, { ...call, reply: beyond }, how.mask),
    });
    if (calls.length === 0) this.#close(facts.id, how.failure ?? { status: 'completed', value: reply.text });
  }

  /** Ends a run whose last turn made calls that the program took as its result. */
  conclude(): void {
    const { turn, results } = this.#answered ?? {};
    const [call] = turn?.reply.calls ?? [];
    if (!turn || !call || results) return;
    // The entries hold plain numbers only, and the call itself keeps them exact.
    const value: Json = objectIn(call.args) ? JSON.parse(call.args) : call.args;
    this.#close(turn.id, { status: 'completed', value }, turn.at + turn.durationMs);
  }

  /** Ends the run for a reason that is no call's, such as a cancel or its program's failure. */
  end(ending: Ending): void {
    const turn = this.#lastTurn?.entityId === this.entityId ? this.#lastTurn : undefined;
    if (turn && turn.id === this.lastId) this.#close(turn.id, ending);
    else this.#add({ kind: 'end', turnId: turn?.id ?? null, ending });
  }

  /** The entries that were written since the last time. */
  take(): Entry[] {
    return this.#unsaved.splice(0);
  }

  #close(turnId: string, ending: Ending, at = Date.now()): void {
    this.#add({ kind: 'observation', at, turnId, gates: [], durationMs: 0 });
    this.#add({ kind: 'end', at, turnId, ending });
  }

  #addIdentity(
    agent: string,
    { system, temperature, tools, messages, model }: LlmRequest,
    at: number,
    own?: Partial<IdentityEntry>,
  ): void {
    const parent = this.#identity;
    const identity = {
      system,
      temperature: temperature !== undefined && temperature >= 0 ? temperature : undefined,
    };
    const [only, second] = messages;
    const fromStart = parent ? parent.spec !== undefined : only && !second && !only.images;
    this.entityId = randomUUID();
    this.#add({
      kind: 'identity',
      at,
      origin: parent
        ? { type: 'fork', turnId: this.#answered?.turn.id ?? null, strategy: 'none' }
        : { type: 'root' },
      depth: parent?.depth ?? 0,
      agent,
      recorded: true,
      // The engine can go on by itself from a conversation that the loom holds whole and that has no tools.
      spec:
        fromStart && tools.length === 0
          ? { model: { model }, identity, gates: [], wards: { maxTurns: 10 } }
          : undefined,
      identity,
      medium: 'conversation',
      gates: tools.map(({ name }) => name),
      wards: {},
      ...own,
    });
  }

  #detailsOf(
    request: LlmRequest,
    { providerCalls, images, alternatives }: LlmReply,
    reported: TurnDetails['reported'],
    differences: string[] = [],
  ): TurnDetails | undefined {
    const before = this.#answered?.call && readCall(this.#answered.call);
    const toolsOf = ({ tools }: LlmRequest) => shortDigest(20, tools);
    const newSystem = (before && before.system !== request.system) || undefined;
    const details: TurnDetails = {
      ...this.#speakerOf(request, newSystem),
      reported,
      newSystem,
      newTools:
        before && toolsOf(before) !== toolsOf(request) ? request.tools.map(({ name }) => name) : undefined,
      providerCalls: orNone(providerCalls),
      images: orNone(images),
      differences: orNone(differences),
      alternatives: orNone(alternatives.map(({ text, calls }) => ({ text, calls }))),
    };
    return Object.values(details).some((value) => value !== undefined) ? details : undefined;
  }

  /** A bank's `transfer_to_savings` is no hand-off, so the prompt must change too. */
  #speakerOf(request: LlmRequest, newSystem = false): Pick<TurnDetails, 'speaker' | 'handoff'> {
    const { turn, results } = this.#answered ?? {};
    const handoff = newSystem ? turn?.reply.calls.find(({ gate }) => isHandoffTool(gate)) : undefined;
    // A program may give each new message to its first agent again.
    const goesOn = !newSystem || turn?.reply.calls.length;
    const followed = handoff ? handoffTarget(handoff, results) : goesOn ? turn?.details?.speaker : undefined;
    return { speaker: declaredName(request) ?? followed, handoff: handoff && true };
  }

  #add(fields: NewEntry): void {
    const entry = {
      id: randomUUID(),
      at: Date.now(),
      ...fields,
      parentId: this.lastId,
      entityId: this.entityId,
    };
    this.#unsaved.push(entry);
    this.#follow(entry);
  }

  #follow(entry: Entry): void {
    this.#log.add(entry);
    this.lastId = entry.id;
    this.entityId = entry.entityId;
    if (entry.kind === 'identity') this.#identity = entry;
    // A child begins a conversation of its own, and counts its turns from 1.
    if (entry.kind === 'identity' && entry.origin.type === 'child') {
      this.#answered = this.#unanswered = undefined;
      this.#lastTurn &&= { ...this.#lastTurn, sequence: 0 };
    }
    if (entry.kind === 'identity' || entry.kind === 'end') this.#run = undefined;
    if (entry.kind === 'intent') {
      this.#run = entry;
      this.#unanswered = entry.text ?? this.#unanswered;
    }
    if (entry.kind === 'utterance') {
      this.#lastTurn = entry;
      if (entry.reply.stop === 'aborted') return;
      this.#answered = { turn: entry, call: this.#log.call };
      this.#unanswered = undefined;
    }
    if ('gates' in entry && 'turnId' in entry && entry.turnId === this.#answered?.turn.id)
      this.#answered.results = entry.gates;
  }
}

/** The gateway sees only that the tools ran between one call and the next, so each is given that whole time. */
function resultsOf({ at, durationMs, reply }: UtteranceEntry, news: LlmMessage[], now: number): GateRecord[] {
  const timing = { at: at + durationMs, durationMs: Math.max(0, now - at - durationMs) };
  const results = news.filter(({ role }) => role === 'tool');
  const named = (result: LlmMessage) => reply.calls.some(({ id }) => id === result.callId);
  // Where the provider gave no ids, programs make up their own, and the order pairs them.
  const unnamed = results.filter((result) => !named(result));
  return reply.calls.flatMap((call) => {
    const result = results.find(({ callId }) => callId === call.id) ?? unnamed.shift();
    if (!result) return [];
    const { text, isError, images } = result;
    const outcome = isError ? { error: { code: 'tool_failed', message: text } } : { value: text };
    return [{ ...call, ...outcome, ...timing, image: images?.find((url) => url.startsWith('data:image/')) }];
  });
}

const spellResults = (results?: GateRecord[]) =>
  JSON.stringify(results?.map(({ id, value, error }) => [id, value, error]));

function intentOf(messages: LlmMessage[]): string | undefined {
  const textOf = ({ text, images = [], calls = [] }: LlmMessage) =>
    [text, ...images.map(() => '[image]'), ...calls.map(({ gate, args }) => `${gate}(${args})`)]
      .filter(Boolean)
      .join('\n');
  const [only, second] = messages;
  if (!only) return undefined;
  if (!second && only.role === 'user') return textOf(only);
  return messages.map((message) => `${message.role}: ${textOf(message)}`).join('\n\n');
}
