import { once } from 'node:events';
import { mkdirSync, writeFileSync } from 'node:fs';
import { createServer, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import * as engine from '../../../src/engine/index.ts';
import type { CaseUsage, GateSetup, Model, Setup } from './cases.ts';

export type Recorded = engine.Llm & { queries: engine.Query[] };

/** What a case's setup describes, made with the engine's public API alone. `folder` stands for the disk's root. */
export function buildSetup(setup: Setup, folder: string) {
  for (const [path, text] of Object.entries(setup.filesystem ?? {})) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), text);
  }
  const loom = engine.openLoom(join(folder, 'loom.db'));
  const { circle = {}, child_llm, child_llm_l1, child_llm_l2, folding, retry } = setup;
  const effects = { count: 0 };
  const gates = (circle.gates ?? []).map((gate) =>
    gateOf(typeof gate === 'string' ? { name: gate } : gate, folder, effects),
  );
  const mediums = [circle.type, circle.medium, circle.circle_type].filter(Boolean);
  // A grandchild asks after its parent has, so one script serves both.
  const responses = [child_llm, child_llm_l1, child_llm_l2].flatMap((model) => model?.responses ?? []);
  const child = modelOf({ responses }, true);

  const cantripOn = (llm: Recorded | undefined) =>
    engine.cantrip({
      llm,
      loom,
      identity: setup.identity,
      circle: { gates, wards: circle.wards, medium: mediums.length > 1 ? mediums : mediums[0] },
      children: {
        ...(child_llm?.name ? { llms: { [child_llm.name]: child } } : { llm: child }),
        grantable: [gateOf({ name: 'fetch', result: 'A page.' }, folder, effects)],
      },
      folding: { afterTurns: folding?.trigger_after_turns },
      retry: { max: retry?.max_retries, baseMs: 1 },
      // Some cases are invalid on purpose, and the engine must be the one to say so.
    } as engine.CantripConfig);
  return { loom, effects, cantripOn };
}

function gateOf(setup: GateSetup, folder: string, effects: { count: number }) {
  const { name, dependencies, behavior, ephemeral } = setup;
  if (['done', 'echo', 'call_entity', 'call_entity_batch'].includes(name)) return name;
  if (dependencies) return engine.workspace({ root: join(folder, dependencies.root) }).read;
  return engine.gate({
    name,
    ephemeral,
    description: `The ${name} gate.`,
    input: engine.z.looseObject({}),
    onCrash: 'observe',
    async run() {
      if (behavior === 'throw') throw new Error(setup.error);
      if (behavior === 'delay') await sleep(setup.delay_ms);
      return setup.stateful ? ++effects.count : setup.result;
    },
  });
}

/** With `reversed`, earlier replies take longer, so that children finish in the opposite order to their requests. */
export function modelOf({ responses = [], raw_response: raw, usage }: Model, reversed = false): Recorded {
  const queries: engine.Query[] = [];
  const counts = (given: CaseUsage = {}) => ({
    prompt: given.prompt_tokens ?? 0,
    completion: given.completion_tokens ?? 0,
  });
  return {
    provider: 'scripted',
    model: 'scripted',
    window: 1e6,
    queries,
    async query(query, options) {
      const index = queries.push(query) - 1;
      const response = responses[index];
      if (raw) {
        const chunk = {
          ...raw,
          choices: raw.choices.map(({ message, ...choice }) => ({ ...choice, delta: message })),
        };
        return overHttp(query, (reply) => reply.end(`data: ${JSON.stringify(chunk)}\n\n`));
      }
      const { error, tool_result: stray, content, tool_calls: calls, code } = response ?? {};
      if (error)
        return overHttp(query, (reply) => reply.writeHead(error.status).end(JSON.stringify({ error })));
      if (stray) {
        const result = {
          role: 'tool',
          callId: stray.tool_call_id,
          text: stray.content,
          isError: false,
        } as const;
        return overHttp({ ...query, messages: [...query.messages, result] }, (reply) => reply.end());
      }
      if (reversed) await sleep(Math.max(0, responses.length - index) * 100);
      const reply = {
        text: content ?? undefined,
        calls: calls ?? [],
        code,
        usage: counts(response?.usage ?? usage),
      };
      return engine.scriptedLlm(response ? [reply] : []).query(query, options);
    },
  };
}

/** A case about a provider goes through the real adapter, to a server on loopback. */
async function overHttp(query: engine.Query, respond: (reply: ServerResponse) => void) {
  const server = createServer((_, reply) => respond(reply));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const baseUrl = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  try {
    return await engine.providerLlm({ preset: 'custom', model: 'mock', baseUrl }).query(query);
  } finally {
    server.close().closeAllConnections();
  }
}
