import { readFileSync } from 'node:fs';
import { mockProvider } from '../../llm/test-support/mock-provider.ts';
import { serve } from '../../llm/test-support/servers.ts';
import { post, testGateway } from './test-gateway.ts';

/**
 * One run of a sample project with its instrumentor against the stand-in model: its calls, and its spans in the order
 * sent. Attributes that Conclave does not read are left out.
 */
export function recordedRun(name: string): { calls: any[]; spans: any[] } {
  return JSON.parse(readFileSync(new URL(`../spans/fixtures/${name}.json`, import.meta.url), 'utf8'));
}

export const otlp = (scopeSpans: object[], service = 'desk') => ({
  resourceSpans: [{ resource: { attributes: attributes({ 'service.name': service }) }, scopeSpans }],
});

function attributes(fields: Record<string, unknown>) {
  return Object.entries(fields).map(([key, value]) => ({
    key,
    value:
      typeof value === 'number'
        ? { intValue: value }
        : { stringValue: typeof value === 'string' ? value : JSON.stringify(value) },
  }));
}

export const TRACE = 'ab'.repeat(16);
export const spanId = (n: number) => n.toString(16).padStart(16, '0');

/** A span that began just now, in its own scope's list. */
export function span(
  n: number,
  fields: Record<string, unknown>,
  { scope = 'test', parent = 0, ...more }: any = {},
) {
  const times = {
    startTimeUnixNano: `${Date.now() + n}000000`,
    endTimeUnixNano: `${Date.now() + n + 5}000000`,
  };
  const ids = { traceId: TRACE, spanId: spanId(n), parentSpanId: parent ? spanId(parent) : '' };
  return {
    scope: { name: scope },
    spans: [{ ...ids, name: 'step', ...times, attributes: attributes(fields), ...more }],
  };
}

export const chatSpan = (n: number, question: string, answer: string, fields = {}, more = {}) =>
  span(
    n,
    {
      'gen_ai.operation.name': 'chat',
      'gen_ai.provider.name': 'openai',
      'gen_ai.request.model': 'gpt-4.1-mini',
      'gen_ai.input.messages': [{ role: 'user', parts: [{ type: 'text', content: question }] }],
      'gen_ai.output.messages': [{ role: 'assistant', parts: [{ type: 'text', content: answer }] }],
      'gen_ai.usage.input_tokens': 1000,
      'gen_ai.usage.output_tokens': 5,
      ...fields,
    },
    more,
  );

/** A gateway with one agent admitted, whose providers answer with `replies`. `charged` has the tokens of each charge. */
export async function spanGateway(replies: Parameters<typeof mockProvider>[0] = []) {
  const charged: number[] = [];
  const charge = async (used?: any) => void (used && charged.push(used.usage.prompt + used.usage.completion));
  const meter = {
    routes: () => true,
    admit: async () => ({ end: charge }),
    count: (_: any, __: any, used: any) => charge(used),
  };
  const gateway = await testGateway({ meter });
  const env = gateway.admit({ OPENAI_BASE_URL: (await mockProvider(replies)).baseUrl, OPENAI_API_KEY: 'k' });
  const send = (...scopeSpans: object[]) => post(env.CONCLAVE_SPANS, otlp(scopeSpans));
  return { ...gateway, env, charged, send };
}

/** A provider that gives a recorded run's replies in their order. */
export async function recordedProvider(calls: any[]): Promise<string> {
  const replies = calls.values();
  const { url } = await serve((request, response) => {
    const { type, reply } = replies.next().value;
    request.resume().on('end', () => response.writeHead(200, { 'content-type': type }).end(reply));
  });
  return url;
}
