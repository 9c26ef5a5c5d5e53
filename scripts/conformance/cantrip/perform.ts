import assert from 'node:assert/strict';
import { createInterface } from 'node:readline';
import { PassThrough } from 'node:stream';
import {
  type Cantrip,
  ConclaveError,
  type Identity,
  type Query,
  type Result,
  type Run,
  serveAcp,
  type Turn,
} from '../../../src/engine/index.ts';
import type { Case, CaseAction } from './cases.ts';
import { buildSetup, modelOf } from './setup.ts';

/** All that happened in one case. */
export interface Happened {
  /** The code of the first error, thrown or in a result. */
  error?: string;
  results: Result[];
  threads: Turn[][];
  leaves: number;
  turns: Turn[];
  /** The loom's own records, as an export has them. */
  entries: { kind: string; identity?: Identity }[];
  queries: Query[];
  forkQueries: Query[];
  acp: { id: string; result: unknown; text: string }[];
  exported?: string;
  logs: string;
}

export async function perform({ setup, action }: Case, folder: string): Promise<Happened> {
  const { loom, effects, cantripOn } = buildSetup(setup, folder);
  const llm = setup.llm ? modelOf(setup.llm) : undefined;
  const forkLlm = modelOf(setup.fork_llm ?? {});
  const seen: Happened = {
    results: [],
    threads: [],
    leaves: 0,
    turns: [],
    entries: [],
    acp: [],
    logs: '',
    queries: llm?.queries ?? [],
    forkQueries: forkLlm.queries,
  };
  const finish = async (run: Run) => {
    const result = await run.result;
    seen.results.push(result);
    seen.threads.push(await run.thread());
    if (result.status === 'failed') seen.error ??= result.error.code;
  };
  const idOf = async (index: number) =>
    (await loom.turns())[index]?.id ?? assert.fail(`There is no turn ${index}.`);

  async function afterwards(cantrip: Cantrip, then: NonNullable<CaseAction['then']>): Promise<void> {
    const {
      mutate_identity: changed,
      delete_turn: doomed,
      annotate_reward: reward,
      fork,
      extract_thread: leaf,
    } = then;
    if (changed && !Reflect.set(cantrip.identity, 'system', changed.system_prompt)) seen.error = 'frozen';
    if (doomed !== undefined) {
      // There is no call that could be refused: the loom has no way to delete, and hands out only copies.
      const id = await idOf(doomed);
      (await loom.turns()).splice(doomed, 1);
      const offered = Object.keys(loom).sort().join();
      if (offered === 'close,exportJsonl,leaves,reward,thread,turns' && id === (await idOf(doomed)))
        seen.error = 'undeletable';
    }
    if (reward) await loom.reward(await idOf(reward.turn), reward.reward);
    if (fork) {
      const before = effects.count;
      await finish((await cantrip.fork(await idOf(fork.from_turn - 1), { llm: forkLlm })).send(fork.intent));
      assert.equal(effects.count, before, 'The fork ran a gate again.');
    }
    if (leaf !== undefined) seen.threads[0] = await loom.thread((await loom.leaves())[leaf]?.id ?? '');
    if (then.export_loom) seen.exported = (await Array.fromAsync(loom.exportJsonl())).join('');
  }

  const restoreOutput = captureOutput(seen);
  try {
    let shared: Cantrip | undefined;
    for (const { cast, acp_exchange: exchange, then } of [action].flat()) {
      const cantrip = cast?.llm ? cantripOn(modelOf(setup[cast.llm] ?? {})) : (shared ?? cantripOn(llm));
      shared = cantrip;
      if (cast) await finish(cantrip.cast(cast.intent as string));
      if (exchange) seen.acp = await talk(cantrip, exchange);
      if (then) await afterwards(cantrip, then);
    }
  } catch (error) {
    if (!(error instanceof ConclaveError)) throw error;
    seen.error ??= error.code;
  } finally {
    restoreOutput();
    seen.turns = await loom.turns();
    for await (const line of loom.exportJsonl()) seen.entries.push(...JSON.parse(line).entries);
    seen.leaves = (await loom.leaves()).length;
    await loom.close();
  }
  return seen;
}

function captureOutput(seen: Happened): () => void {
  const originals = [process.stdout, process.stderr].map((stream) => ({ stream, write: stream.write }));
  for (const { stream } of originals) {
    stream.write = (chunk) => {
      seen.logs += chunk;
      return true;
    };
  }
  return () => {
    for (const { stream, write } of originals) stream.write = write;
  };
}

/** The cases leave out the session's id, and look for an answer in the response, where ACP has it in updates. */
async function talk(
  cantrip: Cantrip,
  requests: NonNullable<CaseAction['acp_exchange']>,
): Promise<Happened['acp']> {
  const [input, output] = [new PassThrough(), new PassThrough()];
  const served = serveAcp(cantrip, { input, output });
  const lines = createInterface({ input: output })[Symbol.asyncIterator]();
  const answers: Happened['acp'] = [];
  let sessionId: string | undefined;
  for (const request of requests) {
    input.write(
      `${JSON.stringify({ jsonrpc: '2.0', ...request, params: { ...request.params, sessionId } })}\n`,
    );
    let text = '';
    for (;;) {
      const { id, result, params } = JSON.parse((await lines.next()).value);
      text += id === request.id ? JSON.stringify(result) : (params?.update?.content?.text ?? '');
      if (id !== request.id) continue;
      sessionId ??= result?.sessionId;
      answers.push({ id, result, text });
      break;
    }
  }
  input.end();
  await served;
  return answers;
}
