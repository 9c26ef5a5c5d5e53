import type { Worker } from 'node:worker_threads';
import { modulePath } from '../../base/node/paths.ts';

let thread: Worker | undefined;

/** Returns the thread that runs `services.ts`, starting it at the first call. It does not keep the process alive. */
export function servicesThread(): Worker {
  // An import would load this module of Node's for every command and agent.
  const threads = process.getBuiltinModule('node:worker_threads');
  thread ??= new threads.Worker(modulePath('cli/run/services'));
  thread.unref();
  return thread;
}
