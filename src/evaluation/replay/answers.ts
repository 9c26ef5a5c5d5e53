import { diffArrays } from 'diff';
import { isRecord } from '../../base/json.ts';
import type { Scenario, ScenarioMessage } from '../../model/evaluation/scenario.ts';
import { compileFilter } from '../../model/messages/filter.ts';
import { decodeContent } from '../../protocol/decode.ts';
import { encodeEnvelope, stringifyPayload } from '../../protocol/encode.ts';

const IGNORED = '…';

export function lineOf({ line, payload }: ScenarioMessage): string {
  return line ?? encodeEnvelope(payload);
}

/** A line that cannot be decoded stands for itself. */
export function payloadOf(line: string): unknown {
  try {
    return decodeContent(line);
  } catch {
    return line;
  }
}

/** Every value that is no list or object, with its path. A list adds nothing to a path. */
export function leavesOf(value: unknown, path = ''): [path: string, value: unknown][] {
  if (Array.isArray(value)) return value.flatMap((item) => leavesOf(item, path));
  if (!isRecord(value)) return [[path, value]];
  return Object.entries(value).flatMap(([key, item]) => leavesOf(item, path ? `${path}.${key}` : key));
}

export function isIgnored(path: string, ignore: readonly string[]): boolean {
  return ignore.some((field) => `.${path}.`.includes(`.${field}.`));
}

/** The payload as it is compared: keys in order, and each ignored value blanked. Its key must still be there. */
export function comparable(line: string, ignore: readonly string[]): string {
  const settle = (value: unknown, path: string): unknown => {
    if (isIgnored(path, ignore)) return IGNORED;
    if (Array.isArray(value)) return value.map((item) => settle(item, path));
    if (!isRecord(value)) return value;
    const keys = Object.keys(value).sort();
    return Object.fromEntries(keys.map((key) => [key, settle(value[key], path ? `${path}.${key}` : key)]));
  };
  return stringifyPayload(settle(payloadOf(line), ''));
}

export function skipper({ skip }: Pick<Scenario, 'skip'>): (sender: string, content: string) => boolean {
  const filters = skip.map(compileFilter);
  return (sender, content) => filters.some((matches) => matches({ sender, address: '', content }));
}

export interface AnswerChange {
  /** `missing` was recorded and not sent now; `extra` the other way round. */
  type: 'same' | 'missing' | 'extra';
  payload: string;
}

export function diffAnswers(expected: string[], actual: string[], ordered: boolean): AnswerChange[] {
  const [before, after] = ordered ? [expected, actual] : [expected.toSorted(), actual.toSorted()];
  return diffArrays(before, after).flatMap(({ added, removed, value }) =>
    value.map((payload): AnswerChange => ({ type: added ? 'extra' : removed ? 'missing' : 'same', payload })),
  );
}
