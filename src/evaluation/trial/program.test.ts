import { join } from 'node:path';
import { expect, test } from 'vitest';
import { readTrialMessages } from '../../model/evaluation/trial.ts';
import { openConfig } from '../../workspace/config.ts';
import { changefulModel, evaluationHost, patience } from '../test-support/evaluation-host.ts';
import { contestantAt } from './contestants.ts';
import { runTrial } from './trial.ts';

const program = `import json, os, sys, urllib.request
while True:
    question = input()
    if question == "crash":
        raise ValueError("planted")
    body = json.dumps({"model": "gpt-4o", "messages": [{"role": "user", "content": question}]}).encode()
    headers = {"content-type": "application/json", "authorization": "Bearer " + os.environ["OPENAI_API_KEY"]}
    request = urllib.request.Request(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body, headers)
    print(os.getpid(), file=sys.stderr)
    print(json.load(urllib.request.urlopen(request))["choices"][0]["message"]["content"])
`;

test('an ordinary program reads each message on its standard input, and answers with what it prints', async () => {
  const host = await evaluationHost();
  const model = await changefulModel();
  await host.useModel(model, 'a-scripted-key');
  host.write('Asker', { 'main.py': program, 'requirements.txt': '' });
  const folder = join(host.workspace.agents, 'agent_Asker');

  const { steps, failures, notes } = await runTrial({
    config: openConfig(host.workspace),
    patience,
    parents: [contestantAt(folder)],
    result: contestantAt(folder, 'Copy'),
    messages: readTrialMessages('Where is it?\n\ncrash\n', 'messages.txt'),
  });
  expect(steps.map(({ verdict }) => verdict)).toEqual(['nothing_compared', 'same', 'failed']);
  expect(notes.join()).not.toContain('No model was told');
  expect(model.requests.map(({ body }) => body.messages[0].content)).toEqual(['Where is it?']);
  expect(steps[1].threads.result).toMatchObject([{ agent: 'Copy', totals: { turns: 1 } }]);
  expect(failures[0]).toMatchObject({
    name: 'Asker',
    error: { message: expect.stringContaining('planted') },
  });
});

test('a line that starts like JSON must be JSON', () => {
  expect(() => readTrialMessages('Hello\n{"op": ', 'messages.txt')).toThrow(/^messages.txt:2: /);
});
