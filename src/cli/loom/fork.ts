import { EventEmitter, on } from 'node:events';
import { ConclaveError } from '../../base/errors.ts';
import type { Json } from '../../base/json.ts';
import { parseJson } from '../../base/text.ts';
import { describeIssues } from '../../base/validate.ts';
import { AgentRun, type LinkedRun } from '../../deployment/agent-run.ts';
import type { Deployment } from '../../deployment/deployment.ts';
import type { EngineLink } from '../../deployment/loom/engine-link.ts';
import { ThreadLauncher } from '../../deployment/threads/launcher.ts';
import type { Result } from '../../engine/run/types.ts';
import { redacted } from '../../engine/secrets.ts';
import { onPipes } from '../../launch/executor/pipes.ts';
import { forkEventReport, forkResultReport, type RunEvent } from '../../model/engine/runs.ts';
import type { Provider } from '../../model/llm/providers.ts';
import { describeEnding, oneLineStart } from '../../model/loom/briefs.ts';
import type { Entry } from '../../model/loom/entries.ts';
import { Forking } from '../../model/loom/forks.ts';
import { findAgent } from '../../workspace/agents/folders.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import { type CastOptions, specFromFlags } from '../engine/options.ts';
import { providerPicker } from '../engine/pick-provider.ts';
import { withSession } from '../engine/session.ts';
import { cancelOnSignal, exitCodes, showRun } from '../engine/show-run.ts';
import { print, progress, table } from '../output.ts';
import { showRecordedFork } from './fork-recorded.ts';

interface ForkOptions extends CastOptions {
  result?: string[];
  times?: number;
  message?: string;
  rerun?: boolean;
  input?: string[];
  patience?: number;
}

