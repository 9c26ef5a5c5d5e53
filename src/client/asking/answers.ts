import pLimit, { type LimitFunction } from 'p-limit';
import { ConclaveError, type ErrorInfo, errorInfo } from '../../base/errors.ts';
import { parseExact } from '../../base/exact-json.ts';
import { cancelledTraceReport } from '../../model/agents/reports.ts';
import { inAnsweringOrder } from '../../model/agents/shape.ts';
import { timeoutError } from '../../model/asking/asker.ts';
import { type Ask, type AskingMessage, type AskingOf, envelopeOf, isNamed } from '../../model/asking/wire.ts';
import { readPayload } from '../../model/messages/payload.ts';
import { decodeLine } from '../../protocol/decode.ts';
import { relayLine } from '../../protocol/framing.ts';
import { runHooks } from '../receiving/hooks.ts';
import type { RunningStrand } from '../runtime/running-strand.ts';
import { type RealmValue, Work } from '../runtime/work.ts';
import { type Gene, genesOf } from '../strand.ts';
import { OpenAnswer } from './open-answer.ts';

/** An agent refuses asks while it has this many in hand, running or waiting. */
const MOST_OPEN = 10_000;

/** One answer gene, where it runs. */
interface Handler {
  gene: Gene<'answer'>;
  strand: RunningStrand;
  /** The strand that it came from, which in a fuse is one of several. */
  parent: string;
  limit: LimitFunction;
}

/** A strand's view of one ask: its work, and the payload as its receive hooks left it, if they passed it. */
interface Admission {
  work: Work;
  message: RealmValue | undefined;
}

/** Passes each ask through the agent's hooks to one of its answer genes. It works on many asks at a time. */
export class Answers {
  /** The names of the strands that answer, when the agent is a merge. */
  readonly parents: string[];

  readonly #name: string;
  readonly #write: (message: AskingMessage, work?: Work) => void;
  readonly #handlers: Handler[];
  readonly #open = new Map<string, OpenAnswer>();

  constructor(strands: RunningStrand[], name: string, write: (message: AskingMessage, work?: Work) => void) {
    this.#name = name;
    this.#write = write;
    const handlers = strands.flatMap((strand) => {
      const { context } = strand;
      const { concurrency_limit } = context.shared.config.hyper_parameters.sender;
      return genesOf(strand.strand, 'answer').map((gene) => ({
        gene,
        strand,
        parent: context.name.split('+').find((part) => gene.shape.id.startsWith(`${part}/`)) ?? context.name,
        limit: pLimit(gene.shape.concurrency ?? concurrency_limit),
      }));
    });
    this.#handlers = inAnsweringOrder(handlers, ({ gene }) => gene.shape);
    const isMerge =
      strands.length > 1 || handlers.some(({ parent, strand }) => parent !== strand.context.name);
    this.parents = isMerge ? [...new Set(handlers.map(({ parent }) => parent))] : [];
  }

  get any(): boolean {
    return this.#handlers.length > 0;
  }

