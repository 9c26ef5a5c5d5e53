import { ConclaveError, errorInfo } from '../../base/errors.ts';
import { formatBytes } from '../../base/format.ts';
import { isRecord } from '../../base/json.ts';
import { readJson, writeAtomically } from '../../base/node/files.ts';
import { didYouMean } from '../../base/suggest.ts';
import { requireVersion, validate } from '../../base/validate.ts';
import { Scenario, scenarioVersion } from '../../model/evaluation/scenario.ts';
import { skipper } from './messages.ts';

const FORMAT = 'conclave-scenario';
const MOST_BYTES = 64 * 1024 * 1024;
/** A file of version 1 lists no slow heartbeat, so a longer wait than it was made for would find messages too many. */
const VERSION_1_PATIENCE_MS = 500;

export function readScenario(file: string): Scenario {
  const json = readJson(file, MOST_BYTES);
  const refuse = (message: string, hint: string) =>
    new ConclaveError('bad_scenario', message, { where: { file }, hint });
  const { format, version, ...fields } = isRecord(json) ? json : {};
  if (format !== FORMAT || typeof version !== 'number' || version < 1) {
    throw refuse(
      `This is not a scenario, which begins {"format": "${FORMAT}", "version": ${scenarioVersion}.`,
      'Save one from the timeline in the app, or with `conclave scenario save`.',
    );
  }
  requireVersion(version, scenarioVersion, file);
  const known = Object.keys(Scenario.shape);
  const unknown = Object.keys(fields).find((key) => !known.includes(key));
  if (unknown)
    throw refuse(`"${unknown}" is not a field of a scenario.`, didYouMean(unknown, known) ?? 'Remove it.');

  const scenario = validate(Scenario, fields, file);
  const twice = scenario.agents.find((name, index) => scenario.agents.indexOf(name) !== index);
  if (twice) throw refuse(`"agents" names ${twice} twice.`, 'Name each agent once.');
  if (scenario.ignore.some((field) => !field.trim()))
    throw refuse('An empty field in "ignore" would ignore all of every answer.', 'Remove it.');
  if (scenario.skip.some((filter) => !filter.trim()))
    throw refuse('An empty filter in "skip" would skip every answer.', 'Remove it.');
  try {
    skipper(scenario);
  } catch (error) {
    throw refuse(`In "skip": ${errorInfo(error).message}`, 'Correct that filter.');
  }
  return version === 1 ? { patience_ms: VERSION_1_PATIENCE_MS, ...scenario } : scenario;
}

/** One message to a line, so that the file reads like a log and its diffs stay small. */
export function writeScenario(file: string, { messages, recording, ...settings }: Scenario): void {
  const list = (items: unknown[], indent: string) =>
    items.length === 0
      ? '[]'
      : `[\n${items.map((item) => `${indent}  ${JSON.stringify(item)}`).join(',\n')}\n${indent}]`;
  const fields = Object.entries({ format: FORMAT, version: scenarioVersion, ...settings })
    .filter(([, value]) => value !== undefined)
    .map(([key, value]) => `"${key}": ${JSON.stringify(value)}`);
  fields.push(`"messages": ${list(messages, '  ')}`);
  if (recording) {
    const { version, parts, calls } = recording;
    fields.push(
      `"recording": {\n    "version": ${version},\n    "parts": ${list(parts, '    ')},\n    "calls": ${list(calls, '    ')}\n  }`,
    );
  }
  const text = `{\n  ${fields.join(',\n  ')}\n}\n`;
  if (Buffer.byteLength(text) > MOST_BYTES) {
    throw new ConclaveError('too_large', `A scenario has at most ${formatBytes(MOST_BYTES)}.`, {
      where: { file },
      hint: 'Choose a shorter stretch.',
    });
  }
  writeAtomically(file, text);
}
