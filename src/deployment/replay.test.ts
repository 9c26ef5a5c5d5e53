import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { Harness } from '../evaluation/harness.ts';
import { tempFolder } from '../gateway/test-support/test-gateway.ts';
import { mockProvider } from '../llm/test-support/mock-provider.ts';
import { listeningAgent, writeAgentFiles } from '../main/host/agents/test-support/agents.ts';
import { defaultPatience } from '../model/evaluation/settlement.ts';
import { openConfig } from '../workspace/config.ts';
import { locateWorkspace, prepareWorkspace } from '../workspace/workspace.ts';

/** As it loads, it asks the model through the engine and then by itself, and prints both answers. */
const asker = (topic: string) =>
  listeningAgent(`
import { cantrip, configuredLlm } from 'conclave/engine';
const helper = cantrip({ llm: configuredLlm(), identity: { system: \`It is \${new Date().toISOString()}.\` }, circle: { gates: ['done'], wards: { maxTurns: 2 } } });
const cast = await helper.cast('Price ${topic}').answer().catch((error) => error.code);
const { OPENAI_BASE_URL, OPENAI_API_KEY, OPENAI_MODEL } = process.env;
const body = JSON.stringify({ model: OPENAI_MODEL, messages: [{ role: 'user', content: 'Name ${topic}' }] });
const response = await fetch(OPENAI_BASE_URL + '/chat/completions', { method: 'POST', body, headers: { authorization: 'Bearer ' + OPENAI_API_KEY } });
const own = await response.json();
console.log('SAID', cast, own.error?.code ?? own.choices[0].message.content, 'END');`);

test("a deployment's calls, the engine's and the agent's own, are answered from a recording where no model is set", async () => {
  const provider = await mockProvider([{ calls: [['c1', 'done', { answer: 'five' }]] }, { text: 'Assam' }]);
  const workspace = locateWorkspace(tempFolder());
  prepareWorkspace(workspace);
  const config = openConfig(workspace);
  config.providers.save({
    name: 'mock',
    settings: { preset: 'custom', model: 'm', baseUrl: provider.baseUrl },
  });
  config.providers.setRecording('Asker', false);

  async function run(topic: string, options: object) {
    const harness = await Harness.start({ config, patience: defaultPatience, ...options });
    onTestFinished(() => harness[Symbol.asyncDispose]());
    const output: string[] = [];
    const folder = writeAgentFiles(join(workspace.agents, 'agent_Asker'), asker(topic));
    await harness.start({ name: 'Asker', folder, onOutput: (text) => output.push(text) });
    await harness.settle();
    const printed = output.join('');
    return { said: /SAID (.*) END/.exec(printed)?.[1] ?? printed, deployment: harness.scratch.deployment };
  }

  const live = await run('tea', { recordsAll: true });
  const recording = await live.deployment.recording();
  expect([live.said, recording.calls.map(({ via }) => via)]).toEqual([
    'five Assam',
    ['engine', 'chat-completions'],
  ]);

  config.providers.remove('mock');
  const same = await run('tea', { replay: { recording } });
  expect(same.said).toBe('five Assam');
  expect(same.deployment.replayer.report()).toEqual({
    answered: 2,
    clockIgnored: 1,
    differences: [],
    unused: [],
  });

  const changed = await run('rice', { replay: { recording } });
  expect(changed.said).toBe('not_in_recording not_in_recording');
  expect(
    changed.deployment.replayer.report().differences.map(({ diff }) => /^\+user.*/m.exec(diff)[0]),
  ).toEqual(['+user: Price rice', '+user: Name rice']);
  expect(provider.requests).toHaveLength(2);
});
