import { expect, test } from 'vitest';
import { ownPath } from './own-path.ts';

test.each([
  ['/w/agent_A', '/w/agent_A/lib/x.ts', 'lib/x.ts'],
  ['C:\\w\\agent_A', 'C:\\w\\agent_A\\agent.py', 'agent.py'],
  ['/w/agent_A', 'agent.json', 'agent.json'],
  ['/w/agent_A', '/w/agent_AB/agent.ts', undefined],
  ['/w/agent_A', 'node:internal/timers', undefined],
  ['/w/agent_A', '<string>', undefined],
])('in %s, the file %s is %s', (folder, file, path) => {
  expect(ownPath(folder, file)).toBe(path);
});
