import { describe, expect, test } from 'vitest';
import { providerFromEnvironment } from '../../model/llm/providers.ts';
import { cantrip, gate, providerLlm, z } from '../index.ts';
import { callTestTool } from './connection-test.ts';

// These judge the engine, and ask so little of the model that the smallest will do.
const { ANTHROPIC_MODEL: model, ANTHROPIC_API_KEY: apiKey, ANTHROPIC_BASE_URL: baseUrl } = process.env;
const provider =
  providerFromEnvironment(process.env) ?? (model && { preset: 'anthropic' as const, model, apiKey, baseUrl });
if (!provider)
  throw new Error('Set OPENAI_MODEL with OPENAI_BASE_URL or OPENAI_API_KEY; or ANTHROPIC_MODEL and its key.');

// A compatible server is tried on Chat Completions, and as the preset that prefers Responses.
const presets = provider.preset === 'custom' ? (['custom', 'openai'] as const) : [provider.preset];

describe.each(presets)('%s', (preset) => {
  const llm = providerLlm({ ...provider, preset });

  test('text streams, and the counts come from the provider', async () => {
    const deltas: string[] = [];
    const messages = [{ role: 'user', text: 'Name three fruits.' } as const];
    const reply = await llm.query(
      { messages, tools: [], toolChoice: 'auto', identity: { maxTokens: 40 } },
      { onDelta: (kind, text) => kind === 'text' && deltas.push(text) },
    );
    expect(deltas.length).toBeGreaterThan(1);
    expect(deltas.join('')).toBe(reply.text);
    expect(reply.estimated).toBeUndefined();
    expect(reply.usage.completion).toBeGreaterThan(0);
  });

  test('the model calls a gate, and the provider takes its result back', async () => {
    const weather = gate({
      name: 'weather',
      description: 'The weather in a city.',
      input: z.object({ city: z.enum(['Oslo', 'Lima']).describe('The city') }),
      run: () => 'Sunny, 21 degrees.',
    });
    const run = cantrip({
      llm,
      identity: { toolChoice: 'required', temperature: 0, maxTokens: 200 },
      circle: { gates: [weather, 'done'], wards: { maxTurns: 2 } },
    }).cast('What is the weather in Oslo? Call the weather tool.');
    const events = await Array.fromAsync(run);
    const [first, second] = await run.thread();
    expect(events).toContainEqual(expect.objectContaining({ type: 'delta', kind: 'args' }));
    expect(first?.observation?.gates[0]).toMatchObject({ gate: 'weather', value: 'Sunny, 21 degrees.' });
    expect(second?.utterance.reply.usage.prompt).toBeGreaterThan(first?.utterance.reply.usage.prompt ?? 0);
  });

  test('a reply is cancelled in mid-stream', async () => {
    const circle = { gates: ['done' as const], wards: { maxTurns: 1 } };
    const run = cantrip({ llm, circle, identity: { toolChoice: 'none', maxTokens: 1000 } }).cast(
      'Write a long story.',
    );
    for await (const event of run) if (event.type === 'delta') void run.cancel();
    expect(await run.thread()).toMatchObject([
      { ending: { status: 'cancelled' }, utterance: { reply: { stop: 'aborted' } } },
    ]);
  });

  test('the connection test passes', async () => {
    const steady = providerLlm({ ...provider, preset, extra: { temperature: 0 } });
    await expect(callTestTool(steady)).resolves.toBeTypeOf('string');
  });
});
