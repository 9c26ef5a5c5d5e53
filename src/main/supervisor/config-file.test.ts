import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { AgentConfigFile } from '../../model/agent-config.ts';
import { readConfigFile } from './config-file.ts';

test('a version 1 agent.json with every field opens whole', () => {
  const folder = join(import.meta.dirname, 'fixtures', 'agent_v1');
  const config = readConfigFile(folder);
  expect(config).toEqual(JSON.parse(readFileSync(join(folder, 'agent.json'), 'utf8')));
  expect(Object.keys(config).sort()).toEqual(AgentConfigFile.keyof().options.toSorted());
});
