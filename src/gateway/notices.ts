import type { ErrorInfo } from '../base/errors.ts';
import { Listeners } from '../base/node/feed.ts';

/** For each agent, which of its model calls are not recorded and why. Its row shows them. */
export class Notices {
  readonly changed = new Listeners<[name: string]>();
  readonly #byAgent = new Map<string, Map<string, ErrorInfo[]>>();

  of(name: string): ErrorInfo[] {
    const all = [...(this.#byAgent.get(name)?.values() ?? [])].flat();
    // The strands of one agent often have the same reason.
    return [...new Map(all.map((notice) => [notice.message, notice])).values()];
  }

  /** Replaces what was said of this agent on this subject. */
  set(
    name: string,
    subject: `routes ${string}` | 'sockets' | 'unread' | 'store',
    ...notices: ErrorInfo[]
  ): void {
    const subjects = this.#byAgent.get(name) ?? new Map<string, ErrorInfo[]>();
    if (JSON.stringify(subjects.get(subject) ?? []) === JSON.stringify(notices)) return;
    this.#byAgent.set(name, subjects.set(subject, notices));
    this.changed.emit(name);
  }
}
