import { execFile } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect } from 'vitest';
import { modulePath, packageRoot } from '../../../base/node/paths.ts';
import { mockProvider } from '../../../llm/test-support/mock-provider.ts';
import { dotenvOf, standIn, standInEnv } from '../../../llm/test-support/stand-in.ts';
import { agentsHost } from '../../../main/host/agents/test-support/agents.ts';
import { readAsking } from '../../../model/asking/wire.ts';

export const exampleFolder = (name: string) => join(packageRoot, 'examples', 'frameworks', name);

/** A running workspace whose `.env` sends every provider's calls to the stand-in, and the command line for it. */
export async function standInWorkspace() {
  const [host, model] = await Promise.all([agentsHost(), mockProvider(standIn)]);
  const { root } = host.workspace;
  writeFileSync(join(root, '.env'), dotenvOf(standInEnv(model.baseUrl)));

  async function conclave(...args: string[]): Promise<string> {
    const words = [modulePath('cli/main'), '--workspace', root, ...args];
    return (await promisify(execFile)(process.execPath, words, { maxBuffer: Infinity })).stdout.trim();
  }

  /** Starts an agent, and waits until it is in that state. A failure shows what it printed. */
  async function start(name: string, state: 'connected' | 'exited') {
    await conclave('start', name).catch(() => {});
    await host.status(name).toMatchObject({ type: expect.stringMatching(`${state}|exited|crashed|failed`) });
    const { status } = await host.agents.get({ name });
    expect(status.type, `${JSON.stringify(status)}\n${await host.output(name)}`).toBe(state);
  }

  /** Asks as the chat does, and gives the exchange, with all that was streamed, once it has ended. */
  async function ask(agent: string, payload: unknown, conversation?: string) {
    let exchange = await host.api.chat.send({ agent, payload: JSON.stringify(payload), conversation });
    for await (exchange of await host.api.chat.follow(exchange));
    const { messages } = await host.api.messages.page({ filter: `request:${exchange.request}` });
    const pieces = messages.map(({ content }) => readAsking(content));
    const streamed = pieces.map((piece) => (piece?.kind === 'conclave.text' ? piece.text : '')).join('');
    return { ...exchange, streamed, answer: exchange.answer && JSON.parse(exchange.answer) };
  }

  async function spansCameFrom(name: string) {
    async function senders() {
      for await (const names of await host.api.spans.watchSenders()) return names;
    }
    await expect.poll(senders, { timeout: 30_000 }).toContain(name);
  }

  return { ...host, model, conclave, spansCameFrom, start, ask };
}
