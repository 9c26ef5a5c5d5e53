import { ConclaveError } from '../../base/errors.ts';
import { agentOfInstance } from '../../model/agents/agent.ts';
import {
  Scenario,
  type ScenarioMessage,
  type ScenarioPreview,
  type ScenarioSource,
} from '../../model/evaluation/scenario.ts';
import type { RecordedMessage } from '../../model/messages/message.ts';
import type { RemoteStore } from '../../store/remote.ts';
import type { StoredRun } from '../../store/traces/index.ts';
import { findAgent, findAgentFolders } from '../../workspace/agents/folders.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import { replaceStrings } from '../compare/payloads.ts';
import { bodyOf } from './messages.ts';

/** A part of the workspace's history, from which a scenario is made. */
export interface Stretch {
  messages: RecordedMessage[];
  /** What followed it, among which are the answers to its last inputs. */
  later: RecordedMessage[];
  /** Every agent that could be tested. */
  candidates: string[];
  /** Those to test, in the order that they start. */
  agents: string[];
  runs: StoredRun[];
}

const MOST_MESSAGES = 20_000;
const PAGE = 5000;
/** An answer that came this long after the stretch is not waited for, though it still counts if it comes. */
const ANSWER_REACH_MS = 120_000;

export async function readStretch(
  store: RemoteStore,
  workspace: Workspace,
  { first, last, agents: chosen }: ScenarioSource,
): Promise<Stretch> {
  if (first !== undefined && last !== undefined && first > last) {
    throw new ConclaveError(
      'empty_scenario',
      `The stretch would begin at ${first}, after its end at ${last}.`,
      { hint: 'Swap them.' },
    );
  }
  const end = await store.messages.get(last ?? (await store.messages.history()).lastId);
  const hearers = end && first === undefined ? await store.traces.runsBetween(end.at, end.at) : [];
  const range = { since: hearers[0]?.connectedAt, before: last === undefined ? undefined : last + 1 };
  const messages: RecordedMessage[] = [];
  for (let after: number | undefined = (first ?? 1) - 1; after !== undefined; ) {
    const page = await store.messages.page({ ...range, after, from: 'oldest', limit: PAGE });
    messages.push(...page.messages);
    after = page.next as number | undefined;
    if (messages.length > MOST_MESSAGES) {
      throw new ConclaveError('too_large', `A scenario holds at most ${MOST_MESSAGES} messages.`, {
        hint: 'Choose a shorter stretch.',
      });
    }
  }
  const following = await store.messages.page({
    after: messages.at(-1)?.id ?? last ?? 0,
    from: 'oldest',
    limit: PAGE,
  });

  const runs = await store.traces.runsBetween(messages[0]?.at ?? 0, messages.at(-1)?.at ?? 0);
  const present = new Set([...runs.map(({ agent }) => agent), ...messages.map(({ sender }) => sender)]);
  const known = new Set(findAgentFolders(workspace.agents).map(({ agent }) => agent));
  const candidates = [...present].filter((name) => known.has(agentOfInstance(name)));
  const names = chosen?.map((name) => name.replace(/^[^#]*/, findAgent(workspace, name).agent));
  // The order in which they connected is the order in which they start.
  const agents = names
    ? [...new Set([...candidates.filter((name) => names.includes(name)), ...names])]
    : candidates;
  // An agent that was started again owes nothing to the inputs before that.
  const endOf = (name: string) => runs.findLast(({ agent }) => agent === name)?.endedAt ?? Infinity;
  const later = following.messages.filter(({ sender, at }) => at <= endOf(sender));
  return { messages, later, candidates, agents, runs };
}

/** The stretch, with what its agents sent between its end and the next input. */
export function withAnswers(stretch: Stretch): Stretch {
  const { messages, later, agents } = stretch;
  const next = later.findIndex(({ sender }) => !agents.includes(sender));
  const soon = (messages.at(-1)?.at ?? 0) + ANSWER_REACH_MS;
  return {
    ...stretch,
    messages: [...messages, ...later.slice(0, next === -1 ? undefined : next).filter(({ at }) => at < soon)],
  };
}

export async function previewStretch(store: RemoteStore, stretch: Stretch): Promise<ScenarioPreview> {
  const { messages, candidates, agents } = stretch;
  const kept = draftScenario(stretch).messages.filter(({ process }) => !process);
  const answers = kept.filter(({ from }) => agents.includes(from)).length;
  const before = (messages[0]?.at ?? 0) - 1;
  const past = await Promise.all(agents.map((agent) => store.traces.activity(agent, before)));
  const midway = agents.filter((_, at) => past[at]?.running && past[at].counts.some(({ move }) => move > 0));
  return {
    first: messages[0]?.id,
    last: messages.at(-1)?.id,
    candidates,
    midway,
    inputs: kept.length - answers,
    answers,
  };
}

/** The stretch as it happened, with the agents' starts and stops. Nothing is known yet of what varies in it. */
export function draftScenario(stretch: Pick<Stretch, 'messages' | 'agents' | 'runs'>): Scenario {
  const { messages: recorded, agents, runs } = stretch;
  const [start, end] = [recorded[0]?.at ?? 0, recorded.at(-1)?.at ?? 0];
  const addresses = Object.fromEntries(recorded.map(({ sender, address }) => [sender, address]));
  // An agent has another address after a restart, and the scenario knows it by its last.
  const latest = new Map(
    recorded
      .filter(({ sender }) => agents.includes(sender))
      .map(({ sender, address }) => [address, addresses[sender] ?? address]),
  );

  const messages: ScenarioMessage[] = [];
  for (const { sender: from, content, original, dropped, handling, at } of recorded) {
    const entry = (line: string) => ({ from, at_ms: at - start, ...bodyOf(replaceStrings(line, latest)) });
    const last = handling?.includes('duplicated') && messages.findLast((each) => each.from === from);
    if (!agents.includes(from)) {
      if (dropped === undefined) messages.push(entry(content));
    } else if (last) {
      last.relay = { copies: (last.relay?.copies ?? 0) + 1 };
    } else if (content !== '') {
      const relay = dropped !== undefined ? { drop: true } : original !== undefined && { deliver: content };
      messages.push({ ...entry(original ?? content), ...(relay && { relay }) });
    }
  }

  const lives = runs.filter(({ agent }) => agents.includes(agent));
  const starts = lives
    .filter(({ connectedAt }) => connectedAt > start)
    .map(({ agent, connectedAt }) => ({
      from: agent,
      at_ms: connectedAt - start,
      process: 'start' as const,
    }));
  const stops = lives.flatMap(({ agent, endedAt }) =>
    endedAt !== null && endedAt < end
      ? { from: agent, at_ms: endedAt - start, process: 'stop' as const }
      : [],
  );
  // The sort is stable, so within one millisecond a start comes first and a stop last.
  const all = [...starts, ...messages, ...stops].sort((a, b) => a.at_ms - b.at_ms);
  const defaults = Scenario.omit({ agents: true, messages: true }).parse({});
  return { agents, ...defaults, addresses, messages: all };
}
