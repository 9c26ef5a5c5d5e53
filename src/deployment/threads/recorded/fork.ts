import pLimit from 'p-limit';
import { errorInfo } from '../../../base/errors.ts';
import { type Edits, RequestEditor } from '../../../gateway/forks/edit.ts';
import { isSameSpeaker, type WholeCall } from '../../../gateway/forks/history.ts';
import { ForkWriter } from '../../../gateway/forks/writer.ts';
import type { LlmMessage, LlmRequest } from '../../../llm/index.ts';
import type { Provider } from '../../../model/llm/providers.ts';
import type { ForkChange } from '../../../model/loom/entries.ts';
import type { Forking, ForkResult } from '../../../model/loom/forks.ts';
import { maskStrings } from '../../../store/loom/protect.ts';
import type { Deployment } from '../../deployment.ts';
import { askAgain, checkFirstCall } from './ask-again.ts';
import type { Fork, ForkListener, ForkPlan } from './context.ts';
import { Destinations, environmentBehind } from './destination.ts';
import { cannotFork, type ForkPoint, forkPoint, type RecordedTurn, readRecordedTurn } from './point.ts';
import { rerun } from './rerun.ts';
import { planRerun } from './rerun-plan.ts';

export interface StartedFork {
  entityId: string;
  /** Never rejects, and settles once the ending is stored. */
  result: Promise<ForkResult>;
}

/** Starts the forks of a recorded turn, and resolves once they are in the loom. A refusal leaves nothing there. */
export async function forkRecorded(
  deployment: Deployment,
  forking: Forking,
  listener: ForkListener = {},
): Promise<StartedFork[]> {
  const loom = await deployment.loom.open();
  const plan = await planFork(deployment, forking);
  const { recorded, point, editor } = plan;
  const { agent, threadId } = recorded;
  const program = forking.rerun ? await planRerun(deployment, recorded, point, forking.input) : undefined;
  if (!program) checkFirstCall(plan);

  const request = editor.apply(point.request);
  const start = { agent, path: point.path, request, news: plan.news, change: plan.change };
  // Two copies of a program could want the same port or file.
  const inTurn = pLimit(program ? 1 : forking.times);
  const started: StartedFork[] = [];
  while (started.length < forking.times) {
    const writer = new ForkWriter(loom, deployment.config.secrets, start);
    const { entityId } = writer;
    if (loom.activity.snapshot().runs.some((run) => run.entityId === entityId))
      throw cannotFork('This fork is already going on.', 'Wait for it, or cancel it first.');
    const stop = new AbortController();
    const stored = writer.flush();
    const fork: Fork = { ...plan, ...listener, writer, signal: stop.signal };
    const work = () => (program ? rerun(fork, program) : askAgain(fork));
    const result = stored
      .then(() => inTurn(work))
      .catch(async (error: unknown) => {
        const ending = stop.signal.aborted
          ? ({ status: 'cancelled' } as const)
          : ({ status: 'failed', error: errorInfo(error) } as const);
        // The error may be that the loom cannot be written, and the caller must still hear of it.
        await writer.end(ending).catch(() => {});
        return ending;
      })
      .then((ending): ForkResult => maskStrings({ ...ending, ...writer.totals() }, deployment.config.secrets))
      .finally(() => loom.activity.finish(entityId));
    const cancel = () => {
      stop.abort();
      return result;
    };
    loom.activity.begin({ entityId, threadId, depth: 0 }, { agent, cancel });
    await stored;
    started.push({ entityId, result });
  }
  void Promise.all(started.map(({ result }) => result)).then(() => plan.destinations[Symbol.dispose]());
  return started;
}

async function planFork(deployment: Deployment, forking: Forking): Promise<ForkPlan> {
  const { providers } = deployment.config;
  const isElsewhere = forking.provider !== undefined || forking.model?.provider !== undefined;
  const recorded = await readRecordedTurn(await deployment.loom.open(), forking.from, !isElsewhere);
  const point = forkPoint(recorded, forking);
  const { base } = point;
  const { system, model, message, intent, effort, extra, times, rerun } = forking;
  const changesMore = [system, model, message, intent, effort, extra, forking.provider].some(
    (each) => each !== undefined,
  );
  const goesOn = recorded.isWaiting && !point.isSameCall && !changesMore && !rerun && times === 1;

  // A fork that goes on keeps its change, for when a hand-off leads back to that speaker.
  const kept = goesOn ? recorded.identity.change : undefined;
  const choice = kept?.model ? { provider: kept.model.provider, model: kept.model.to } : model;
  const chosen: Provider | undefined =
    forking.provider ?? ((choice?.provider && providers.resolve(choice, {})) || undefined);
  const edits: Edits = {
    system: kept?.system?.to ?? system,
    model: chosen?.model ?? choice?.model,
    isElsewhere: chosen !== undefined,
    message: point.message,
    results: point.results,
    effort,
    extra,
  };
  const speaker = (kept && recorded.origin) || base;
  const sameSpeaker = requestsOfSpeaker(recorded, speaker);
  const editor = new RequestEditor(edits, point.request, sameSpeaker);

  const replaced = (from = '', to = from) => (from === to ? undefined : { from, to });
  const models = { from: base.request.model, to: edits.model ?? base.request.model };
  const change: ForkChange = {
    way: rerun ? 'rerun' : 'again',
    turnId: base.turn.id,
    system: replaced(base.request.system, system),
    model: chosen || models.from !== models.to ? { ...models, provider: model?.provider } : undefined,
    ...point.changed,
  };
  const { agent } = recorded;
  const destinations = new Destinations(
    deployment,
    agent,
    await environmentBehind(deployment, agent, speaker.turn),
  );
  const news = newsIn(editor.apply(point.request), point);
  return {
    deployment,
    forking,
    recorded,
    point,
    edits,
    sameSpeaker,
    editor,
    chosen,
    destinations,
    news,
    change: goesOn ? undefined : change,
  };
}

/** A named speaker may have had several prompts. */
function requestsOfSpeaker({ calls }: RecordedTurn, speaker: WholeCall): LlmRequest[] {
  return [speaker, ...calls.filter((other) => isSameSpeaker(speaker, other))].map(({ request }) => request);
}

/** What the fork's first entries must say: the results that its request ends with, and the user's words. */
function newsIn({ messages }: LlmRequest, { path, said }: ForkPoint): LlmMessage[] {
  const followsTurn =
    path.findLastIndex(({ kind }) => kind === 'utterance') >
    path.findLastIndex((entry) => entry.kind === 'identity' && entry.origin.type !== 'fork');
  const latest = messages.slice(messages.findLastIndex(({ role }) => role === 'assistant') + 1);
  const results = followsTurn ? latest.filter(({ role }) => role === 'tool') : [];
  return said === undefined ? results : [...results, { role: 'user', text: said }];
}
