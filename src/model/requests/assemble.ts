import { agentOfInstance } from '../agents/agent.ts';
import { type AskingMessage, DEFAULT_TIMEOUT_MS, readAsking } from '../asking/wire.ts';
import { oneLineStart } from '../loom/briefs.ts';
import type { TurnNotes } from '../loom/spans.ts';
import { addTotals, noTotals, type Totals, turnTotals } from '../loom/threads.ts';
import type { RecordedMessage } from '../messages/message.ts';
import { summarize } from '../messages/summary.ts';
import type { AskOutcome, CausedEntry, RequestBrief, RequestReport, RequestStep } from './request.ts';

/** At most this many of a request's steps are shown. Its totals still count them all. */
const MOST_STEPS = 2000;

/** What is stored of one request. */
export interface RequestFacts {
  id: string;
  /** Oldest first. */
  messages: RecordedMessage[];
  entries: CausedEntry[];
  /** The message that each trace handled, where the trace was kept. */
  handled: ReadonlyMap<string, number>;
  /** What spans say of each turn. Without them a recorded tool's time is the whole gap between two calls. */
  notes: Record<string, TurnNotes>;
  now: number;
  /** When the relay's host started. An ask from before then can no longer be answered. */
  since: number;
}

type AskStep = Extract<RequestStep, { type: 'ask' }>;

/** The start of a payload, on one line. Text is shown without its quotes. */
export function payloadLine(payload: unknown): string {
  return oneLineStart(typeof payload === 'string' ? payload : JSON.stringify(payload ?? null));
}

/** Undefined unless the message is an ask from outside any request. */
export function briefOfRequest({ content, sender, at }: RecordedMessage): RequestBrief | undefined {
  const ask = readAsking(content);
  if (ask?.kind !== 'conclave.ask' || ask.parent !== undefined) return undefined;
  return { id: ask.request, asker: ask.from ?? sender, agent: ask.to, at, line: payloadLine(ask.payload) };
}

/** Whether the ask that began a request may still be answered. Its messages alone say so. */
export function isRunning(facts: Pick<RequestFacts, 'id' | 'messages' | 'since' | 'now'>): boolean {
  return assembleRequest({ ...facts, entries: [], handled: new Map(), notes: {} })?.status === 'running';
}

/** Joins a request's messages and turns into one tree. Undefined when nothing is stored of it. */
export function assembleRequest(facts: RequestFacts): RequestReport | undefined {
  const tree = new StepTree();
  const { asks, deadline } = addMessages(tree, facts.messages);
  addTurns(tree, facts, asks);
  const steps = tree.flatten();
  const [first] = steps;
  if (!first) return undefined;

  const root = first.type === 'ask' ? first : undefined;
  const isOpen = root && first.at >= facts.since && facts.now < deadline;
  const status = root?.outcome?.type ?? (isOpen ? 'running' : 'unanswered');
  const end = steps.reduce((latest, step) => Math.max(latest, step.at + (step.durationMs ?? 0)), first.at);
  const byAgent = new Map<string, Totals>();
  for (const step of steps) {
    const own = step.type === 'turn' ? step.totals : noTotals;
    byAgent.set(step.agent, addTotals(byAgent.get(step.agent) ?? noTotals, own));
  }
  return {
    id: facts.id,
    asker: root?.asker ?? '',
    agent: first.agent,
    at: first.at,
    line: first.line,
    status,
    durationMs: (status === 'running' ? facts.now : end) - first.at,
    steps: steps.slice(0, MOST_STEPS),
    moreSteps: Math.max(0, steps.length - MOST_STEPS),
    messages: facts.messages.length,
    totals: [...byAgent.values()].reduce(addTotals, noTotals),
    agents: [...byAgent].map(([agent, totals]) => ({ agent, totals })),
    gaps: root ? [] : ['The ask that began it is no longer in the history of messages.'],
  };
}

class StepTree {
  readonly #children = new Map<RequestStep | undefined, RequestStep[]>();

  add<Step extends RequestStep>(step: Step, parent: RequestStep | undefined): Step {
    const siblings = this.#children.get(parent) ?? [];
    this.#children.set(parent, siblings);
    siblings.push(step);
    step.depth = parent ? parent.depth + 1 : 0;
    return step;
  }

