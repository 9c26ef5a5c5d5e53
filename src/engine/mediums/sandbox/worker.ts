import { parentPort, receiveMessageOnPort, workerData } from 'node:worker_threads';
import { newQuickJSWASMModule, newVariant, type QuickJSHandle, RELEASE_SYNC } from 'quickjs-emscripten';
import type { Evaluation, FromWorker, Job, SandboxSetup } from './messages.ts';
import { prelude } from './prelude.ts';
import { withBigInts, withVars } from './rewrite.ts';

type Outcome = Omit<Evaluation, 'logs'>;

/** QuickJS's JS_EVAL_FLAG_ASYNC, which the binding does not name: `await` at the top, and a promise of `{ value }`. */
const TOP_LEVEL_AWAIT = 1 << 7;
const PAGES_PER_MB = 16;

const { memoryMb, context, wake, answers } = workerData as SandboxSetup;
const post = (message: FromWorker) => void parentPort?.postMessage(message);

// QuickJS's own memory limit lets many times as much through. That of the WebAssembly memory holds.
const wasmMemory = new WebAssembly.Memory({ initial: 16 * PAGES_PER_MB, maximum: memoryMb * PAGES_PER_MB });
const runtime = (await newQuickJSWASMModule(newVariant(RELEASE_SYNC, { wasmMemory }))).newRuntime();
runtime.setMaxStackSize(512 * 1024);
const vm = runtime.newContext();

const callHost = vm.newFunction('callHost', (request) => {
  Atomics.store(wake, 0, 0);
  post({ type: 'gate', request: vm.getString(request) });
  // The last answer's notification can arrive late and end this wait, so only the flag says that this one is there.
  while (Atomics.load(wake, 0) === 0) Atomics.wait(wake, 0, 0);
  return vm.newString(receiveMessageOnPort(answers)?.message);
});
const print = vm.newFunction('print', (text) => post({ type: 'log', text: JSON.parse(vm.getString(text)) }));
const install = vm.unwrapResult(vm.evalCode(prelude, 'prelude.js', { type: 'global' }));
const given = context === undefined ? vm.undefined : vm.newString(context);
const helpers = vm.unwrapResult(vm.callFunction(install, vm.undefined, callHost, print, given));
given.dispose();

const outOfMemory: Outcome = { broken: `The code ran out of memory (${memoryMb} MB).` };

/** Disposes of the handle, so the caller must not use it again. */
function describe(handle: QuickJSHandle, failed: boolean): Outcome {
  // With no memory left even for an error, QuickJS throws null.
  const exhausted = failed && vm.sameValue(handle, vm.null);
  const text = handle.consume((value) => vm.unwrapResult(vm.callMethod(helpers, 'describe', [value])));
  const outcome: Outcome = { ...JSON.parse(text.consume((json) => vm.getString(json))), failed };
  return exhausted || (failed && outcome.preview?.startsWith('InternalError: out of memory'))
    ? outOfMemory
    : outcome;
}

function evaluate({ code, ...job }: Job): Outcome {
  vm.newString(JSON.stringify(job)).consume((text) =>
    vm.unwrapResult(vm.callMethod(helpers, 'begin', [text])).dispose(),
  );
  const started = vm.evalCode(withVars(withBigInts(code)), 'code.js', TOP_LEVEL_AWAIT);
  if (started.error) return describe(started.error, true);
  return started.value.consume((promise) => {
    const jobs = runtime.executePendingJobs();
    if (jobs.error) return describe(jobs.error, true);
    const state = vm.getPromiseState(promise);
    if (state.type === 'rejected') return describe(state.error, true);
    if (state.type === 'pending')
      return { failed: true, preview: 'The code awaited a promise that never settles.' };
    return settled(state.value.consume((box) => vm.getProp(box, 'value')));
  });
}

/** Code often ends by calling an async function without awaiting it; its failure must still be seen. */
function settled(value: QuickJSHandle): Outcome {
  const state = vm.getPromiseState(value);
  if (state.type === 'pending' || (state.type === 'fulfilled' && state.notAPromise))
    return describe(value, false);
  value.dispose();
  return state.type === 'rejected' ? describe(state.error, true) : describe(state.value, false);
}

parentPort?.on('message', (job: Job) => {
  try {
    post({ type: 'result', result: evaluate(job) });
  } catch (error) {
    const full = wasmMemory.buffer.byteLength > memoryMb * 1024 * 1024 * 0.8;
    post({ type: 'result', result: full ? outOfMemory : { broken: `The sandbox failed: ${error}.` } });
  }
});
post({ type: 'ready' });
