import type { Masker } from '../../base/mask.ts';
import { Listeners } from '../../base/node/feed.ts';
import type { ApprovalQuestion } from '../../model/approvals.ts';
import type { LiveEvent } from '../../model/engine/runs.ts';
import type { Draft, LiveRun, LoomActivity } from '../../model/loom/threads.ts';
import { maskStrings } from '../../store/loom/protect.ts';
import { type ApprovalSource, Approvals } from '../approvals.ts';

/** Whatever is running an entity: a process at the end of a link, or a call on its way through the gateway. */
export interface Runner extends ApprovalSource {
  cancel(entityId: string): Promise<unknown>;
}

/** What another process is told in order to show the same runs. */
export type ActivityEvent =
  | { type: 'begin'; run: LiveRun }
  | { type: 'live'; event: LiveEvent }
  | { type: 'reply_stored' | 'finish'; entityId: string };

/** A draft shows this much of its end. The whole reply arrives with the turn. */
const DRAFT_LENGTH = 50_000;

/** What is under way, and so is not in the store: open runs, replies that are streaming, and questions for the user. */
export class OpenRuns {
  /** A run began or ended, or a question was asked or settled. */
  readonly changed = new Listeners();
  readonly streamed = new Listeners<[threadId: string]>();
  readonly events = new Listeners<[ActivityEvent]>();
  readonly approvals: Approvals;
  /** How many runs have begun. */
  begun = 0;

  readonly #masker: Masker;
  readonly #runs = new Map<string, { run: LiveRun; runner: Runner; draft?: Draft }>();

  constructor(masker: Masker) {
    this.#masker = masker;
    this.approvals = new Approvals(masker);
    this.approvals.changed.add(() => this.changed.emit());
  }

  begin(run: Omit<LiveRun, 'agent'>, runner: Runner): void {
    this.#runs.set(run.entityId, { run: { ...run, agent: runner.agent }, runner });
    this.begun++;
    this.events.emit({ type: 'begin', run: { ...run, agent: runner.agent } });
    this.changed.emit();
  }

  finish(entityId: string): void {
    this.approvals.withdraw((question) => question.entityId === entityId);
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
      approvals: this.approvals.list(),
    };
  }

  hear(event: LiveEvent): void {
    const open = this.#runs.get(event.entityId);
    if (!open) return;
    const { entityId, turnId } = event;
    const blank = { text: '', thinking: '', args: '' };
    if (open.draft?.turnId !== turnId) open.draft = { ...blank, entityId, turnId, at: Date.now() };
    if (event.type === 'delta') open.draft[event.kind] += event.text;
    if (event.type === 'rate') open.draft.charsPerSecond = event.charsPerSecond;
    if (event.type === 'retry') Object.assign(open.draft, blank, { retry: event.retry });
    this.events.emit({ type: 'live', event });
    this.streamed.emit(open.run.threadId);
  }

  /** Call it once the reply is stored, since the window then shows the stored turn instead. */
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

  /** Puts a question to the user. An entity's question lapses when its run ends. */
  ask(question: ApprovalQuestion, source: ApprovalSource): Promise<boolean> {
    if (question.entityId === undefined) return this.approvals.ask(question, source);
    const open = this.#runs.get(question.entityId);
    return open
      ? this.approvals.ask({ ...question, traceId: open.run.traceId }, source)
      : Promise.resolve(false);
  }
}