  /** Lists each step ahead of those within it, and gives each ask the totals of all the turns within it. */
  flatten(parent?: RequestStep): RequestStep[] {
    const steps = (this.#children.get(parent) ?? [])
      .toSorted((a, b) => a.at - b.at)
      .flatMap((step) => [step, ...this.flatten(step)]);
    if (parent?.type === 'ask')
      parent.totals = steps.reduce(
        (sum, step) => (step.type === 'turn' ? addTotals(sum, step.totals) : sum),
        noTotals,
      );
    return steps;
  }
}

function addMessages(tree: StepTree, messages: RecordedMessage[]): { asks: AskStep[]; deadline: number } {
  const asks = new Map<string, AskStep>();
  const plain: RecordedMessage[] = [];
  let deadline = 0;
  for (const message of messages) {
    const { id: messageId, at, sender } = message;
    const said = readAsking(message.content);
    const ask = said && asks.get(said.id);
    if (!said) plain.push(message);
    else if (said.kind === 'conclave.ask' && !ask) {
      const place = { key: `ask ${said.id}`, depth: 0, at, messageId, totals: noTotals };
      const step = { ...place, asker: said.from ?? sender, agent: said.to, line: payloadLine(said.payload) };
      asks.set(said.id, tree.add({ ...step, type: 'ask' }, asks.get(said.parent ?? '')));
      deadline ||= at + (said.timeout_ms ?? DEFAULT_TIMEOUT_MS);
    } else if (ask && !ask.outcome && message.dropped === undefined) {
      const outcome = outcomeOf(said);
      if (!outcome) continue;
      Object.assign(ask, { outcome: { ...outcome, messageId, at }, durationMs: at - ask.at });
      ask.failed = outcome.type === 'failed' || undefined;
      // The reply names the instance that did the work. The relay's own errors name none.
      if (said.kind !== 'conclave.cancel') ask.agent = said.from ?? ask.agent;
    }
    // On a relay that only broadcasts, the instance is in the asker's repeat of the ask.
    const isTaken = said?.kind === 'conclave.answer' || (said?.kind === 'conclave.ask' && said.instance);
    if (isTaken) Object.assign(asks.get(said.id) ?? {}, { taken: true });
  }
  const all = [...asks.values()];
  for (const message of plain) {
    const { id: messageId, at, sender: agent, kind, preview, recipient: to } = summarize(message);
    const line = [kind, preview].filter(Boolean).join(' ');
    const step = { key: `message ${messageId}`, depth: 0, agent, at, durationMs: 0, line, messageId, to };
    tree.add({ ...step, type: 'message' }, askAtWork(all, agent, at));
  }
  return { asks: all, deadline };
}

function outcomeOf(said: AskingMessage): Pick<AskOutcome, 'type' | 'line'> | undefined {
  if (said.kind === 'conclave.answer') return { type: 'answered', line: payloadLine(said.payload) };
  if (said.kind === 'conclave.error') return { type: 'failed', line: oneLineStart(said.error.message) };
  if (said.kind !== 'conclave.cancel') return undefined;
  return said.reason === 'timeout'
    ? { type: 'failed', line: 'No answer came in time.' }
    : { type: 'cancelled', line: said.reason ?? '' };
}

/** The ask that an agent was working on at that time, for a step whose trace does not say. */
function askAtWork(asks: AskStep[], agent: string, at: number): AskStep | undefined {
  const nameOf = (instance: string) => agentOfInstance(instance).toLowerCase();
  const begun = asks.filter((ask) => nameOf(ask.agent) === nameOf(agent) && ask.at <= at);
  return begun.findLast(({ outcome }) => !outcome || outcome.at >= at) ?? begun.at(-1) ?? asks[0];
}

function addTurns(tree: StepTree, { entries, handled, notes }: RequestFacts, asks: AskStep[]): void {
  const turns = new Map<string, RequestStep>();
  /** The turn that called each child entity. */
  const callers = new Map<string, RequestStep | undefined>();
  for (const { agent, traceId, brief } of entries) {
    const { id, at, entityId } = brief;
    if (brief.kind === 'identity' && brief.origin.type === 'child')
      callers.set(entityId, turns.get(brief.origin.turnId));
    if (brief.kind === 'utterance') {
      const { model, line, durationMs } = brief;
      const totals = turnTotals(brief, brief.usage, brief.estimated);
      const ask = asks.find(({ messageId }) => messageId === handled.get(traceId));
      // The ask may have named the agent in another letter case, or by a strand of its merge.
      if (ask && !ask.outcome) ask.agent = agent;
      const step = { key: id, depth: 0, agent, at, durationMs, line, turnId: id, model, totals };
      const parent = callers.get(entityId) ?? ask ?? askAtWork(asks, agent, at);
      turns.set(id, tree.add({ ...step, type: 'turn' }, parent));
    }
    const turn = 'turnId' in brief ? turns.get(brief.turnId ?? '') : undefined;
    if (!turn) continue;
    if (brief.kind === 'end' && brief.status === 'failed')
      Object.assign(turn, { failed: true, line: brief.line });
    if (brief.kind !== 'observation') continue;
    for (const call of brief.gates.filter(({ gate }) => gate !== 'done')) {
      const { id: callId, gate, failed } = call;
      const { at, durationMs } = notes[brief.turnId]?.tools[callId] ?? call;
      const step = { at, durationMs, key: `${turn.key} ${callId}`, depth: 0, agent, line: '' };
      tree.add(
        { ...step, type: 'tool', turnId: brief.turnId, name: gate, failed: failed || undefined },
        turn,
      );
    }
  }
}
