import type { NatsConnection } from '@nats-io/transport-node';
import type { ApiLink } from '../../../api/client.ts';
import { ConclaveError, errorInfo } from '../../../base/errors.ts';
import { Listeners } from '../../../base/node/feed.ts';
import { accessError, type HostAccess } from '../../../model/cluster.ts';
import { forgetToken, tokenSecret } from '../../../workspace/secrets/control-tokens.ts';
import type { Secrets } from '../../../workspace/secrets/secrets.ts';
import { openRemote, type Remote } from './remote.ts';

interface Attempt {
  token: string;
  remote: Promise<Remote>;
  /** Whether the session is opening or open. */
  alive: boolean;
  /** While the session is opening, this is the outcome of the previous attempt. */
  access: HostAccess;
}

const accessAfter: Record<string, HostAccess | undefined> = {
  wrong_token: { type: 'refused' },
  control_off: { type: 'closed' },
};

/** This host's sessions with the hosts whose tokens it holds: one with each, made when it is first needed. */
export class Remotes {
  readonly changed = new Listeners();
  readonly #secrets: Secrets;
  readonly #connection: () => NatsConnection;
  /** The latest attempt for each host. */
  readonly #attempts = new Map<string, Attempt>();
  #sessions = 0;

  /** `connection` returns the NATS connection, or throws the reason why there is none. */
  constructor(secrets: Secrets, connection: () => NatsConnection) {
    this.#secrets = secrets;
    this.#connection = connection;
    secrets.onChange(() => {
      for (const [host, { token }] of this.#attempts) if (token !== this.#tokenOf(host)) this.#drop(host);
      this.changed.emit();
    });
  }

  access(host: string): HostAccess {
    return this.#attempts.get(host)?.access ?? { type: this.#tokenOf(host) ? 'connecting' : 'locked' };
  }

  async link(host: string): Promise<ApiLink> {
    const nats = this.#connection();
    const token = this.#tokenOf(host);
    if (!token) throw ConclaveError.from(accessError(host, 'locked'));
    const known = this.#attempts.get(host);
    const attempt = known?.alive ? known : this.#open(nats, host, token);
    return (await attempt.remote).link;
  }

  async unlock(host: string, token: string): Promise<void> {
    (await openRemote(this.#connection(), host, token)).session.close();
    this.#secrets.set(tokenSecret(host), token);
    await this.link(host);
  }

  forget(host: string): void {
    forgetToken(this.#secrets, host);
  }

  close(): void {
    for (const host of this.#attempts.keys()) this.#drop(host);
  }

  #open(nats: NatsConnection, host: string, token: string): Attempt {
    const attempt = { token, remote: openRemote(nats, host, token), alive: true, access: this.access(host) };
    const settle = (access: HostAccess) => {
      Object.assign(attempt, { access, alive: access.type === 'granted' });
      this.changed.emit();
    };
    attempt.remote.then(
      ({ session }) => {
        session.addEventListener('close', () => settle({ type: 'offline' }));
        settle({ type: 'granted', session: ++this.#sessions });
      },
      (error: unknown) => settle(accessAfter[errorInfo(error).code] ?? { type: 'offline' }),
    );
    this.#attempts.set(host, attempt);
    return attempt;
  }

  #tokenOf(host: string): string | undefined {
    return this.#secrets.get(tokenSecret(host))?.trim();
  }

  #drop(host: string): void {
    this.#attempts.get(host)?.remote.then(
      ({ session }) => session.close(),
      () => {},
    );
    this.#attempts.delete(host);
  }
}