/** The flags that change a cantrip. An agent's thread keeps the cantrip that the agent's code gives it. */
const cantripFlags = [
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

/** Forks as the app does. A cast's thread runs in this process, and an agent's in that agent, off the relay. */
export function forkThread(
  workspace: Workspace,
  id: string,
  intent: string | undefined,
  options: ForkOptions,
): Promise<void> {
  return withSession(workspace, options, async ({ deployment, host, link, llmOf }) => {
    // `cast` and `chat` print an entity's id, which stands for its last turn.
    const from =
      (await host.store.list({ entityId: id })).findLast(({ kind }) => kind === 'utterance')?.id ?? id;
    const path = await host.store.path(from);
    const identity = path.findLast((entry) => entry.kind === 'identity');
    const request = requestOf(from, intent, options);
    const castFlag = cantripFlags.find(
      (name) => options[name] !== undefined && !(options.rerun && name === 'timeout'),
    );
    if (identity?.recorded && (!castFlag || !identity.spec || options.rerun)) {
      if (castFlag)
        throw notForThisFork(castFlag, 'A recorded turn keeps the tools that its program gave it.');
      const { model: chosen, provider } = recordedModel(lastModel(path), options, deployment);
      return showRecordedFork(deployment, { ...request, model: chosen, provider }, options);
    }
    // A missing model is found before the fork begins, so that it leaves no thread behind.
    if (identity?.spec && isRecorded(path))
      Object.assign(request, recordedModel(identity.spec.model?.model, options, deployment));
    else if (identity?.spec) await llmOf(specFromFlags(options, identity.spec, workspace.root));
    else if (identity) Object.assign(request, agentModel(path, options, deployment));
    if (identity && !identity.spec && deployment.codeChangedSince(identity))
      progress(`${identity.agent}'s code has changed since this thread ran. The fork runs today's.`);

    const launcher = new ThreadLauncher(deployment, {
      startCastProcess: async () => ({ link, async stop() {} }),
      startAgent: (name) => startOffRelay(deployment, name, path),
    });
    const cancel = () => deployment.loom.activity.cancel();
    try {
      await launcher.forkInEngine({ ...request, reports: true }, (engine) => follow(engine, cancel, options));
    } finally {
      await launcher.close();
    }
  });
}

function requestOf(
  from: string,
  intent: string | undefined,
  { system, effort, extra, times, result, message, rerun, input, ...options }: ForkOptions,
): Forking {
  const results = result && Object.fromEntries(result.map(parseResult));
  const patience = {
    ...(options.patience && { patienceMs: options.patience * 1000 }),
    ...(rerun && options.timeout && { timeoutMs: options.timeout * 1000 }),
  };
  if (!rerun && (input || options.patience))
    throw notForThisFork(input ? 'input' : 'patience', 'It goes with --rerun.');
  const parsed = Forking.safeParse({
    from,
    intent,
    system,
    effort,
    extra,
    times,
    results,
    message,
    rerun,
    input,
    patience,
  });
  if (parsed.success) return parsed.data;
  throw new ConclaveError('bad_option', `--${describeIssues(parsed.error.issues)}`);
}

function notForThisFork(flag: string, hint: string): ConclaveError {
  const spelled = flag.replace(/[A-Z]/g, (capital) => `-${capital.toLowerCase()}`);
  return new ConclaveError('bad_option', `--${spelled} cannot be used for this fork.`, { hint });
}

function parseResult(text: string): [call: string, value: Json] {
  const [, call, value] = /^([^=]+)=(.*)$/s.exec(text) ?? [];
  if (call !== undefined && value !== undefined) return [call, resultIn(value, call)];
  throw new ConclaveError('bad_option', `--result ${text} names no call and value.`, {
    hint: "Write the call's id or its tool's name, and then text or JSON, as in weather=Snow.",
  });
}

/** Most tools return text, which needs no quotes. What begins as an object or a list is meant as JSON. */
function resultIn(text: string, call: string): Json {
  try {
    return parseJson(text, `--result ${call}`);
  } catch (error) {
    if (/^\s*[[{]/.test(text)) throw error;
    return text;
  }
}

const isRecorded = ([root]: Entry[]) => root?.kind === 'identity' && root.recorded;

/** A recorded thread goes where its calls went. Only a flag may send it elsewhere, and never the shell's variables. */
function recordedModel(
  usual: string | undefined,
  options: ForkOptions,
  { config }: Deployment,
): Pick<Forking, 'model' | 'provider'> {
  const { provider, model, baseUrl } = options;
  const elsewhere = baseUrl ? providerPicker(options, config.providers)({ model: model ?? usual }) : null;
  return { model: provider || model ? { provider, model } : undefined, provider: elsewhere ?? undefined };
}

const lastModel = (path: Entry[]) => path.findLast((entry) => entry.kind === 'utterance')?.model;

/** An agent's code chooses its model, and only a flag may send its thread elsewhere. */
function agentModel(
  path: Entry[],
  options: ForkOptions,
  { config }: Deployment,
): Pick<Forking, 'model' | 'provider'> {
  const flag = cantripFlags.find((name) => options[name] !== undefined);
  if (flag) throw notForThisFork(flag, "An agent's thread keeps the circle that its code gives it.");
  const { provider, model, baseUrl } = options;
  if (!provider && !model && !baseUrl) return {};
  const named = model ?? process.env.OPENAI_MODEL ?? lastModel(path);
  const elsewhere: Provider | null = baseUrl
    ? providerPicker(options, config.providers)({ model: named })
    : null;
  return { model: { provider, model }, provider: elsewhere ?? undefined };
}

async function startOffRelay(deployment: Deployment, name: string, path: Entry[]): Promise<LinkedRun> {
  // The model that the shell's variables name is the thread's own only if the agent was run from such a shell.
  const isShells = process.env.OPENAI_MODEL === lastModel(path);
  const withheld = isShells ? [] : ['OPENAI_MODEL', 'OPENAI_BASE_URL'];
  const folder = findAgent(deployment.config.workspace, name);
  const output = { write() {}, note() {} };
  return new AgentRun({
    deployment,
    name,
    folder,
    withheld,
    spawn: onPipes({ input: true }),
    output,
  }).loaded();
}

/** Shows one fork as `cast` shows its run, or several as a table. */
async function follow(
  { channel }: EngineLink,
  cancel: () => Promise<void>,
  options: ForkOptions,
): Promise<void> {
  const reports = new EventEmitter();
  const results: Result[] = [];
  const done = Promise.withResolvers<Result>();
  channel.handle(forkEventReport, (event) => void reports.emit('event', event));
  channel.handle(forkResultReport, (body) => {
    const result = body as Result;
    if (results.push(result) < (options.times ?? 1)) return;
    reports.emit('end');
    done.resolve(result);
  });
  void channel.closed.then(() => {
    reports.emit('end');
    done.reject(new ConclaveError('interrupted', "The agent's process ended before the fork did."));
  });
  done.promise.catch(() => {});

  if (options.times === undefined) {
    const reported = on(reports, 'event', { close: ['end'] });
    async function* events(): AsyncGenerator<RunEvent> {
      for await (const [event] of reported) yield event;
    }
    const { status } = await showRun(
      { [Symbol.asyncIterator]: events, result: done.promise, cancel },
      options,
    );
    process.exitCode = exitCodes[status];
    return;
  }
  using _signals = cancelOnSignal(cancel);
  await done.promise;
  const forks = redacted(results.map(({ events: _, ...fork }) => fork));
  const others = forks.filter(({ status }) => status !== 'completed');
  process.exitCode = exitCodes[others[0]?.status ?? 'completed'];
  print(options, forks, () =>
    table(forks.map((fork) => [fork.entityId, fork.status, oneLineStart(describeEnding(fork))])),
  );
  progress(`${forks.length - others.length} of ${forks.length} completed.`);
}
