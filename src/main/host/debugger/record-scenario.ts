import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { ConclaveError } from '../../../base/errors.ts';
import { isRecord, type Json } from '../../../base/json.ts';
import { leavesOf, payloadOf } from '../../../evaluation/replay/answers.ts';
import { writeScenario } from '../../../evaluation/replay/scenario-file.ts';
import type {
  Scenario,
  ScenarioMessage,
  ScenarioPreview,
  ScenarioSource,
} from '../../../model/evaluation/scenario.ts';
import { formatTerm } from '../../../model/messages/filter.ts';
import type { RecordedMessage } from '../../../model/messages/message.ts';
import { summarize } from '../../../model/messages/summary.ts';
import { encodeEnvelope } from '../../../protocol/index.ts';
import type { DebuggerContext } from './context.ts';

const MOST_MESSAGES = 20_000;

export async function previewScenario(
  context: DebuggerContext,
  source: ScenarioSource,
): Promise<ScenarioPreview> {
  const { messages, candidates, agents } = await readStretch(context, source);
  const { ignore, messages: kept } = recordScenario(messages, agents);
  const answers = kept.filter(({ from }) => agents.includes(from)).length;
  const before = (messages[0]?.at ?? 0) - 1;
  const past = await Promise.all(agents.map((agent) => context.store.traces.activity(agent, before)));
  const midway = agents.filter((_, at) => past[at]?.running && past[at].counts.some(({ move }) => move > 0));
  const [first, last] = [messages[0]?.id, messages.at(-1)?.id];
  return { first, last, candidates, midway, inputs: kept.length - answers, answers, ignore };
}

export async function saveScenario(
  context: DebuggerContext,
  {
    name,
    ignore,
    replace,
    ...source
  }: ScenarioSource & { name: string; ignore?: string[]; replace?: boolean },
): Promise<{ file: string }> {
  const { messages, agents } = await readStretch(context, source);
  if (messages.length === 0 || agents.length === 0) {
    throw new ConclaveError('empty_scenario', 'A scenario needs at least one message and one agent.', {
      hint: 'Widen the stretch, or tick an agent.',
    });
  }
  const file = join(context.workspace.root, 'scenarios', `${name.replace(/\.json$/, '')}.json`);
  if (existsSync(file) && !replace) {
    throw new ConclaveError('already_exists', 'There is already a scenario of that name.', {
      where: { file },
      hint: 'Choose another name, or replace it.',
    });
  }
  const scenario = recordScenario(messages, agents);
  writeScenario(file, { ...scenario, ignore: ignore ?? scenario.ignore });
  return { file };
}

async function readStretch(
  { store, traffic, agents }: DebuggerContext,
  { first, last, agents: chosen }: ScenarioSource,
) {
  await traffic.flush();
  const end = await store.messages.get(last ?? (await store.messages.history()).lastId);
  const hearers = end && first === undefined ? await store.traces.runsBetween(end.at, end.at) : [];
  const range = { since: hearers[0]?.connectedAt, before: last === undefined ? undefined : last + 1 };
  const messages: RecordedMessage[] = [];
  for (let after: number | undefined = (first ?? 1) - 1; after !== undefined; ) {
    const page = await store.messages.page({ ...range, after, from: 'oldest', limit: 5000 });
    messages.push(...page.messages);
    after = page.next as number | undefined;
    if (messages.length > MOST_MESSAGES) {
      throw new ConclaveError('too_large', `A scenario holds at most ${MOST_MESSAGES} messages.`, {
        hint: 'Choose a shorter stretch.',
      });
    }
  }
  const runs = await store.traces.runsBetween(messages[0]?.at ?? 0, messages.at(-1)?.at ?? 0);
  const present = new Set([...runs.map(({ agent }) => agent), ...messages.map(({ sender }) => sender)]);
  const known = new Set(agents.list().map(({ name }) => name));
  const candidates = [...present].filter((name) => known.has(name));
  const names = chosen?.map((name) => agents.get(name).name);
  // The order in which they connected is the order in which they start.
  const ordered = names && [...new Set([...candidates.filter((name) => names.includes(name)), ...names])];
  return { messages, candidates, agents: ordered ?? candidates };
}

export function recordScenario(recorded: readonly RecordedMessage[], agents: string[]): Scenario {
  const start = recorded[0]?.at ?? 0;
  const messages: ScenarioMessage[] = [];
  const skip = new Set<string>();
  const told = new Set<unknown>();
  const ignore = new Set<string>();
  for (const message of recorded) {
    const { sender: from, content, original, dropped, handling } = message;
    const entry = { from, at_ms: message.at - start };
    if (!agents.includes(from)) {
      if (dropped !== undefined) continue;
      messages.push({ ...entry, ...bodyOf(content) });
      for (const [, value] of leavesOf(payloadOf(content))) told.add(value);
      continue;
    }
    const beat = heartbeatFilter(message);
    const last = messages.findLast((each) => each.from === from);
    if (beat) skip.add(beat);
    else if (handling?.includes('duplicated') && last) last.relay = { copies: (last.relay?.copies ?? 0) + 1 };
    else if (content !== '') {
      const relay = dropped !== undefined ? { drop: true } : original !== undefined && { deliver: content };
      messages.push({ ...entry, ...bodyOf(original ?? content), ...(relay && { relay }) });
      for (const [path, value] of leavesOf(payloadOf(original ?? content))) {
        if (path && !told.has(value) && looksGenerated(path, value, message.at)) ignore.add(path);
      }
    }
  }
  const addresses = Object.fromEntries(recorded.map(({ sender, address }) => [sender, address]));
  return { agents, addresses, ignore: [...ignore].sort(), skip: [...skip], ordered: true, messages };
}

/** The payload, which people can edit, if encoding it again gives the same line. */
function bodyOf(line: string): { payload: Json } | { line: string } {
  try {
    const envelope = JSON.parse(line);
    const again = JSON.parse(encodeEnvelope(envelope._payload));
    if (isDeepStrictEqual({ ...envelope, _version: again._version }, again))
      return { payload: envelope._payload };
  } catch {
    // Not JSON.
  }
  return { line };
}

/** How many heartbeats there are depends on the machine's speed. */
function heartbeatFilter(message: RecordedMessage): string | undefined {
  const { heartbeat, kind } = summarize(message);
  if (!heartbeat) return undefined;
  const payload = payloadOf(message.content);
  const word = kind ?? String(payload);
  const field = isRecord(payload) && Object.keys(payload).find((key) => payload[key] === word);
  return `${formatTerm('from', message.sender)} ${field ? formatTerm(field, word) : word}`;
}

const GENERATED_NAME = /(^|[._])(nonce|sig|signature)s?$/i;
const GENERATED_TEXT = [
  /[\da-f]{8}-[\da-f]{4}-[\da-f]{4}/i,
  /^\d{4}-\d\d-\d\d[T ]\d\d:\d\d/,
  /^(?=.*\d)(?=.*[a-f])[\da-f]{12,}$|(?<![\da-z])[\da-f]{16,}(?![\da-z])/i,
  /^(?=.*[a-z])(?=.*[A-Z])[\w+/-]{22,}={0,2}$/,
];

/** Whether a value looks like a nonce, a key, an id or the time. */
function looksGenerated(path: string, value: unknown, at: number): boolean {
  if (GENERATED_NAME.test(path)) return true;
  if (typeof value === 'number')
    return [value, value * 1000].some((time) => Math.abs(time - at) < 86_400_000);
  return typeof value === 'string' && GENERATED_TEXT.some((pattern) => pattern.test(value));
}
