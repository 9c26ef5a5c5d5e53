import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { folderWith } from '../../client/test-support/setup.ts';
import { readAgentConfig } from './config.ts';

test('a version 1 agent.json with every field opens whole', () => {
  const folder = join(import.meta.dirname, 'fixtures', 'agent_v1');
  const config = readAgentConfig(folder);
  expect(config).toEqual(JSON.parse(readFileSync(join(folder, 'agent.json'), 'utf8')));
});

test('a command line may be one string, and numbers need no quotes', () => {
  const written = {
    command: 'python "my agent.py"',
    env: { PORT: 8080, DEBUG: true },
    restart: 'always',
    instances: { rich: { args: ['--budget', 900] } },
  };
  expect(readAgentConfig(folderWith({ 'agent.json': JSON.stringify(written) }))).toMatchObject({
    command: ['python', 'my agent.py'],
    env: { PORT: '8080', DEBUG: 'true' },
    restart: { when: 'always' },
    instances: { rich: { args: ['--budget', '900'] } },
  });
  const quoted = folderWith({ 'agent.json': '{ "restart": { "max_retries": "3" } }' });
  expect(readAgentConfig(quoted).restart.max_retries).toBe(3);
});
