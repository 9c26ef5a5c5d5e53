import { setTimeout as sleep } from 'node:timers/promises';
import type { NatsConnection } from '@nats-io/transport-node';
import { anyOf } from '../../../base/node/feed.ts';
import type { ClusterHost, HostAccess } from '../../../model/cluster.ts';
import { hostsWithTokens } from '../../../workspace/secrets/control-tokens.ts';
import type { Secrets } from '../../../workspace/secrets/secrets.ts';
import { Discovery, POLL_MS } from './discovery.ts';
import type { Remotes } from './remotes.ts';

/** How long `refresh` waits for hosts to answer a discovery request. */
const ANSWER_MS = 500;

/** Lists the cluster's hosts, with the access that this host has to each. */
export class Hosts {
  readonly #discovery = new Discovery();
  readonly #remotes: Remotes;
  readonly #secrets: Secrets;
  #watchers = 0;
  #timer: NodeJS.Timeout | undefined;

  constructor(remotes: Remotes, secrets: Secrets) {
    this.#remotes = remotes;
    this.#secrets = secrets;
  }

  listen(nats: NatsConnection | undefined): void {
    this.#discovery.listen(nats);
    if (this.#watchers > 0) void this.#survey();
  }

  /** Lists the hosts, this one first. A host whose token is stored here stays listed while it is offline. */
  list(self: string): ClusterHost[] {
    const unlocked = new Set(hostsWithTokens(this.#secrets));
    const others = [...new Set([...this.#discovery.names(), ...unlocked])].filter((name) => name !== self);
    others.sort((a, b) => a.localeCompare(b, 'en', { numeric: true }));
    return [self, ...others].map((name) => {
      const present = this.#discovery.find(name);
      return {
        name,
        access: name === self ? { type: 'self' } : this.#access(name),
        hasToken: unlocked.has(name),
        about: present && { version: present.version, platform: present.platform },
        clash: present?.clash ?? false,
      };
    });
  }

  /** Brings the list up to date once. It polls twice, which reveals a name that two hosts share. */
  async refresh(): Promise<void> {
    await Promise.all([
      this.#survey(),
      sleep(ANSWER_MS / 2).then(() => this.#discovery.poll()),
      sleep(ANSWER_MS),
    ]);
  }

  /** Keeps the list up to date until the result is called. */
  watch(listener: () => void): () => void {
    const stop = anyOf(this.#discovery.changed.add, this.#remotes.changed.add)(listener);
    if (this.#watchers++ === 0) this.#timer = setInterval(() => void this.#survey(), POLL_MS).unref();
    void this.#survey();
    return () => {
      stop();
      if (--this.#watchers === 0) clearInterval(this.#timer);
    };
  }

  async #survey(): Promise<void> {
    this.#discovery.poll();
    // Failures are not thrown, since each host's `access` shows how the attempt ended.
    await Promise.allSettled(hostsWithTokens(this.#secrets).map((host) => this.#remotes.link(host)));
  }

  #access(name: string): HostAccess {
    const access = this.#remotes.access(name);
    if (access.type !== 'locked' && access.type !== 'connecting') return access;
    const present = this.#discovery.find(name);
    if (!present) return { type: 'offline' };
    return present.control ? access : { type: 'closed' };
  }
}
