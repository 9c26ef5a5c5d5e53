import { expect, test } from 'vitest';
import { defaultLimits } from '../base/limits.ts';
import { withDefaults } from '../model/agents/config.ts';
import { locateWorkspace } from '../workspace/workspace.ts';
import { planLaunch } from './plan.ts';

function plan(project = {}, inputs = {}, config = {}) {
  return planLaunch(
    {
      agent: 'A',
      path: '/nowhere/agents/agent_A',
      root: '/nowhere/agents/agent_A',
      kind: 'python',
      config: withDefaults(config),
      dotenv: {},
      sources: [{ path: '/nowhere/agents/agent_A', language: 'python' }],
      clientConfig: {},
      ...project,
    },
    {
      name: 'A',
      workspace: locateWorkspace('/nowhere'),
      tempFolder: '/temp',
      limits: defaultLimits,
      inherited: {},
      secrets: {},
      secretNames: [],
      ...inputs,
    },
  );
}

test.each([
  [false, { A: 'dotenv', B: 'config', C: 'secret', D: 'secret' }],
  [true, { A: 'shell', B: 'config', C: 'shell', D: 'secret' }],
])('with shellWins %s, each variable comes from the right place', (shellWins, expected) => {
  const { command } = plan(
    { dotenv: { A: 'dotenv', B: 'dotenv', C: 'dotenv', D: 'dotenv' } },
    { shellWins, inherited: { A: 'shell', B: 'shell', C: 'shell' }, secrets: { C: 'secret', D: 'secret' } },
    { env: { B: 'config' } },
  );
  expect(command.env).toMatchObject(expected);
});

test("an installer gets its own settings, and none of the user's secrets", () => {
  const { installEnv } = plan(
    { dotenv: { PIP_NO_INDEX: '1', DB_PASSWORD: 'from dotenv' } },
    {
      inherited: {
        HOME: '/home/user',
        OPENAI_API_KEY: 'from the shell',
        ANTHROPIC_AUTH_TOKEN: 'from the shell',
        CONCLAVE_A2A_TOKEN: 'from the service manager',
        STORED: 'from the shell',
      },
      secrets: { STORED: 'granted' },
      secretNames: ['STORED'],
    },
  );
  expect(installEnv).toEqual({ HOME: '/home/user', PIP_NO_INDEX: '1' });
});

test('there is no plan for code that awaits trust', () => {
  expect(() => plan({ untrusted: 'a download' })).toThrow('has not been trusted yet');
});

test("a command gets the relay in its words and in a config, with its instance's arguments", () => {
  const { command, installs } = plan(
    { kind: 'command', sources: [], clientConfig: { port: 1, logger: {} } },
    { name: 'A#two', relay: { port: 7 } },
    { command: ['tool', '{host}:{port}'], args: ['own'], instances: { two: { args: ['{config}'] } } },
  );
  expect(command).toMatchObject({ file: 'tool', args: ['127.0.0.1:7', installs[0].file] });
  expect(JSON.parse(installs[0].text)).toEqual({ host: '127.0.0.1', port: 7, logger: {} });
});
