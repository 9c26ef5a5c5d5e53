import { Listeners } from '../../base/node/feed.ts';
import type { RemoteStore } from '../../store/remote.ts';
import type { Secrets } from '../../workspace/secrets/secrets.ts';
import { OpenRuns } from './activity.ts';
import type { Journal } from './journal.ts';

/** A loom whose store is open. */
export interface OpenLoom {
  store: RemoteStore;
  journal: Journal;
  activity: OpenRuns;
}

/** Where a deployment's turns go. Its store is opened by the first turn, which most agents never take. */
export class DeploymentLoom {
  readonly activity: OpenRuns;
  /** Emits after each entry or mark that is stored. */
  readonly stored = new Listeners();

  readonly #secrets: Secrets;
  readonly #openStore: () => Promise<RemoteStore>;
  #opening?: Promise<OpenLoom>;

  constructor(secrets: Secrets, openStore: () => Promise<RemoteStore>) {
    this.activity = new OpenRuns(secrets);
    this.#secrets = secrets;
    this.#openStore = openStore;
  }

  open(): Promise<OpenLoom> {
    this.#opening ??= this.#open().catch((error: unknown) => {
      // The next turn tries again, since a full disk or a locked database may pass.
      this.#opening = undefined;
      throw error;
    });
    return this.#opening;
  }

  async close(): Promise<void> {
    const loom = await this.#opening?.catch(() => undefined);
    await loom?.store.close();
  }

  async #open(): Promise<OpenLoom> {
    const [store, { openJournal }] = await Promise.all([this.#openStore(), import('./journal.ts')]);
    const journal = openJournal({ store, secrets: this.#secrets }, this.stored);
    return { store, journal, activity: this.activity };
  }
}
