import type { Api } from '../../api/client.ts';
import { Forking } from '../../api/loom.ts';
import { ConclaveError } from '../../base/errors.ts';
import type { Json } from '../../base/json.ts';
import { parseJson } from '../../base/text.ts';
import { describeIssues } from '../../base/validate.ts';
import { askOnTerminal } from '../../engine/run/approval.ts';
import type { Provider } from '../../model/llm/providers.ts';
import { describeEnding, lineOf } from '../../model/loom/briefs.ts';
import type { Ending, Entry } from '../../model/loom/entries.ts';
import { SCRIPTED } from '../../model/loom/threads.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import { findOrStartHost } from '../connect.ts';
import { forkInTerminal, turnOf } from '../engine/fork.ts';
import type { CastOptions } from '../engine/options.ts';
import { providerPicker } from '../engine/pick-provider.ts';
import { exitCodes } from '../engine/show-run.ts';
import { print, progress, table } from '../output.ts';

interface ForkOptions extends CastOptions {
  result?: string[];
  times?: number;
}

/** The flags that change a circle, which only a fork in this process can honour. */
const circleFlags = [
  'scripted',
  'medium',
  'root',
  'write',
  'allow',
  'gates',
  'mcp',
  'maxTurns',
  'maxTokens',
  'maxCost',
  'timeout',
] as const;

export async function forkThread(
  workspace: Workspace,
  from: string,
  intent: string | undefined,
  options: ForkOptions,
) {
  const simple = !options.result && !options.times;
  if (simple && (await forkInTerminal(from, intent, options, workspace))) return;

  const request = requestOf(from, intent, options);
  // With no app running, one is started for as long as the fork takes, with a relay that nobody knows of.
  const host = await findOrStartHost({ workspace, relayPort: 0 });
  try {
    request.from = await turnOf(host.api.loom.store, from);
    request.provider = providerFor(await host.api.loom.store.path({ id: request.from }), options, workspace);
    report(await endingsOf(host.api, await host.api.loom.fork(request), options), options);
  } finally {
    await host.close();
  }
}

/** The model that `cast` would use from this shell, whose environment the host does not have. */
function providerFor(path: Entry[], options: ForkOptions, workspace: Workspace): Provider | undefined {
  const spec = path.findLast((entry) => entry.kind === 'identity')?.spec;
  // An agent's code chooses its model, and only a flag may send its thread elsewhere.
  if (!spec && !options.baseUrl) return undefined;
  const before = path.findLast((entry) => entry.kind === 'utterance');
  const lastUsed = options.baseUrl && !process.env.OPENAI_MODEL ? before?.model : undefined;
  const choice = {
    provider: options.provider ?? spec?.model?.provider,
    model: options.model ?? spec?.model?.model ?? lastUsed,
  };
  const provider = providerPicker(options, workspace)(choice);
  if (provider || !before || before.provider === SCRIPTED) return provider ?? undefined;
  // The host would answer from a script, which must not pass for the real thread's continuation.
  throw new ConclaveError('no_model', 'No model is set.', {
    hint: 'Pass --base-url and --model, set OPENAI_MODEL, or add one in Settings.',
  });
}

function requestOf(from: string, intent: string | undefined, options: ForkOptions): Forking {
  const flag = circleFlags.find((name) => options[name] !== undefined);
  if (flag) {
    const spelled = flag.replace(/[A-Z]/g, (capital) => `-${capital.toLowerCase()}`);
    throw new ConclaveError('bad_option', `--${spelled} cannot be used for this fork.`, {
      hint: "An agent's thread keeps the circle that its code gives it, and so does any fork with --times or --result.",
    });
  }
  const { provider, model, baseUrl, system, times, result } = options;
  const results = result?.map(parseResult);
  const chosen = provider || model || baseUrl ? { provider, model } : undefined;
  const parsed = Forking.safeParse({
    from,
    intent,
    system,
    times,
    model: chosen,
    results: results && Object.fromEntries(results),
  });
  if (parsed.success) return parsed.data;
  throw new ConclaveError('bad_option', `--${describeIssues(parsed.error.issues)}`);
}

function parseResult(text: string): [call: string, value: Json] {
  const [, call, value] = /^([^=]+)=(.*)$/s.exec(text) ?? [];
  if (call !== undefined && value !== undefined) return [call, parseJson(value, `--result ${call}`)];
  throw new ConclaveError('bad_option', `--result ${text} names no call and value.`, {
    hint: "Write the call's id and its JSON, as in call_1=42.",
  });
}

/** Waits for the forks, asking for what they need approved. Ctrl+C cancels them. */
async function endingsOf({ loom }: Api, entityIds: string[], { yes }: ForkOptions) {
  const cancel = () => void Promise.allSettled(entityIds.map((id) => loom.cancel({ id })));
  process.once('SIGINT', cancel);
  const threadId = await loom.locate({ id: entityIds[0] ?? '' });
  const asked = new Set<string>();
  for await (const { runs, approvals } of await loom.watchActivity()) {
    if (!runs.some(({ entityId }) => entityIds.includes(entityId))) break;
    const ours = (entityId: string) =>
      entityIds.includes(entityId) ||
      runs.some((run) => run.entityId === entityId && run.threadId === threadId && run.depth > 0);
    for (const approval of approvals.filter(({ id, entityId }) => ours(entityId) && !asked.has(id))) {
      asked.add(approval.id);
      if (!yes && !process.stdin.isTTY)
        progress(`Denied a call to ${approval.call.gate}; pass --yes to allow it.`);
      const allow =
        yes || (process.stdin.isTTY && (await askOnTerminal(approval, new AbortController().signal)));
      // It may have been answered in the app meanwhile.
      await loom.approve({ id: approval.id, allow: !!allow }).catch(() => {});
    }
  }
  process.off('SIGINT', cancel);
  return Promise.all(
    entityIds.map(async (entityId) => {
      const last = (await loom.store.list({ entityId })).at(-1);
      const error = { code: 'interrupted', message: 'Its process ended before it did.' };
      const ending: Ending = last?.kind === 'end' ? last.ending : { status: 'failed', error };
      return { entityId, ...ending };
    }),
  );
}

function report(forks: (Ending & { entityId: string })[], options: ForkOptions): void {
  const [first] = forks;
  const others = forks.filter(({ status }) => status !== 'completed');
  process.exitCode = exitCodes[others[0]?.status ?? 'completed'];
  if (options.times || !first) {
    print(options, forks, () =>
      table(forks.map((fork) => [fork.entityId, fork.status, lineOf(describeEnding(fork))])),
    );
    progress(`${forks.length - others.length} of ${forks.length} completed.`);
    return;
  }
  print(options, first, () => (others.length === 0 ? describeEnding(first) : ''));
  if (others.length > 0) progress(`conclave: ${describeEnding(first)}`);
}
