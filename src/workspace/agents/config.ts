import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { ConclaveError } from '../../base/errors.ts';
import { isRecord } from '../../base/json.ts';
import { readText, writeAtomically } from '../../base/node/files.ts';
import { requireInPlace } from '../../base/node/pinned-folders.ts';
import { didYouMean } from '../../base/suggest.ts';
import { parseJson, placesInJson } from '../../base/text.ts';
import { requireVersion } from '../../base/validate.ts';
import { splitWords } from '../../base/words.ts';
import { AgentConfigFile, agentConfigVersion } from '../../model/agents/config.ts';

const configFile = (folder: string) => join(folder, 'agent.json');

/** The fields of `agent.json`, without defaults. A folder that has no such file gives none. */
export function readAgentConfig(folder: string, maxBytes?: number): AgentConfigFile {
  const file = configFile(folder);
  requireInPlace(file);
  return existsSync(file) ? parseConfig(readText(file, maxBytes), file) : {};
}

/** Rewrites `agent.json`; the caller holds the workspace's lock. A faulty file is refused and left as it is. */
export function editAgentConfig(
  folder: string,
  edit: (config: AgentConfigFile) => AgentConfigFile,
  maxBytes?: number,
): void {
  const file = configFile(folder);
  const edited = edit(readAgentConfig(folder, maxBytes));
  const text = `${JSON.stringify({ version: agentConfigVersion, ...edited }, null, 2)}\n`;
  parseConfig(text, file);
  writeAtomically(file, text);
}

function parseConfig(text: string, file: string): AgentConfigFile {
  const json = parseJson(text, file);
  if (isRecord(json)) requireVersion(json.version, agentConfigVersion, file);
  const { data, error } = AgentConfigFile.safeParse(expandShortForms(json));
  if (data) return data;

  const [issue] = error.issues;
  const unknown = issue?.code === 'unrecognized_keys' ? issue.keys.slice(0, 1) : [];
  const path = [...(issue?.path ?? []), ...unknown];
  const reason = issue?.code === 'invalid_key' ? issue.issues[0]?.message : issue?.message;
  const field = path.join('.');
  throw new ConclaveError(
    'bad_agent_config',
    unknown.length > 0 ? `"${field}" is not a setting.` : `${field ? `"${field}": ` : ''}${reason}.`,
    {
      where: placesInJson(text, file)(path),
      hint: (unknown[0] && didYouMean(field, AgentConfigFile.keyof().options)) ?? 'Correct that line.',
      domain: 'config',
    },
  );
}

const mapValues = (record: Record<string, unknown>, change: (value: unknown, key: string) => unknown) =>
  Object.fromEntries(Object.entries(record).map(([key, value]) => [key, change(value, key)]));

const asText = (value: unknown) =>
  Number.isSafeInteger(value) || typeof value === 'boolean' ? String(value) : value;

const asNumber = (value: unknown) =>
  typeof value === 'string' && /^\d+$/.test(value) ? Number(value) : value;

/** Accepts the short forms that people write: a command line as one string, and numbers with or without quotes. */
function expandShortForms(config: unknown): unknown {
  if (!isRecord(config)) return config;
  return mapValues(config, (value, key) => {
    const isWords = key === 'args' || key === 'command';
    if (isWords && typeof value === 'string') return splitWords(value);
    if (isWords && Array.isArray(value)) return value.map(asText);
    if (key === 'restart' && typeof value === 'string') return { when: value };
    if (!isRecord(value)) return value;
    if (key === 'restart') return mapValues(value, asNumber);
    if (key === 'env') return mapValues(value, asText);
    return key === 'instances' ? mapValues(value, expandShortForms) : value;
  });
}
