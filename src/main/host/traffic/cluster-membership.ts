import { resolve } from 'node:path';
import { z } from 'zod';
import { ConclaveError, type ErrorInfo, errorInfo } from '../../../base/errors.ts';
import { type JoinRequest, Membership } from '../../../model/cluster.ts';
import type { BridgeStatus } from '../../../model/messages/relay.ts';
import type { Core } from '../core.ts';
import { type BridgeManager, defaultHostName } from './bridge-manager.ts';

const ClusterSettings = z.object({
  /** The password is encrypted here rather than stored as a secret, since a short one could not be masked. */
  joined: Membership.extend({ sealedPassword: z.base64().optional() }).optional(),
});

/** Keeps the host in the cluster that `--nats` names, or else in the one that its workspace has joined. */
export class ClusterMembership {
  readonly #core: Core;
  readonly #bridges: BridgeManager;
  readonly #section;
  /** Why the saved cluster could not even be tried, such as a certificate that has been moved. */
  #fault: ErrorInfo | undefined;
  #changing: Promise<unknown> = Promise.resolve();

  constructor(core: Core, bridges: BridgeManager) {
    this.#core = core;
    this.#bridges = bridges;
    this.#section = core.settings.section('cluster', ClusterSettings);
  }

  get fixed(): boolean {
    return this.#core.options.nats !== undefined;
  }

  /** The saved membership, without its password. */
  get saved(): Membership | undefined {
    return Membership.optional().parse(this.#section.get().joined);
  }

  get name(): string {
    return this.#bridges.bridge?.name ?? this.#nameFor(this.saved);
  }

  status(): BridgeStatus | undefined {
    const servers = this.saved?.url ?? '';
    const unopened = this.#fault && { servers, connected: false, waitingBytes: 0, error: this.#fault };
    return this.#bridges.bridge?.status() ?? unopened;
  }

  /** A saved cluster that is out of reach neither stops nor slows the start. */
  async open(): Promise<void> {
    const { nats } = this.#core.options;
    const { joined } = this.#section.get();
    try {
      if (nats !== undefined) await this.#bridges.join({ urls: nats, name: this.name });
      else if (joined) {
        const sealed = joined.sealedPassword;
        const password = sealed && this.#core.secrets.unseal(Buffer.from(sealed, 'base64')).toString();
        await this.#bridges.join(this.#optionsFor({ ...joined, password }), { inBackground: true });
      }
    } catch (error) {
      if (this.fixed) throw error;
      this.#fault = errorInfo(error);
    }
  }

  join(request: JoinRequest): Promise<void> {
    return this.#change(async () => {
      const { splitCredentials } = await import('../../../relay/nats/connection.ts');
      const { password, ...membership } = { ...request, ...splitCredentials(request.url) };
      await this.#bridges.close();
      try {
        const bridge = await this.#bridges.join(this.#optionsFor({ ...membership, password }));
        const { error } = bridge.status();
        if (error) throw ConclaveError.from({ ...error, hint: 'Check the address, and that it is running.' });
        const sealed = password ? this.#core.secrets.seal(Buffer.from(password)) : undefined;
        this.#section.set({ joined: { ...membership, sealedPassword: sealed?.toString('base64') } });
        this.#fault = undefined;
      } catch (error) {
        await this.#bridges.close();
        await this.open();
        throw error;
      }
    });
  }

  leave(): Promise<void> {
    return this.#change(async () => {
      this.#section.set({});
      this.#fault = undefined;
      await this.#bridges.close();
    });
  }

  async close(): Promise<void> {
    await this.#changing;
    await this.#bridges.close();
  }

  async #change(work: () => Promise<void>): Promise<void> {
    if (this.fixed) {
      throw new ConclaveError('cluster_fixed', 'This host is in the cluster that --nats named.', {
        hint: 'Start it without that flag, or with another address.',
      });
    }
    const changed = this.#changing.then(work);
    this.#changing = changed.catch(() => {});
    await changed;
  }

  #nameFor(membership: Membership | undefined): string {
    return this.#core.options.name ?? membership?.name ?? defaultHostName(this.#core.workspace);
  }

  #optionsFor(request: JoinRequest) {
    const { url, user, password } = request;
    const file = (path: string | undefined) => path && resolve(this.#core.workspace.root, path);
    const env = {
      ...(user ? { NATS_USER: user, NATS_PASSWORD: password } : { NATS_TOKEN: password || undefined }),
      NATS_CREDS: file(request.credsFile),
      NATS_CA: file(request.caFile),
      NATS_CERT: file(request.certFile),
      NATS_KEY: file(request.keyFile),
    };
    return { urls: url, name: this.#nameFor(request), env };
  }
}
