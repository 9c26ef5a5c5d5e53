import assert from 'node:assert/strict';
import { inspect } from 'node:util';
import { isRecord } from '../../../src/base/json.ts';
import type { GateRecord, Query, Turn } from '../../../src/engine/index.ts';
import type { Happened } from './perform.ts';

const errorCodes: Record<string, string> = {
  'cantrip requires an llm': 'llm_required',
  'intent is required': 'intent_required',
  'cantrip must have at least one truncation ward': 'ward_required',
  'cantrip with require_done must have a done gate': 'require_done_without_done',
  'circle must have a done gate': 'done_required',
  'circle must declare exactly one medium': 'bad_medium',
  'llm returned neither content nor tool_calls': 'empty_reply',
  'duplicate tool call ID': 'duplicate_call_id',
  'tool result without matching tool call': 'unpaired_result',
  'identity is immutable': 'frozen',
  'loom is append-only': 'undeletable',
};

/** Takes the place of a value in what happened, and checks the expectation for it by a rule of its own. */
type Judge = (expected: unknown, at: string) => void;

const holds =
  (test: (expected: unknown) => boolean, actual: unknown): Judge =>
  (expected, at) =>
    assert(
      test(expected),
      `${at}: expected ${inspect(expected)}, got ${inspect(actual, { maxStringLength: 300 })}.`,
    );
const contains = (text = '') => holds((part) => text.includes(String(part)), text);
const lacks = (text: string | undefined) =>
  holds((part) => text !== undefined && !text.includes(String(part)), text);
/** A number is the list's length, and a list describes its first items. */
const prefix =
  (items: unknown[]): Judge =>
  (expected, at) =>
    Array.isArray(expected)
      ? match(items.slice(0, expected.length), expected, at)
      : match(items.length, expected, at);

/** Throws unless the case's expectations hold. Each key is looked up in a view of what happened. */
export function checkExpectations(expected: Record<string, unknown>, seen: Happened): void {
  const onlyChild = Object.keys(expected).every((key) => key.startsWith('child_'));
  assert(Object.keys(expected).length > 0, 'The case expects nothing.');
  assert('error' in expected || onlyChild || !seen.error, `It failed with ${seen.error}.`);
  match(viewOf(seen), expected, 'expect');
}

function match(actual: unknown, expected: unknown, at: string): void {
  const bound = /^greater_than\((.+)\)$/.exec(String(expected))?.[1];
  if (typeof actual === 'function') actual(expected, at);
  else if (expected === 'not_null')
    holds(() => actual !== null && actual !== undefined, actual)(expected, at);
  else if (bound) holds(() => Number(actual) > Number(bound), actual)(expected, at);
  else if (Array.isArray(expected) && Array.isArray(actual)) {
    match(actual.length, expected.length, `${at}.length`);
    for (const [index, item] of expected.entries()) match(actual[index], item, `${at}[${index}]`);
  } else if (isRecord(expected) && isRecord(actual)) {
    for (const [key, value] of Object.entries(expected)) {
      assert(Object.hasOwn(actual, key), `${at}.${key} is an expectation that this runner does not know.`);
      match(actual[key], value, `${at}.${key}`);
    }
  } else holds(() => actual === expected, actual)(expected, at);
}

const wordsOf = ({ value, error }: GateRecord) =>
  error?.message ?? (typeof value === 'string' ? value : JSON.stringify(value));

