import { expect, test } from 'vitest';
import { dialects } from '../../llm/index.ts';
import { RequestEditor } from './edit.ts';
import { ProviderHistory } from './history.ts';
import { destinationAt, draftCall } from './send.ts';

const responsesCall = (body) => ({ route: { dialect: 'responses' }, body: { model: 'm', ...body } });
const texts = ({ messages }) => messages.map(({ text }) => text);

test('a history that the provider keeps is written out, with its system messages and not its instructions', () => {
  const history = new ProviderHistory();
  const input = [
    { role: 'developer', content: 'Standing' },
    { role: 'user', content: 'One' },
  ];
  const first = responsesCall({ instructions: 'Once', input, conversation: 'conv_1' });
  history.add(first, history.expand(first).request, { role: 'assistant', text: 'Reply' }, 'resp_1');

  for (const named of [{ previous_response_id: 'resp_1' }, { conversation: 'conv_1' }]) {
    const { request } = history.expand(responsesCall({ ...named, input: 'Two' }));
    expect([texts(request), request.system]).toEqual([['One', 'Reply', 'Two'], 'Standing']);
    expect([request.previousResponseId, request.conversationId]).toEqual([undefined, undefined]);
  }
  const referring = responsesCall({
    input: [input[1], { type: 'item_reference', id: 'msg_1' }, { role: 'user', content: 'Two' }],
  });
  expect(texts(history.expand(referring).request)).toEqual(['One', 'Reply', 'Two']);
});

test('another dialect is asked for the same output schema, and is refused a history that it cannot have', () => {
  const provider = { preset: 'anthropic', model: 'claude', apiKey: 'key' };
  const draft = (body) => {
    const request = dialects.responses.readRequest({ model: 'm', input: 'Hi', ...body });
    return draftCall({
      agent: 'A',
      request,
      destination: { ...destinationAt(provider, undefined, request), chosen: provider },
    });
  };
  const schema = { type: 'object' };
  expect(
    draft({ text: { format: { type: 'json_schema', name: 'out', schema } } }).call.body.output_config,
  ).toEqual({
    format: { type: 'json_schema', schema },
  });
  expect(() => draft({ previous_response_id: 'resp_0' })).toThrow(/only with its provider, as resp_0/);
});

test("a changed prompt holds for its speaker's later calls alone, and voids only the earlier signatures", () => {
  const signed = (text) => ({
    role: 'assistant',
    content: [
      { type: 'thinking', thinking: '', signature: text },
      { type: 'text', text },
    ],
  });
  const asked = (system, ...messages) => dialects.anthropic.readRequest({ model: 'm', system, messages });
  const before = [{ role: 'user', content: 'One' }, signed('old'), { role: 'user', content: 'Two' }];
  const forked = asked('Triage, at 10:15', ...before);
  const editor = new RequestEditor({ system: 'New', isElsewhere: false, results: new Map() }, forked, [
    forked,
  ]);

  const later = dialects.anthropic.writeRequest(
    editor.apply(asked('Triage, at 10:16', ...before, signed('new'))),
  );
  expect([later.system, JSON.stringify(later).match(/"signature":"\w+"/g)]).toEqual([
    'New',
    ['"signature":"new"'],
  ]);
  const other = asked('Billing', ...before);
  expect(editor.apply(other)).toBe(other);
});

test("a prompt that differs is another speaker's, unless it comes with the results of this one's calls", () => {
  const tools = [{ name: 'search' }];
  const calls = [{ id: 'c', gate: 'search', args: '{}' }];
  const asked = (system, ...messages) => ({ dialect: 'responses', model: 'm', system, tools, messages });
  const forked = asked('You are player 1.');
  const editor = new RequestEditor({ system: 'New', isElsewhere: false, results: new Map() }, forked, [
    forked,
  ]);
  function sent(request) {
    editor.hearRequest(request);
    return editor.apply(request).system;
  }
  editor.hearReply(forked, calls);
  expect(sent(asked('You are player 2.'))).toBe('You are player 2.');
  const history = [
    { role: 'assistant', text: '', calls },
    { role: 'tool', callId: 'c', text: 'Found' },
  ];
  expect(sent(asked('You are player 1, and have searched once.', ...history))).toBe('New');
  expect(sent(asked('You are player 2.', ...history))).toBe('You are player 2.');
});
