import { once } from 'node:events';
import { MessageChannelMain, type MessagePortMain, type UtilityProcess, utilityProcess } from 'electron';
import { Listeners } from '../../base/node/feed.ts';
import { modulePath } from '../../base/node/paths.ts';
import type { HostState } from '../../model/shell.ts';
import type { HostLaunch, HostReport, HostRequest } from '../host/desktop-entry.ts';

/** The host closes itself sooner than this, unless its own thread is blocked. */
const CLOSE_MS = 4900;
/** After this many crashes in a row with no successful start, restarting is left to the user. */
const MAX_FAILED_STARTS = 3;

/** Keeps the host running in a process of its own, so that traffic never stalls the window. */
export class HostProcess {
  state: HostState = { type: 'starting' };
  readonly changes = new Listeners();
  readonly #launch: HostLaunch;
  #child: UtilityProcess | undefined;
  #failedStarts = 0;

  constructor(launch: HostLaunch) {
    this.#launch = launch;
    this.#start();
  }

  /** A new port to the API, for one page. */
  openPort(): MessagePortMain {
    const { port1, port2 } = new MessageChannelMain();
    this.#child?.postMessage('attach' satisfies HostRequest, [port1]);
    return port2;
  }

  async restart(): Promise<void> {
    this.#set({ type: 'starting' });
    await this.close();
    this.#failedStarts = 0;
    this.#start();
  }

  async close(): Promise<void> {
    const child = this.#child;
    if (!child) return;
    this.#child = undefined;
    child.postMessage('close' satisfies HostRequest);
    const deadline = setTimeout(() => child.pid && process.kill(child.pid, 'SIGKILL'), CLOSE_MS);
    await once(child, 'exit');
    clearTimeout(deadline);
  }

  #start(): void {
    const child = utilityProcess.fork(modulePath('main/host/desktop-entry'), [JSON.stringify(this.#launch)], {
      serviceName: 'Conclave host',
    });
    this.#child = child;
    child.on('message', (report: HostReport) => {
      if (report.type === 'ready') this.#failedStarts = 0;
      this.#set(report);
    });
    child.once('exit', (code) => {
      if (child === this.#child) this.#crashed(`The host stopped unexpectedly (exit code ${code}).`);
    });
  }

  #crashed(reason: string): void {
    this.#child = undefined;
    if (++this.#failedStarts < MAX_FAILED_STARTS) {
      this.#set({ type: 'restarting', reason });
      this.#start();
      return;
    }
    const hint = 'Run `conclave serve` in a terminal to see why.';
    this.#set({ type: 'failed', error: { code: 'host_crashed', message: reason, hint } });
  }

  #set(state: HostState): void {
    this.state = state;
    this.changes.emit();
  }
}