  /** `line` is the ask as the relay delivered it. */
  start(ask: Ask, address: string, line: string): void {
    if (this.#open.has(ask.id)) return;
    const answer: OpenAnswer = new OpenAnswer(ask, this.#name, this.#write, {
      onEnd: () => this.#open.delete(ask.id),
      onDeadline: () => this.#abort(answer, timeoutError(ask)),
    });
    this.#open.set(ask.id, answer);
    if (this.#open.size <= MOST_OPEN) void this.#serve(answer, address, line);
    else {
      const message = `${this.#name} already has ${MOST_OPEN} asks in hand.`;
      answer.fail({
        code: 'busy',
        message,
        hint: 'Ask less at once, or start more instances.',
        retry: 'yes',
      });
    }
  }

  cancel({ id, reason }: AskingOf<'cancel'>): void {
    const answer = this.#open.get(id);
    const why = { timeout: 'The asker stopped waiting.', asker_gone: 'The asker left the relay.' }[
      reason ?? ''
    ];
    if (answer) this.#abort(answer, { code: 'cancelled', message: why ?? 'The ask was cancelled.' }, false);
  }

  failAll(error: ErrorInfo): void {
    for (const answer of [...this.#open.values()]) this.#abort(answer, error);
  }

  onStrandEnd(strand: RunningStrand): void {
    for (const answer of [...this.#open.values()]) {
      if (answer.work?.signal === strand.context.signal) this.#abort(answer, this.#gone(strand.error));
    }
  }

  /** Resolves once the strand has no ask in hand. */
  async drain({ context }: RunningStrand): Promise<void> {
    const inHand = () => this.#open.values().find(({ work }) => work?.signal === context.signal);
    for (let answer = inHand(); answer; answer = inHand()) await answer.ended;
  }

  #abort(answer: OpenAnswer, error: ErrorInfo, tellAsker = true): void {
    const trace = answer.work?.trace;
    answer.abort(error, tellAsker);
    // A library that ignores the signal, or runs in a thread, is cut off at the gateway.
    if (trace) this.#handlers[0]?.strand.context.shared.link?.notify(cancelledTraceReport, trace);
  }

  async #serve(answer: OpenAnswer, address: string, line: string): Promise<void> {
    const { to } = answer.ask;
    const named = this.#handlers.filter(({ parent }) => this.parents.length > 0 && isNamed(parent, to));
    const handlers = (named.length > 0 ? named : this.#handlers).filter(({ strand }) => !strand.ended);
    const admissions = new Map<RunningStrand, Admission>();
    let refusal: ErrorInfo = this.#gone();
    try {
      for (const handler of handlers) {
        const { strand, gene } = handler;
        const admission = admissions.get(strand) ?? this.#begin(strand, answer, line);
        answer.work = admission.work;
        if (!admissions.has(strand)) {
          admissions.set(strand, admission);
          admission.message = await this.#admit(handler, admission.work, answer.ask, address, line);
        }
        const { work, message } = admission;
        if (!message) {
          refusal = { code: 'refused', message: `A receive hook of ${this.#name} dropped the ask.` };
          continue;
        }
        const input = await work.carry(message, gene.realm);
        const reason = gene.shape.schema ? await gene.realm.misfit(gene, input.value) : undefined;
        if (reason === undefined) {
          work.running([]);
          return await handler.limit(() => this.#run(handler, answer, input, work));
        }
        strand.context.step(work, { type: 'answer', gene: gene.shape.id, result: 'mismatch', reason });
        refusal = {
          code: 'bad_payload',
          message: `The payload does not fit what ${this.#name} answers: ${reason}`,
        };
      }
      answer.fail(refusal);
    } catch (thrown) {
      // A realm rejects only once its process has ended.
      this.#abort(answer, this.#gone(errorInfo(thrown)));
    } finally {
      for (const [{ context }, { work }] of admissions) {
        work.finish();
        context.shared.activity.end(work);
      }
    }
  }

  #begin({ context }: RunningStrand, answer: OpenAnswer, line: string): Admission {
    const { tracer, pauser, activity } = context.shared;
    const { request } = answer.ask;
    const trace = tracer.sample(context.name, line, Date.now(), pauser.active, request);
    tracer.begin(trace);
    const work = new Work(context.signal, trace ? [trace] : [], true, request, answer);
    activity.begin(work);
    return { work, message: undefined };
  }

  /** Hooks see the payload as they would a message's, so that what guards an agent's receivers guards its answers. */
  async #admit({ strand, gene }: Handler, work: Work, ask: Ask, address: string, line: string) {
    const { context, plan } = strand;
    if (context.debugging) await context.shared.pauser.atMessage(line);
    const { realm } = plan.receiveHooks[0] ?? gene;
    const asMessage = relayLine(address, envelopeOf(ask.payload));
    const message = work.keep(realm, realm.fromLine(asMessage, decodeLine(asMessage)));
    return (await runHooks(context, work, plan.receiveHooks, message))?.payload;
  }

  async #run({ strand, gene }: Handler, answer: OpenAnswer, input: RealmValue, work: Work): Promise<void> {
    const { context, plan } = strand;
    const step = { type: 'answer', gene: gene.shape.id } as const;
    const noteCancel = () =>
      context.step(work, {
        ...step,
        result: 'cancelled',
        reason: errorInfo(answer.cancelled.reason).message,
      });
    if (context.debugging && !answer.cancelled.aborted) await context.before(gene, work);
    if (answer.cancelled.aborted) return noteCancel();
    context.count(gene);
    context.step(work, { ...step, result: 'called' });
    // Streamed text would get past the send hooks, which may be there to hold some of it back.
    answer.streams = plan.sendHooks.length === 0;
    work.running([gene]);
    const outcome = await gene.realm.answer(gene, input.value, work);
    const result = 'value' in outcome ? work.keep(gene.realm, outcome.value) : undefined;
    if (answer.cancelled.aborted) {
      noteCancel();
    } else if ('error' in outcome) {
      context.step(work, { ...step, result: 'threw', error: outcome.error });
      context.failed(gene, outcome.error, 'the asker got its error');
      answer.fail(this.#failure(outcome.error));
    } else if (result) {
      try {
        const passed = await runHooks(context, work, outcome.isNothing ? [] : plan.sendHooks, result);
        if (!passed) throw new ConclaveError('refused', 'A send hook dropped its answer.');
        const envelope = await passed.payload.realm.encode(passed.payload.value);
        work.running([gene]);
        answer.succeed(readPayload(envelope, parseExact));
      } catch (thrown) {
        const error = errorInfo(thrown);
        context.step(work, { type: 'refused', gene: gene.shape.id, error });
        if (error.code !== 'refused') context.failed(gene, error, 'its answer was not sent');
        answer.fail(this.#failure(error));
      }
    }
  }

  #gone(cause?: ErrorInfo): ErrorInfo {
    const why = cause && cause.code !== 'aborted' ? ` ${cause.message.slice(0, 4000)}` : '';
    return {
      code: 'answerer_gone',
      message: `${this.#name} stopped before it had answered.${why}`,
      retry: 'yes',
    };
  }

  /** The place and the traceback stay in this agent's log, since any peer can read the error. */
  #failure({ code, message, hint, retry, context }: ErrorInfo): ErrorInfo {
    const agent = context?.agent ?? this.#name;
    return {
      code,
      message: `${this.#name} failed: ${message.slice(0, 4000)}`,
      hint,
      retry,
      context: { agent },
    };
  }
}
