import type { TrialStep } from '../../../model/dna.ts';
import { ConclaveError } from '../../../model/errors.ts';
import { isRecord } from '../../../model/json.ts';
import { WIRE_VERSION } from '../../../protocol/encode.ts';
import { NOT_JSON, parsePythonJson, WholeFloat } from '../../../protocol/python-json.ts';

/** Compact JSON in which `10.0` stays a float. */
function print(value: unknown, sorted = false): string {
  if (value instanceof WholeFloat) return String(value.value).replace(/^-?\d+$/, '$&.0');
  if (Array.isArray(value)) return `[${value.map((item) => print(item, sorted)).join(',')}]`;
  if (!isRecord(value)) return typeof value === 'string' ? JSON.stringify(value) : String(value);
  const keys = sorted ? Object.keys(value).sort() : Object.keys(value);
  return `{${keys.map((key) => `${JSON.stringify(key)}:${print(value[key], sorted)}`).join(',')}}`;
}

function typeOf(value: unknown): unknown {
  if (value instanceof WholeFloat) return 'float';
  if (Array.isArray(value)) return value.map(typeOf);
  if (isRecord(value))
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, typeOf(item)]));
  if (typeof value === 'bigint' || Number.isInteger(value)) return 'int';
  return value === null
    ? 'null'
    : typeof value === 'number'
      ? 'float'
      : typeof value === 'string'
        ? 'str'
        : 'bool';
}

export function envelopeOf(message: string, index: number): string {
  const payload = parsePythonJson(message, true);
  if (payload === NOT_JSON) {
    throw new ConclaveError('bad_json', `Message ${index + 1} is not valid JSON.`, {
      hint: 'Put plain text in double quotes.',
    });
  }
  return print({ _version: WIRE_VERSION, _payload: payload, _type: typeOf(payload) });
}

/** The payload in a line that an agent sent. */
export function payloadText(line: string): string {
  const envelope = parsePythonJson(line, true);
  return print(isRecord(envelope) && '_payload' in envelope ? envelope._payload : line);
}

/** Pairs equal payloads. The order of keys does not count, nor that of answers, which varies between runs. */
export function compareStep(
  input: string | null,
  parents: { source: string; payload: string }[],
  result: string[],
): TrialStep {
  const canonical = (payload: string) => {
    const value = parsePythonJson(payload, true);
    return value === NOT_JSON ? payload : print(value, true);
  };
  const open = result.map((payload) => ({ payload, matched: false, key: canonical(payload) }));
  const paired = parents.map((answer) => {
    const key = canonical(answer.payload);
    const twin = open.find((each) => !each.matched && each.key === key);
    if (twin) twin.matched = true;
    return { ...answer, matched: twin !== undefined };
  });
  const same = [...paired, ...open].every(({ matched }) => matched);
  return { input, parents: paired, result: open.map(({ payload, matched }) => ({ payload, matched })), same };
}
