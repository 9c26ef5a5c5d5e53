import { expect, test } from 'vitest';
import { configuredLlm, fetchGate, mcpGates, providerLlm, workspace } from './index.ts';
import { plainGate, scriptedCantrip } from './test-support/cantrips.ts';

const provider = { preset: 'openai', model: 'm', apiKey: 'key' };
const browser = (circle) =>
  scriptedCantrip([], { medium: 'browser', circle: { browser: { allow: ['localhost'] }, ...circle } });

test.each([
  [/"baseURL". Did you mean "baseUrl"/, () => providerLlm({ ...provider, baseURL: 'http://127.0.0.1:1' })],
  [/"modle"/, () => configuredLlm({ modle: 'm' })],
  [/"execute".*run/, () => plainGate('g', undefined, { execute() {} })],
  [/is no zod schema/, () => plainGate('g', undefined, { input: undefined })],
  [/root: expected string/, () => workspace({})],
  [/forbidden: expected array/, () => workspace({ root: '.', forbidden: 'keys' })],
  [/pattern such as "src\/\*\*"/, () => workspace({ root: '.', writeScope: ['src/**'] })],
  [/names no hosts/, () => fetchGate({ allow: 'localhost' })],
  [/url: Invalid URL/, () => mcpGates({ url: 'localhost' })],
  [/"aproval"/, () => mcpGates({ command: 'node', aproval: true })],
  [/"clik" is to be approved/, () => browser({ approve: ['click', 'clik'] })],
  [/"ouput"/, () => scriptedCantrip([]).cast('Go', { ouput: {} })],
  [/takes an object/, () => scriptedCantrip([]).resume('id', 'sessions')],
  [/"result"/, () => scriptedCantrip([]).fork('id', { result: {} })],
])('an option that would not hold is refused: %s', async (message, attempt) => {
  await expect(async () => attempt()).rejects.toMatchObject({
    message: expect.stringMatching(message),
    info: { domain: 'config' },
  });
});
