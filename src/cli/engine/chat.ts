import { createInterface } from 'node:readline';
import pLimit from 'p-limit';
import { recordedSetting } from '../../deployment/threads/recorded/engine-setting.ts';
import { cantripOf } from '../../engine/cantrip.ts';
import { identityOf, pathOfEntity } from '../../engine/entity/restore.ts';
import { configError } from '../../engine/errors.ts';
import { untilAborted } from '../../engine/run/scope.ts';
import type { Approve, Run } from '../../engine/run/types.ts';
import { APPROVAL_PROMPT, describeRequest, isYes } from '../../link/terminal-approval.ts';
import { progress } from '../output.ts';
import { type CastOptions, specFromFlags } from './options.ts';
import type { EngineSession } from './session.ts';
import { exitCodes, showRun } from './show-run.ts';

/** Talks with one entity, sending each line of standard input as an intent. */
export async function chat(
  session: EngineSession,
  options: CastOptions & { resume?: string },
): Promise<void> {
  const { resume } = options;
  const path = resume === undefined ? undefined : await pathOfEntity(session.host.store, resume);
  const earlier = path && identityOf(path);
  if (earlier && !earlier.spec)
    throw configError(
      'needs_agent',
      "That entity runs on an agent's own gates.",
      'Go on with it in the loom view.',
    );
  const spec = specFromFlags(options, earlier?.spec, session.deployment.config.workspace.root);
  const last = path?.at(-1);
  const elsewhere = Boolean(options.baseUrl || options.scripted);
  if (last)
    session.link.provider = (
      await recordedSetting(session.deployment, last.id, spec.model, elsewhere)
    ).provider;
  const cantrip = cantripOf(session.blueprint(spec));
  const { model } = await session.llmOf(spec);
  const entity = resume === undefined ? cantrip.summon() : await cantrip.resume(resume);

  const interactive = process.stdin.isTTY;
  const terminal = createInterface({
    input: process.stdin,
    output: interactive ? process.stderr : undefined,
  });
  const lines = terminal[Symbol.asyncIterator]();
  let run: Run | undefined;
  let pending: Promise<IteratorResult<string>> | undefined;
  let images = options.image;
  let open = true;
  terminal.on('close', () => {
    open = false;
  });
  terminal.on('SIGINT', () => (run ? void run.cancel() : terminal.close()));

  /** A question that was cancelled leaves its line for the next one. */
  async function ask(prompt: string, signal = new AbortController().signal): Promise<string | undefined> {
    terminal.setPrompt(prompt);
    if (interactive && open) terminal.prompt();
    pending ??= lines.next();
    const { value } = await untilAborted(pending, signal);
    pending = undefined;
    return value;
  }

  const oneAtATime = pLimit(1);
  const approve: Approve = (request, signal) =>
    oneAtATime(async () => {
      signal.throwIfAborted();
      process.stderr.write(describeRequest(request));
      return isYes((await ask(APPROVAL_PROMPT, signal)) ?? '');
    });

  if (interactive) progress(`Talking with ${model}. Ctrl+C cancels a reply; /exit or Ctrl+D leaves.`);
  try {
    for (let line = await ask('> '); line !== undefined && line.trim() !== '/exit'; line = await ask('> ')) {
      if (!line.trim()) continue;
      // Lines are read as they come, so the decoder of whole files cannot be used.
      if (!interactive && /[\0\ufffd]/.test(line))
        throw configError('bad_encoding', 'Standard input is not UTF-8 text.', 'Save the file as UTF-8.');
      run = entity.send(line.trim(), { images, approve: interactive ? approve : undefined });
      images = undefined;
      const { status } = await showRun(run, options);
      run = undefined;
      if (interactive || status === 'completed') continue;
      process.exitCode = exitCodes[status];
      break;
    }
  } finally {
    terminal.close();
    await entity.close();
  }
}
