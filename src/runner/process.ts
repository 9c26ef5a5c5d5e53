import { flushCompileCache } from 'node:module';
import { constants } from 'node:os';
import { resolve } from 'node:path';
import { styleText } from 'node:util';
import { ConclaveError, describeError } from '../base/errors.ts';
import { within } from '../base/node/waiting.ts';
import { describeThrown } from '../client/define/places.ts';
import { runs } from '../client/runtime/runs.ts';
import { hostLink } from '../link/host-link.ts';
import { errorReport, phaseReport, signalNote } from '../model/agents/reports.ts';
import { runFolder } from './run-folder.ts';

/** How long an agent whose host has gone gets to drain. */
const ORPHAN_MS = 3000;
/** How long timers and sockets that an agent left open may outlast it. */
const LINGER_MS = 3000;
const REPORT_MS = 1000;
/** By then an agent has usually loaded its code. */
const LOADED_MS = 1000;

/** Makes this process the agent in `folder`: it reports to the host, if there is one, and ends with the agent. */
export async function becomeAgent(folder: string, args: string[]): Promise<void> {
  const link = hostLink();
  let failed = false;

  async function fail(thrown: unknown): Promise<void> {
    if (failed) return;
    failed = true;
    const error = describeThrown(thrown);
    const traceback = error.context?.traceback?.trimEnd();
    const text = styleText('red', describeError(error), { stream: process.stderr });
    process.stderr.write(`${traceback ? `${traceback}\n` : ''}${text}\n`);
    link?.notify(errorReport, { error, fatal: true });
    link?.close();
    if (link) await within(REPORT_MS, link.closed);
    process.exit(1);
  }

  process.on('uncaughtException', fail);
  // Node would save what it compiled only at a clean exit, too late for the next instance of this agent.
  setTimeout(flushCompileCache, LOADED_MS).unref();
  // A terminal that has gone away is no reason to skip the drain.
  for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {});
  void link?.closed.then(() => {
    if (!failed) setTimeout(() => process.exit(), runs.active > 0 ? ORPHAN_MS : 0).unref();
  });
  link?.handle(signalNote, (signal) => {
    if (!process.emit(signal, signal)) process.exit(128 + constants.signals[signal]);
  });
  link?.notify(phaseReport, { type: 'starting' });

  try {
    await runFolder(resolve(folder), args);
  } catch (error) {
    return fail(error);
  }
  const entry = process.argv[1] ?? folder;
  process.once('beforeExit', () => {
    if (!runs.forgotten) return;
    const details = { where: { file: entry }, hint: 'End it with: await agent.run();' };
    void fail(new ConclaveError('never_ran', 'This made an agent, and never called run().', details));
  });
  // A module that does not await `run()` has only just begun.
  void runs.over().then(() => {
    process.stdin.destroy();
    setTimeout(() => runs.active === 0 && process.exit(), LINGER_MS).unref();
  });
}
