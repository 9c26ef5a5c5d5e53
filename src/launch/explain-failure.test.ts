import { expect, test } from 'vitest';
import { folderWith } from '../client/test-support/setup.ts';
import { readAgentFolder } from '../workspace/agents/folders.ts';
import { explainFailure, keyInOutput } from './explain-failure.ts';

function explain(message, env = {}, files = {}) {
  const folder = readAgentFolder(folderWith({ 'main.py': '', ...files }));
  return explainFailure({ code: 'python_error', message }, { folder, env, said: '' });
}

test.each([
  [
    'OpenAIError: Missing credentials. Please set the `OPENAI_API_KEY` environment variable.',
    'OPENAI_API_KEY',
  ],
  [
    'Error: Could not find API key process.env.OPENAI_API_KEY for model id openai/gpt-4.1-mini',
    'OPENAI_API_KEY',
  ],
  [
    'TypeError: "Could not resolve authentication method. Expected one of api_key, auth_token',
    'ANTHROPIC_API_KEY',
  ],
])('an error that asks for a key names it, unless the agent had it: %s', (message, variable) => {
  expect(explain(message)).toMatchObject({ code: 'missing_key', context: { variable } });
  expect(explain(message, { [variable]: 'given' })).toEqual({ code: 'python_error', message });
});

test.each([
  "NameError: name 'MAX_TOKEN' is not defined",
  'ReferenceError: CACHE_KEY is not defined',
  "KeyError: 'PARTITION_KEY'",
])("a program's own mistake is not taken for a missing key: %s", (message) => {
  expect(explain(message)).toEqual({ code: 'python_error', message });
});

test('an error that a program printed before it ended well names the key, and its other output does not', () => {
  const asks = 'API key is missing. Pass it using the OPENAI_API_KEY environment variable.';
  expect(keyInOutput(`LoadAPIKeyError [AI_LoadAPIKeyError]: ${asks}\r\n    at x`, {})?.context).toEqual({
    variable: 'OPENAI_API_KEY',
  });
  expect(keyInOutput(`The model says: ${asks}`, {})).toBeUndefined();
});

test('a key that a project only lists is mentioned, and is not given as the cause', () => {
  const files = { '.env.example': 'MODEL=x\nSEARCH_API_KEY=\n# OLD_API_KEY=\n' };
  expect(explain('ZeroDivisionError', {}, files)).toMatchObject({
    code: 'python_error',
    message: 'ZeroDivisionError',
    hint: '.env.example lists SEARCH_API_KEY, which it was not given.',
  });
});
