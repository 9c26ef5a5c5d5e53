import { expect, test } from 'vitest';
import { createAgent } from '../index.ts';

const fn = () => null;
const onOk = { onTriggers: ['ok'] };

test.each<[(agent: any) => unknown, RegExp]>([
  [(agent) => agent.send('a', { onTriggers: ['okk'] }, fn), /no trigger "okk"\. Did you mean "ok"\?/],
  [(agent) => agent.send('a', { onActions: ['MOVE'] }, fn), /Use "move", "stay" or "test"/],
  [(agent) => agent.send('a', { useData: true }, fn), /Give it onActions or onTriggers/],
  [(agent) => agent.send('a', { ...onOk, whenData: fn }, fn), /Add useData: true/],
  [(agent) => agent.send('a', { ...onOk, useData: true, dataMode: 'copy' }, fn), /"live" or "snapshot"/],
  [(agent) => agent.send('a', { runWhile: true }, fn), /Add every/],
  [(agent) => agent.send('a', { every: 0 }, fn), /a number above 0/],
  [(agent) => agent.send('a', { on_triggers: ['ok'] }, fn), /Did you mean "onTriggers"\?/],
  [(agent) => agent.send('a', { onTriggers: 'ok' }, fn), /"onTriggers" must be a list/],
  [(agent) => agent.send('a', function* () {}), /cannot be a generator/],
  [(agent) => agent.receive('a', fn, { priority: 1 }), /Options, if there are any, go before it/],
  [(agent) => agent.receive('a', { priority: 1.5 }, fn), /a whole number/],
  [(agent) => agent.receive('a', { schema: {} }, fn), /a schema, such as zod's/],
  [(agent) => agent.receive({ priority: 1 }, fn), /first argument must be a route/],
  [(agent) => agent.hook('in', fn), /'receive' or 'send'/],
  [() => createAgent({ name: 'A' }).send('a', onOk, fn), /Turn the flow on/],
  [() => createAgent({} as any), /needs a name/],
  [() => createAgent({ name: 'A', flow: { trigers: [] } as any }), /Did you mean "triggers"\?/],
  [() => createAgent({ name: 'A', flow: { triggers: ['class'] } }), /"class" is reserved/],
  [() => createAgent({ name: 'A', flow: { triggers: [1] } as any }), /a list of names/],
  [() => createAgent({ name: 'A', flow: { styles: [{ stem: '-' }] } as any }), /brackets: \[open, close\]/],
])('a mistake is reported where it is made, with the fix: %#', (mistake, message) => {
  const make = () => mistake(createAgent({ name: 'A', flow: { triggers: ['ok'] } }));
  expect(make).toThrow(message);
  expect(make).toThrow(/agent\.test\.ts:\d+: /);
});

test.each<[any, RegExp]>([
  [
    { confg: 'live.json', signal: AbortSignal.abort() },
    /run\(\) has no option "confg"\. Did you mean "config"\?/,
  ],
  ['localhost', /takes an object of options\. Its options are host, port/],
])('run refuses options that it would otherwise ignore: %#', async (options, message) => {
  await expect(createAgent({ name: 'A' }).run(options)).rejects.toThrow(message);
});
