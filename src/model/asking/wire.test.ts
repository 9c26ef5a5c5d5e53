import { expect, test } from 'vitest';
import { isNamed, readAsking, readPresence } from './wire.ts';

test('a field of any type makes an ordinary message, and never throws', () => {
  const odd = [
    '1.0',
    '12345678901234567890',
    '{"toString":1}',
    '{"rawJSON":{"valueOf":1,"toString":1}}',
    '[{}]',
  ];
  const fields = { kind: '"conclave.ask"', id: '"q1"', to: '"conclave.answering"', timeout_ms: '500.0' };
  const line = (changes) =>
    `{${Object.entries({ ...fields, ...changes }).map(([key, json]) => `"${key}":${json}`)}}`;
  expect(readAsking(line({}))).toMatchObject({ id: 'q1', timeout_ms: 500 });
  for (const json of odd) {
    for (const key of ['kind', 'id', 'to', 'timeout_ms'].slice(0, json === '1.0' ? 3 : 4))
      expect([readAsking(line({ [key]: json })), readPresence(line({ [key]: json }))]).toEqual([
        undefined,
        undefined,
      ]);
  }
});

test("an agent's name reaches its instances, whatever their labels", () => {
  expect(['Triage', 'Triage#2', 'Triage#eu', 'Triage2'].filter((name) => isNamed(name, 'triage'))).toEqual([
    'Triage',
    'Triage#2',
    'Triage#eu',
  ]);
});
