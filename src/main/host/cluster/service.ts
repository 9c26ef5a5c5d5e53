import type { NatsConnection } from '@nats-io/transport-node';
import { type AnyRouter, createRouterClient, implement } from '@orpc/server';
import { type Api, type ApiLink, createApi } from '../../../api/client.ts';
import { clusterContract } from '../../../api/cluster.ts';
import { ConclaveError } from '../../../base/errors.ts';
import { anyOf, until, watch } from '../../../base/node/feed.ts';
import type { ClusterStatus } from '../../../model/cluster.ts';
import { ensureOwnToken } from '../../../workspace/secrets/control-tokens.ts';
import type { Core } from '../core.ts';
import type { BridgeManager } from '../traffic/bridge-manager.ts';
import type { ClusterMembership } from '../traffic/cluster-membership.ts';
import type { Traffic } from '../traffic/traffic-service.ts';
import { ControlServer } from './control-server.ts';
import { Hosts } from './hosts.ts';
import { Remotes } from './remotes.ts';
import { sendAgent } from './send-agent.ts';

type Context = Core & { traffic: Traffic & { bridges: BridgeManager; membership: ClusterMembership } };

/** Lists the cluster's hosts, and carries the API between them. `shared` is the API that holders of its token get. */
export async function startCluster(context: Context, shared: AnyRouter) {
  const { options, secrets, traffic } = context;
  const { bridges, membership } = traffic;
  const controlServer = new ControlServer(context, shared);
  const remotes = new Remotes(secrets, connection);
  const hosts = new Hosts(remotes, secrets);
  if (options.allowControl) {
    if (!membership.status()) {
      throw new ConclaveError('no_cluster', '--allow-control is for a host in a cluster.', {
        hint: 'Add --nats, or run `conclave cluster join` first.',
      });
    }
    ensureOwnToken(secrets);
  }

  let nats: NatsConnection | undefined;
  function followBridge(): void {
    if (nats === bridges.bridge?.connection) return;
    controlServer.close();
    remotes.close();
    nats = bridges.bridge?.connection;
    if (nats) controlServer.listen(nats, membership.name);
    hosts.listen(nats);
  }
  const stopFollowing = bridges.changed.add(followBridge);
  followBridge();
  // The subscriptions must reach the server first, so that other hosts find this one as soon as it has started.
  await nats?.flush().catch(() => {});

  function connection(): NatsConnection {
    if (nats) return nats;
    const link = membership.status();
    if (link) {
      const message = link.error?.message ?? `NATS at ${link.servers} has not answered yet.`;
      throw new ConclaveError('host_offline', message, {
        hint: 'Other hosts are out of reach until it does.',
      });
    }
    throw new ConclaveError('no_cluster', 'This host is not in a cluster.', {
      hint: 'Join one in the Cluster view, or with `conclave cluster join`.',
    });
  }

  /** A saved cluster is joined in the background, and a call may come before its first answer. */
  async function attempted(): Promise<void> {
    await until(bridges.changed.add, () => !bridges.bridge || Boolean(nats || membership.status()?.error));
  }

  async function linkTo(host: string): Promise<ApiLink> {
    await attempted();
    if (host === membership.name) {
      throw new ConclaveError('same_host', `${host} is this host.`, { hint: 'Name another.' });
    }
    return remotes.link(host);
  }

  function status(): ClusterStatus {
    const { name, fixed, saved } = membership;
    const link = membership.status();
    return { name, link, fixed, saved, hosts: link ? hosts.list(name) : [] };
  }

  const subscribe = anyOf(bridges.changed.add, (changed) =>
    hosts.watch(() => membership.status() && changed()),
  );

  const api = implement(clusterContract);
  const router = api.router({
    status: api.status.handler(async () => {
      await attempted();
      if (nats) await hosts.refresh();
      return status();
    }),
    watch: api.watch.handler(({ signal }) => watch(subscribe, status, { signal, everyMs: 100 })),
    join: api.join.handler(({ input }) => {
      if (!['joined', 'joining'].includes(traffic.status().state.type)) return membership.join(input);
      throw new ConclaveError('bad_setting', "A host on someone else's relay cannot also be in a cluster.", {
        hint: 'Choose your own relay in Settings → Relay first.',
      });
    }),
    leave: api.leave.handler(() => membership.leave()),
    unlock: api.unlock.handler(async ({ input }) => {
      await attempted();
      await remotes.unlock(input.host, input.token);
    }),
    forget: api.forget.handler(({ input }) => remotes.forget(input.host)),
    send: api.send.handler(async ({ input }) =>
      sendAgent(createRouterClient(shared) as Api, createApi(await linkTo(input.host)), input),
    ),
    forward: api.forward.handler(async ({ input: { host, path, input }, signal }) =>
      (await linkTo(host)).call(path, input, { signal, context: {} }),
    ),
  });

  return {
    router,
    /** Leaves the bridge open, so that agents can still send as they stop. It closes with the relay. */
    close() {
      stopFollowing();
      controlServer.close();
      remotes.close();
    },
  };
}
