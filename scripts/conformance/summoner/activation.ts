import { deepEqual, ok } from 'node:assert/strict';
import { isRecord } from '../../../src/base/json.ts';
import { within } from '../../../src/base/node/waiting.ts';
import { type Action, createAgent, type Proposals } from '../../../src/client/index.ts';
import { startTestRelay } from '../../../src/testing/test-relay.ts';
import { type Check, stylesOf, type Vectors } from './case.ts';

interface ActivationCase {
  group: string;
  flow: boolean;
  styles: string[];
  upload?: unknown;
  receivers: {
    name: string;
    route: string;
    priority: number[];
    returns: { action: string; trigger: string; data?: unknown } | null;
  }[];
  senders: {
    name: string;
    route: string;
    on_actions: string[] | null;
    on_triggers: string[] | null;
    use_data?: boolean;
    data_mode?: 'live' | 'snapshot' | null;
    when_data?: { field: string; equals: unknown } | null;
  }[];
  expect: object;
}

const PATIENCE_MS = 10_000;
const toAction = (name: string) => name.toLowerCase() as Action;

export const checkActivation: Check<ActivationCase> = async (vector, file) => {
  const observed = await observe(vector, file);
  if (vector.group !== 'shapes_faulty') return void deepEqual(observed, vector.expect);
  deepEqual(observed, await observe({ ...vector, upload: repair(vector.upload) }, file));
  return 'A string is one state, and a bad value is left out without voiding the rest.';
};

/** Corrects a faulty upload to what its author should have written. */
function repair(upload: unknown): unknown {
  const isState = (value: unknown) =>
    typeof value === 'string' &&
    /^(?:[A-Za-z_][\p{L}\p{N}_]*|\/all|\/(?:oneof|not)\([^)]*\))$/u.test(value.trim());
  const states = (value: unknown) => [value].flat().filter(isState);
  if (typeof upload === 'string' || Array.isArray(upload)) return states(upload);
  return Object.fromEntries(
    Object.entries(isRecord(upload) ? upload : {}).map(([key, value]) => [key, states(value)]),
  );
}

/** Has a real agent, on a real relay, handle one message. */
async function observe(vector: ActivationCase, file: Vectors) {
  const seen = {
    fired: [] as string[],
    downloads: [] as object[],
    sends: [] as object[],
    trace: [] as string[],
  };
  const flow = vector.flow && { styles: stylesOf(vector.styles, file), triggers: file.triggers };
  const agent = createAgent({ name: 'Vector', flow });

  const survived = Promise.withResolvers<void>();
  agent.hook('receive', (message) => (message.content === 'next' ? survived.resolve() : message));
  if ('upload' in vector) {
    agent.uploadStates(() => {
      seen.trace.push('upload');
      return vector.upload as string;
    });
  }
  agent.downloadStates((proposals: Proposals) => {
    seen.trace.push('download');
    seen.downloads.push(Array.isArray(proposals) ? { list: proposals } : { map: [...proposals] });
  });
  for (const { name, route, priority, returns } of vector.receivers) {
    agent.receive(route, { name, priority }, () => {
      seen.trace.push(`receive:${name}`);
      seen.fired.push(name);
      return returns && { action: toAction(returns.action), trigger: returns.trigger, data: returns.data };
    });
  }
  for (const { name, route, on_actions, on_triggers, use_data, data_mode, when_data } of vector.senders) {
    const filters = { name, onActions: on_actions?.map(toAction), onTriggers: on_triggers ?? undefined };
    const record = (more: object) => {
      seen.trace.push(`send:${name}`);
      seen.sends.push({ name, ...more });
    };
    const whenData = (data: unknown) => {
      if (!when_data || !isRecord(data) || !(when_data.field in data))
        throw new Error('The field is missing.');
      return data[when_data.field] === when_data.equals;
    };
    const withData = {
      useData: true,
      dataMode: data_mode ?? undefined,
      whenData: when_data ? whenData : undefined,
    } as const;
    if (use_data) agent.send(route, { ...filters, ...withData }, (data) => record({ data: data ?? null }));
    else agent.send(route, filters, () => record({}));
  }

  await using relay = await startTestRelay();
  const running = await relay.start(agent, { config: { logger: { enable_console_log: false } } });
  relay.send('message');
  relay.send('next');
  ok(await within(PATIENCE_MS, survived.promise), 'The agent stopped receiving.');
  await running.stop();
  await running.ended;
  return { ...seen, session_error: null };
}
