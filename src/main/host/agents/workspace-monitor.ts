import { describeError, errorInfo } from '../../../base/errors.ts';
import { requireInPlace } from '../../../base/node/pinned-folders.ts';
import type { Diagnosis } from '../../../model/agents/agent.ts';
import type { Core } from '../core.ts';

const CHECK_MS = 500;

/**
 * Notices what was done to the workspace from outside the host: a change to its settings or secrets, a slip in
 * one of those files, or a move of its folder. It polls, since a watch on a path does not survive a move.
 */
export class WorkspaceMonitor {
  /** What is wrong with the workspace now, if anything. */
  notice?: Diagnosis;
  readonly #core: Core;
  readonly #onNotice: () => void;
  readonly #timer = setInterval(() => this.check(), CHECK_MS).unref();

  constructor(core: Core, onNotice: () => void) {
    this.#core = core;
    this.#onNotice = onNotice;
  }

  check(): void {
    const { workspace, settings, secrets } = this.#core;
    const before = this.notice;
    try {
      requireInPlace(workspace.data);
      secrets.refresh();
      settings.refresh();
      this.notice = undefined;
    } catch (error) {
      const { hint, ...fault } = errorInfo(error);
      this.notice = { subject: 'Workspace', level: 'error', message: describeError(fault), hint };
    }
    if (this.notice?.message !== before?.message) this.#onNotice();
  }

  close(): void {
    clearInterval(this.#timer);
  }
}
