import type { ErrorInfo } from '../base/errors.ts';
import { Listeners } from '../base/node/feed.ts';

/** For each agent, which of its model calls are not recorded and why. Its row shows them. */
export class Notices {
  readonly changed = new Listeners<[name: string]>();
  readonly #byAgent = new Map<string, Map<string, ErrorInfo[]>>();
  readonly #missingKeys = new Map<string, ErrorInfo>();
  readonly #ended = new Set<string>();

  of(name: string): ErrorInfo[] {
    const all = [...(this.#byAgent.get(name)?.values() ?? [])].flat();
    // The strands of one agent often have the same reason.
    return [...new Map(all.map((notice) => [notice.message, notice])).values()];
  }

  /** What is known of a key that this run of the agent lacks. */
  missingKeyOf(name: string): ErrorInfo | undefined {
    return this.#missingKeys.get(name);
  }

  /** Notes that a provider refused a call that carried no key. `variable` is where its libraries look for one. */
  refusedWithoutKey(name: string, provider: string, variable: string): void {
    this.#missingKeys.set(name, {
      code: 'missing_key',
      message: `${provider} refused a call that had no key, and ${variable} is not set.`,
      retry: 'after_user_action',
      context: { variable },
    });
    this.changed.emit(name);
  }

  /** The agent's row keeps its notices until `starting`. */
  ended(name: string): void {
    if (this.#byAgent.has(name)) this.#ended.add(name);
  }

  /** Forgets what an earlier run did, since the code may have changed. Calls that are not stored remain so. */
  starting(name: string): void {
    this.#missingKeys.delete(name);
    const subjects = this.#byAgent.get(name);
    if (!subjects || !this.#ended.delete(name)) return;
    this.#byAgent.set(name, new Map([...subjects].filter(([subject]) => subject === 'store')));
    this.changed.emit(name);
  }

  /** Replaces what was said of this agent on this subject. */
  set(
    name: string,
    subject: `routes ${string}` | 'sockets' | 'unread' | 'store' | 'outside',
    ...notices: ErrorInfo[]
  ): void {
    const subjects = this.#byAgent.get(name) ?? new Map<string, ErrorInfo[]>();
    if (JSON.stringify(subjects.get(subject) ?? []) === JSON.stringify(notices)) return;
    this.#byAgent.set(name, subjects.set(subject, notices));
    this.changed.emit(name);
  }
}