function viewOf(seen: Happened) {
  const { results, threads, turns, entries, queries } = seen;
  const values = results.map((result) => (result.status === 'completed' ? result.value : undefined));
  const [result] = results;
  const [thread = []] = threads;
  const records = thread.flatMap(({ observation }) => observation?.gates ?? []);
  const [record] = records;
  const entities = new Set(turns.map(({ entityId }) => entityId));
  const children = turns.filter(({ entityId }) => entityId !== result?.entityId);
  const { prompt = 0, completion = 0 } = result?.usage ?? {};
  const usage = { prompt_tokens: prompt, completion_tokens: completion, total_tokens: prompt + completion };
  const [root] = entries;
  const turnView = (turn: Turn) => viewOfTurn(turn, seen);
  const threadView = (index: number) => {
    const last = threads[index]?.at(-1);
    return { turns: threads[index]?.length, result: values[index], last_turn: last && turnView(last) };
  };
  const roles: Record<string, string> = { utterance: 'entity', observation: 'circle' };
  const speakers = entries.flatMap(({ kind }) => (roles[kind] ? { role: roles[kind] } : []));

  return {
    error: holds((text) => seen.error !== undefined && errorCodes[String(text)] === seen.error, seen.error),
    result: values[0],
    results: values,
    result_contains: contains(String(values[0])),
    turns: result?.turns,
    terminated: thread.at(-1)?.terminated,
    truncated: thread.at(-1)?.truncated,
    entities: entities.size,
    entity_ids_unique: entities.size === results.length,
    usage,
    cumulative_usage: usage,
    child_turns: children.length,
    child_truncated: children.at(-1)?.truncated,
    gate_calls_executed: records.map(({ gate }) => gate),
    gate_call_order: records.map(({ gate }) => gate),
    gate_results: records.map(wordsOf),
    turn_1_observation: record && {
      is_error: !!record.error,
      content: wordsOf(record),
      content_contains: contains(wordsOf(record)),
    },
    llm_received_tools: ((expected, at) => {
      assert(queries.length > 0, `${at}: the model was never asked.`);
      for (const { tools } of queries) match(tools, expected, at);
    }) satisfies Judge,
    llm_received_tool_choice: queries[0]?.toolChoice,
    llm_invocations: prefix(queries.map(viewOfQuery)),
    fork_llm_invocations: prefix(seen.forkQueries.map(viewOfQuery)),
    loom: {
      turn_count: turns.length,
      identity: { system_prompt: root?.identity?.system },
      turns: prefix(turns.map(turnView)),
    },
    thread: ((expected, at) =>
      match(
        Array.isArray(expected) ? speakers : { length: thread.length, turns: thread.map(turnView) },
        expected,
        at,
      )) satisfies Judge,
    threads: seen.leaves,
    thread_0: threadView(0),
    thread_1: threadView(1),
    acp_responses: seen.acp.map(({ id, result, text }) => ({
      id,
      has_result: result !== undefined,
      result_contains: contains(text),
    })),
    logs_exclude: lacks(seen.logs),
    loom_export_exclude: lacks(seen.exported || undefined),
  };
}

function viewOfQuery({ messages }: Query) {
  const plain = messages.map(({ role, text }) => ({ role, content: text }));
  const all = plain.map(({ content }) => content).join('\n');
  const results = plain.flatMap(({ role, content }) => (role === 'tool' ? content : [])).join('\n');
  return {
    messages: plain,
    message_count: plain.length,
    first_message: plain[0],
    messages_include: contains(all),
    messages_exclude: lacks(all),
    message_count_includes: contains(results),
    message_count_excludes: lacks(results),
  };
}

function viewOfTurn(turn: Turn, { turns, results }: Happened) {
  const { id, sequence, terminated, truncated, reward, utterance, observation, durationMs } = turn;
  const gates = observation?.gates ?? [];
  const { prompt: tokens_prompt, completion: tokens_completion } = utterance.reply.usage;
  return {
    id,
    sequence,
    terminated,
    truncated,
    reward,
    utterance,
    observation,
    entity_id: turn.entityId === results[0]?.entityId ? 'parent' : 'child',
    parent_id: turn.parentId && `turns[${turns.findIndex((other) => other.id === turn.parentId)}].id`,
    gate_calls: gates.map(({ gate }) => gate),
    observation_contains: contains(gates.map(wordsOf).join('\n')),
    metadata: { tokens_prompt, tokens_completion, duration_ms: durationMs, timestamp: utterance.at },
  };
}
