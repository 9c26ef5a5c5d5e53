import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { findNodeAtLocation, parseTree } from 'jsonc-parser';
import { AgentConfigFile, agentConfigVersion } from '../../model/agent-config.ts';
import { ConclaveError } from '../../model/errors.ts';
import { isRecord } from '../../model/json.ts';
import { didYouMean } from '../../model/suggest.ts';
import { lineAt, parseJson } from '../../model/text.ts';
import { readText, writeAtomically } from '../../system/files.ts';

const configFile = (folder: string) => join(folder, 'agent.json');

/** What `agent.json` says, and no more. A folder without one says nothing. */
export function readConfigFile(folder: string): AgentConfigFile {
  const file = configFile(folder);
  return existsSync(file) ? parseConfig(readText(file), file) : {};
}

/** Rewrites `agent.json`. One that cannot be read is refused, never replaced. */
export function editConfigFile(folder: string, edit: (config: AgentConfigFile) => AgentConfigFile): void {
  const file = configFile(folder);
  const text = `${JSON.stringify({ version: agentConfigVersion, ...edit(readConfigFile(folder)) }, null, 2)}\n`;
  parseConfig(text, file);
  writeAtomically(file, text);
}

function parseConfig(text: string, file: string): AgentConfigFile {
  const json = parseJson(text, file);
  if (isRecord(json) && typeof json.version === 'number' && json.version > agentConfigVersion) {
    throw new ConclaveError('newer_format', `A newer Conclave wrote this file (version ${json.version}).`, {
      where: { file },
      hint: 'Update Conclave.',
    });
  }
  const { data, error } = AgentConfigFile.safeParse(json);
  if (data) return data;

  const [issue] = error.issues;
  const unknown = issue?.code === 'unrecognized_keys' ? issue.keys.slice(0, 1) : [];
  const path = [...(issue?.path ?? []), ...unknown] as (string | number)[];
  const reason = issue?.code === 'invalid_key' ? issue.issues[0]?.message : issue?.message;
  const tree = parseTree(text);
  const node = tree && findNodeAtLocation(tree, path);
  const field = path.join('.');
  throw new ConclaveError(
    'bad_agent_config',
    unknown.length > 0 ? `"${field}" is not a setting.` : `${field ? `"${field}": ` : ''}${reason}.`,
    {
      where: { file, line: lineAt(text, node?.offset ?? 0) },
      hint: (unknown[0] && didYouMean(field, AgentConfigFile.keyof().options)) ?? 'Correct that line.',
      domain: 'config',
    },
  );
}
