import { buffer } from 'node:stream/consumers';
import { describeError, errorInfo } from '../../base/errors.ts';
import { decodeText } from '../../base/text.ts';
import { serveAcp } from '../../engine/adapters/acp.ts';
import { serveHttp } from '../../engine/adapters/http.ts';
import { cantripOf } from '../../engine/cantrip.ts';
import { untilInterrupted } from '../command.ts';
import { print, progress } from '../output.ts';
import { type CastOptions, specOf } from './options.ts';
import { exitCodes, showRun } from './show-run.ts';
import type { Stage } from './stage.ts';

export { chat } from './chat.ts';
export { withStage } from './stage.ts';

/** Checks the flags and the model first, so that a mistake in them leaves no thread behind. */
async function prepare(stage: Stage, options: CastOptions) {
  const spec = specOf(options);
  const cantrip = cantripOf(stage.blueprint(spec));
  return { cantrip, llm: await stage.llmOf(spec) };
}

export async function cast(stage: Stage, options: CastOptions, intent: string): Promise<void> {
  const { cantrip } = await prepare(stage, options);
  const { status } = await showRun(
    cantrip.cast(intent === '-' ? decodeText(await buffer(process.stdin), 'standard input') : intent),
    options,
  );
  process.exitCode = exitCodes[status];
}

export async function http(stage: Stage, options: CastOptions & { port?: number }): Promise<void> {
  const { cantrip, llm } = await prepare(stage, options);
  const interrupted = untilInterrupted();
  const { url, token, close } = await serveHttp(cantrip, {
    port: options.port,
    token: process.env.CONCLAVE_HTTP_TOKEN,
  });
  progress(`Serving ${llm.model}. Press Ctrl+C to stop.`);
  print(options, { url, token }, () => `${url}\nAuthorization: Bearer ${token}`);
  await interrupted;
  await close();
}

export async function acp(stage: Stage, options: CastOptions & { check?: boolean }): Promise<void> {
  if (options.check) {
    const { llm } = await prepare(stage, options);
    const messages = [{ role: 'user', text: 'Say ok.' } as const];
    await llm.query({ messages, tools: [], toolChoice: 'auto', identity: { maxTokens: 16 } });
    return progress(`${llm.model} answers, and the flags are valid.`);
  }
  // Not fatal: an editor shows the error of a prompt, and hides that of a process that would not start.
  await prepare(stage, options).catch((error) => progress(describeError(errorInfo(error))));
  progress('Waiting for an ACP client on standard input. To check the set-up instead, pass --check.');
  void untilInterrupted().then(() => process.stdin.destroy());
  await serveAcp(({ cwd, gates }) => cantripOf(stage.blueprint(specOf({ root: cwd, ...options }), gates)));
}
