import { randomUUID } from 'node:crypto';
import { ConclaveError } from '../../base/errors.ts';
import type { Masker } from '../../base/mask.ts';
import { Listeners } from '../../base/node/feed.ts';
import type { ApprovalRequest, LiveEvent } from '../../model/engine/runs.ts';
import type { Approval, Draft, LiveRun, LoomActivity } from '../../model/loom/threads.ts';
import { maskStrings } from '../../store/loom/protect.ts';

const ANSWERS_KEPT = 100;

/** Whatever is running an entity: a process at the end of a link, or a call on its way through the gateway. */
export interface Runner {
  /** Empty when it is no agent's. */
  agent: string;
  cancel(entityId: string): Promise<unknown>;
}

/** What another process is told in order to show the same runs. */
export type ActivityEvent =
  | { type: 'begin'; run: LiveRun }
  | { type: 'live'; event: LiveEvent }
  | { type: 'reply_stored' | 'finish'; entityId: string };

/** A draft shows this much of its end. The whole reply arrives with the turn. */
const DRAFT_LENGTH = 50_000;

/** What is happening now, and so is not in the store: open runs, streaming replies and questions for the user. */
export class OpenRuns {
  /** A run began or ended, or a question was asked or settled. */
  readonly changed = new Listeners();
  readonly streamed = new Listeners<[threadId: string]>();
  readonly events = new Listeners<[ActivityEvent]>();
  /** How many runs have begun. */
  begun = 0;

  readonly #masker: Masker;
  readonly #runs = new Map<string, { run: LiveRun; runner: Runner; draft?: Draft }>();
  readonly #questions = new Map<string, { approval: Approval; answer(allow: boolean): void }>();
  /** The latest answers, so that a window whose click came second is told what was decided. */
  #answered: { id: string; allow: boolean }[] = [];

  constructor(masker: Masker) {
    this.#masker = masker;
  }

  begin(run: Omit<LiveRun, 'agent'>, runner: Runner): void {
    this.#runs.set(run.entityId, { run: { ...run, agent: runner.agent }, runner });
    this.begun++;
    this.events.emit({ type: 'begin', run: { ...run, agent: runner.agent } });
    this.changed.emit();
  }

  finish(entityId: string): void {
    for (const { approval } of this.#questions.values())
      if (approval.entityId === entityId) this.answer(approval.id, false);
    if (!this.#runs.delete(entityId)) return;
    this.events.emit({ type: 'finish', entityId });
    this.changed.emit();
  }

  runsOf(runner: Runner): LiveRun[] {
    return [...this.#runs.values()].filter((open) => open.runner === runner).map(({ run }) => run);
  }

  snapshot(): LoomActivity {
    return {
      runs: [...this.#runs.values()].map(({ run }) => run),
      approvals: [...this.#questions.values()].map(({ approval }) => approval),
    };
  }

  hear(event: LiveEvent): void {
    const open = this.#runs.get(event.entityId);
    if (!open || event.type === 'end' || event.type === 'gate.call') return;
    const { entityId, turnId } = event;
    const blank = { text: '', thinking: '', args: '' };
    if (open.draft?.turnId !== turnId) open.draft = { ...blank, entityId, turnId, at: Date.now() };
    if (event.type === 'delta') open.draft[event.kind] += event.text;
    if (event.type === 'rate') open.draft.charsPerSecond = event.charsPerSecond;
    if (event.type === 'retry') Object.assign(open.draft, blank, { retry: event.retry });
    this.events.emit({ type: 'live', event });
    this.streamed.emit(open.run.threadId);
  }

  /** Once a reply is stored, its draft has no more to say. */
  dropDraft(entityId: string): void {
    const open = this.#runs.get(entityId);
    if (open) open.draft = undefined;
    this.events.emit({ type: 'reply_stored', entityId });
  }

  drafts(threadId: string): Draft[] {
    // An end that may yet grow into a secret is held back.
    const safe = (text: string) => {
      const whole = this.#masker.mask(text);
      return whole.slice(0, whole.length - this.#masker.pending(whole)).slice(-DRAFT_LENGTH);
    };
    return [...this.#runs.values()].flatMap(({ run, draft }) => {
      if (!draft || run.threadId !== threadId) return [];
      const { text, thinking, args, retry } = draft;
      const shown = { text: safe(text), thinking: safe(thinking), args: safe(args) };
      return { ...draft, ...shown, retry: maskStrings(retry, this.#masker) };
    });
  }

  /** `id` is an entity's or a thread's. With none, every run is cancelled. */
  async cancel(id?: string): Promise<void> {
    const chosen = [...this.#runs.values()].filter(
      ({ run }) => id === undefined || run.entityId === id || run.threadId === id,
    );
    // A process that goes meanwhile has stopped too.
    await Promise.allSettled(chosen.map(({ run, runner }) => runner.cancel(run.entityId)));
  }

  ask(request: ApprovalRequest, agent: string): Promise<boolean> {
    const { promise, resolve } = Promise.withResolvers<boolean>();
    if (!this.#runs.has(request.entityId)) return Promise.resolve(false);
    const approval = { ...maskStrings(request, this.#masker), id: randomUUID(), agent };
    this.#questions.set(approval.id, { approval, answer: resolve });
    this.changed.emit();
    return promise;
  }

  answer(id: string, allow: boolean): void {
    const question = this.#questions.get(id);
    if (!question) {
      const earlier = this.#answered.find((each) => each.id === id);
      const outcome = earlier ? `: it was already ${earlier.allow ? 'allowed' : 'denied'}` : '';
      throw new ConclaveError('no_question', `That call is no longer waiting for an answer${outcome}.`);
    }
    this.#answered = [...this.#answered, { id, allow }].slice(-ANSWERS_KEPT);
    this.#questions.delete(id);
    question.answer(allow);
    this.changed.emit();
  }
}
