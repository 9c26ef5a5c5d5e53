import { once } from 'node:events';
import { MessageChannel, Worker } from 'node:worker_threads';
import { ConclaveError, errorInfo } from '../../../base/errors.ts';
import type { Json } from '../../../base/json.ts';
import { modulePath } from '../../../base/node/paths.ts';
import type { Evaluation, FromWorker, GateAnswer, GateRequest, Job, SandboxSetup } from './messages.ts';

/** The time limit leaves out time in gates, so the number of gate calls is limited too. */
const MAX_GATE_CALLS = 10_000;

export interface EvalOptions {
  evalMs: number;
  signal?: AbortSignal;
  /** Must not reject. The code sleeps until it settles. */
  onGate(request: GateRequest): GateAnswer | Promise<GateAnswer>;
}

/**
 * QuickJS on a thread of its own, where gates can block and any code can be stopped by ending the thread.
 * After an evaluation that is `broken` it is closed.
 */
export class Sandbox {
  readonly #worker: Worker;
  readonly #wake = new Int32Array(new SharedArrayBuffer(4));
  readonly #answers = new MessageChannel();

  static async open(memoryMb: number, context: Json | undefined): Promise<Sandbox> {
    const sandbox = new Sandbox(memoryMb, context);
    try {
      await once(sandbox.#worker, 'message');
    } catch (cause) {
      await sandbox.close();
      throw new ConclaveError('sandbox_failed', `The sandbox could not start: ${errorInfo(cause).message}.`, {
        domain: 'sandbox',
        retry: 'no',
        cause,
        hint: 'If it was given a large context, raise the ward memoryMb.',
      });
    }
    sandbox.#worker.unref();
    return sandbox;
  }

  private constructor(memoryMb: number, context: Json | undefined) {
    const answers = this.#answers.port2;
    const workerData: SandboxSetup = {
      memoryMb,
      context: JSON.stringify(context),
      wake: this.#wake,
      answers,
    };
    this.#worker = new Worker(modulePath('engine/mediums/sandbox/worker'), {
      workerData,
      transferList: [answers],
      // QuickJS must meet its own stack limit, which it can report, before it meets the thread's.
      resourceLimits: { stackSizeMb: 16 },
      // The worker must not inherit the process's flags, such as --eval or a test runner's.
      execArgv: ['--disable-warning=ExperimentalWarning'],
    });
    this.#worker.on('error', () => {});
  }

  async evaluate(job: Job, { evalMs, signal, onGate }: EvalOptions): Promise<Evaluation> {
    const worker = this.#worker;
    const ended = Promise.withResolvers<Omit<Evaluation, 'logs'>>();
    let over = false;
    const finish: typeof ended.resolve = (outcome) => {
      over = true;
      ended.resolve(outcome);
    };
    const stop = (broken: string) => finish({ broken });
    const clock = stopwatch(evalMs, () => stop(`The code ran for more than ${evalMs} ms, and was stopped.`));
    let logs = '';
    let calls = 0;
    let answering: Promise<void> | undefined;

    const answer = async (request: string) => {
      clock.pause();
      const reply = await onGate(JSON.parse(request));
      if (over) return;
      this.#answers.port1.postMessage(JSON.stringify(reply));
      Atomics.store(this.#wake, 0, 1);
      Atomics.notify(this.#wake, 0);
      clock.resume();
    };
    const onMessage = (message: FromWorker) => {
      if (message.type === 'log') logs += message.text;
      if (message.type === 'result') finish(message.result);
      if (message.type !== 'gate' || over) return;
      if (++calls > MAX_GATE_CALLS)
        stop(`The code called gates more than ${MAX_GATE_CALLS} times, and was stopped.`);
      else answering = answer(message.request).catch(onError);
    };
    const onError = (error: unknown) => stop(`The sandbox failed: ${errorInfo(error).message}.`);
    const onAbort = () => stop('The run was stopped before the code had finished.');

    worker.on('message', onMessage).on('error', onError).ref();
    signal?.addEventListener('abort', onAbort);
    if (signal?.aborted) onAbort();
    else worker.postMessage(job);
    const outcome = await ended.promise;
    clock.pause();
    signal?.removeEventListener('abort', onAbort);
    worker.off('message', onMessage).off('error', onError).unref();
    if (outcome.broken) await this.close();
    // A gate that was running has its record written before the turn's is.
    await answering;
    return { ...outcome, logs };
  }

  async close(): Promise<void> {
    this.#answers.port1.close();
    this.#worker.ref();
    await this.#worker.terminate();
  }
}

/** Calls `expire` once it has run for `ms` in all. It starts running. */
function stopwatch(ms: number, expire: () => void) {
  let left = ms;
  let startedAt = performance.now();
  let timer: NodeJS.Timeout | undefined = setTimeout(expire, left);
  return {
    pause() {
      if (timer) left -= performance.now() - startedAt;
      clearTimeout(timer);
      timer = undefined;
    },
    resume() {
      if (left <= 0) return expire();
      startedAt = performance.now();
      timer = setTimeout(expire, left);
    },
  };
}
