import { setTimeout as sleep } from 'node:timers/promises';
import { ConclaveError } from '../../base/errors.ts';
import { mapStrings } from '../../base/map-strings.ts';
import { Meter } from '../../deployment/budget/meter.ts';
import { destinationAt, draftCall, sendCall } from '../../gateway/forks/send.ts';
import { readCall } from '../../gateway/recording/call-log.ts';
import { factsOf } from '../../gateway/recording/model-call.ts';
import { Network } from '../../gateway/routing/network.ts';
import type { ModelChoice, Provider } from '../../model/llm/providers.ts';
import { type Totals, turnTotals } from '../../model/loom/threads.ts';
import type { WorkspaceConfig } from '../../workspace/config.ts';

export interface ModelQuestion {
  config: WorkspaceConfig;
  /** By default the call is held only to the workspace's daily caps. */
  meter?: Meter;
  choice: ModelChoice;
  system: string;
  prompt: string;
  signal?: AbortSignal;
}

const MOST_TRIES = 4;
const CALL_TIMEOUT_MS = 300_000;
const LONGEST_RETRY_WAIT_MS = 60_000;

/** Throws when the workspace has no such model. */
export function providerFor({ providers }: WorkspaceConfig, choice: ModelChoice): Provider {
  const provider = providers.resolve(choice, process.env);
  if (provider) return provider;
  throw new ConclaveError('no_model', 'This needs a model, and none is set.', {
    hint: 'Add one under Settings, Models, or with `conclave providers add`.',
    domain: 'config',
  });
}

/** Asks one of the workspace's models for one reply, and tries again where the provider says that may help. */
export async function askModel(
  question: ModelQuestion,
): Promise<{ text: string; model: string; totals: Totals }> {
  const { config, choice, system, prompt, signal, meter = new Meter(config) } = question;
  const chosen = providerFor(config, choice);
  const messages = [
    { role: 'system', content: system },
    { role: 'user', content: prompt },
  ];
  const request = readCall({
    route: { dialect: 'chat-completions' },
    body: { model: chosen.model, messages },
  });
  const network = new Network({ name: '', agent: '', env: process.env });
  const sending = {
    agent: '',
    request,
    meter,
    destination: { ...destinationAt(chosen, network, request), chosen },
  };
  try {
    for (let tries = 1; ; tries++) {
      const draft = draftCall(sending);
      const { call } = draft;
      const either = AbortSignal.any([AbortSignal.timeout(CALL_TIMEOUT_MS), signal ?? []].flat());
      const outcome = await sendCall({ ...sending, signal: either }, draft, () => {});
      signal?.throwIfAborted();
      if (either.aborted)
        throw new ConclaveError(
          'timeout',
          `${chosen.model} did not reply within ${CALL_TIMEOUT_MS / 1000} s.`,
        );
      const { failure, retryAfterMs = 500 * 2 ** tries } = outcome;
      if (!failure) {
        const facts = await factsOf({
          turn: { id: '', at: call.at, call, retries: [] },
          outcome,
          endedAt: Date.now(),
        });
        const { text = '', usage, estimated } = facts.reply;
        return { text, model: facts.model, totals: turnTotals(facts, usage, estimated) };
      }
      if (failure.retry !== 'yes' || tries === MOST_TRIES)
        throw ConclaveError.from(mapStrings(failure, (text) => call.mask(text)));
      await sleep(Math.min(retryAfterMs, LONGEST_RETRY_WAIT_MS), undefined, { signal });
    }
  } finally {
    network.close();
    if (!question.meter) await meter.close();
  }
}
