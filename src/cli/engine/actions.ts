import { describeError, errorInfo } from '../../base/errors.ts';
import { serveAcp } from '../../engine/adapters/acp.ts';
import { serveHttp } from '../../engine/adapters/http.ts';
import { cantripOf } from '../../engine/cantrip.ts';
import { callTestTool } from '../../engine/providers/connection-test.ts';
import { untilInterrupted } from '../command.ts';
import { readWholeInput } from '../input.ts';
import { print, progress } from '../output.ts';
import { type CastOptions, specFromFlags } from './options.ts';
import type { EngineSession } from './session.ts';
import { exitCodes, showRun } from './show-run.ts';

export { chat } from './chat.ts';
export { withSession } from './session.ts';

/** Checks the flags and the model first, so that a mistake in them leaves no thread behind. */
async function prepare(session: EngineSession, options: CastOptions) {
  const spec = specFromFlags(options);
  const cantrip = cantripOf(session.blueprint(spec));
  return { cantrip, llm: await session.llmOf(spec) };
}

export async function cast(session: EngineSession, options: CastOptions, intent: string): Promise<void> {
  const { cantrip } = await prepare(session, options);
  const { status } = await showRun(
    cantrip.cast(intent === '-' ? await readWholeInput() : intent, {
      images: options.image,
    }),
    options,
  );
  process.exitCode = exitCodes[status];
}

export async function http(session: EngineSession, options: CastOptions & { port?: number }): Promise<void> {
  const { cantrip, llm } = await prepare(session, options);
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

export async function acp(session: EngineSession, options: CastOptions & { check?: boolean }): Promise<void> {
  if (options.check) {
    const { llm } = await prepare(session, options);
    if (!options.scripted) await callTestTool(llm);
    return progress(`${llm.model} answers, and the flags are valid.`);
  }
  // A failure here does not end the process: an editor shows a prompt's error, but hides that of a failed start.
  await prepare(session, options).catch((error) => progress(describeError(errorInfo(error))));
  progress('Waiting for an ACP client on standard input. To check the set-up instead, pass --check.');
  void untilInterrupted().then(() => process.stdin.destroy());
  await serveAcp(({ cwd, gates }) =>
    cantripOf(session.blueprint(specFromFlags({ root: cwd, ...options }), gates)),
  );
}
