import { ConclaveError, errorInfo } from '../../base/errors.ts';
import { isExactNumber, parseExact } from '../../base/exact-json.ts';
import { isRecord } from '../../base/json.ts';
import type { TrialStep } from '../../model/dna/views.ts';
import { readPayload } from '../../model/messages/payload.ts';
import { composeLine } from '../../protocol/compose-line.ts';

export function envelopeOf(text: string, index: number): string {
  try {
    return composeLine({ text });
  } catch (cause) {
    const { code, message, hint } = errorInfo(cause);
    const reason = code === 'bad_json' ? ' is not valid JSON.' : `: ${message}`;
    throw new ConclaveError(code, `Message ${index + 1}${reason}`, { hint, cause });
  }
}

/** The payload in a line that an agent sent, as compact JSON in which `10.0` stays a float. */
export function payloadText(line: string): string {
  return JSON.stringify(readPayload(line, parseExact));
}

function canonical(payload: string): string {
  return JSON.stringify(readPayload(payload, parseExact), (_, value: unknown) => {
    if (!isRecord(value) || isExactNumber(value)) return value;
    return Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)));
  });
}

/** Pairs equal payloads. The order of keys does not count, nor that of answers, which varies between runs. */
export function compareStep(
  input: string | null,
  parents: { source: string; payload: string }[],
  result: string[],
): TrialStep {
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
