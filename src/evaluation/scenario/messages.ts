import { isDeepStrictEqual } from 'node:util';
import type { Json } from '../../base/json.ts';
import { readAsking } from '../../model/asking/wire.ts';
import type { Scenario, ScenarioMessage } from '../../model/evaluation/scenario.ts';
import { compileFilter } from '../../model/messages/filter.ts';
import { encodeEnvelope } from '../../protocol/encode.ts';
import type { Expected } from '../compare/expected.ts';
import { payloadOf } from '../compare/payloads.ts';

export interface RecordedAnswer extends Expected {
  message: ScenarioMessage;
}

export function lineOf({ line, payload }: ScenarioMessage): string {
  return line ?? encodeEnvelope(payload);
}

/** The payload, which people can edit, if encoding it again gives the same line. */
export function bodyOf(line: string): { payload: Json } | { line: string } {
  try {
    const envelope = JSON.parse(line);
    const again = encodeEnvelope(envelope._payload);
    const isSame = isDeepStrictEqual({ ...JSON.parse(again), _version: envelope._version }, envelope);
    if (isSame && isDeepStrictEqual(payloadOf(again), payloadOf(line))) return { payload: envelope._payload };
  } catch {
    // It is not JSON, and is kept as a line.
  }
  return { line };
}

/** Streamed text is cut into pieces by the clock, so only the answer that follows it is compared. */
export const isStreamed = (line: string): boolean => readAsking(line)?.kind === 'conclave.text';

/** Tests for streamed text, and against the scenario's `skip`. Throws for a filter that cannot be read. */
export function skipper({ skip }: Pick<Scenario, 'skip'>): (sender: string, content: string) => boolean {
  const filters = skip.map((filter) => compileFilter(filter));
  return (sender, content) =>
    isStreamed(content) || filters.some((matches) => matches({ sender, address: '', content }));
}

/** What each of the scenario's agents is expected to send, in order. */
export function expectedAnswers(scenario: Scenario): Map<string, RecordedAnswer[]> {
  const isSkipped = skipper(scenario);
  const answersOf = (name: string) =>
    scenario.messages
      .filter((message) => message.from === name && !message.process && !isSkipped(name, lineOf(message)))
      .map((message) => ({ message, payload: payloadOf(lineOf(message)), varies: message.varies ?? [] }));
  return new Map(scenario.agents.map((name) => [name, answersOf(name)]));
}
