import { eventIterator, oc, type } from '@orpc/contract';
import { z } from 'zod';
import { type ClusterStatus, ControlToken, HostName, JoinRequest, type SentAgent } from '../model/cluster.ts';

const host = z.object({ host: HostName });
const nothing = type<void>();

/** No host serves these to another, so a token never opens more than its own host. */
export const clusterContract = {
  /** Asks which hosts are there, and waits a moment for the answers. */
  status: oc.output(type<ClusterStatus>()),
  watch: oc.output(eventIterator(type<ClusterStatus>())),
  /** Saved only once the server has let this host in. */
  join: oc.input(JoinRequest).output(nothing),
  leave: oc.output(nothing),

  /** Stores a host's token as a secret, once that host has accepted it. */
  unlock: oc.input(host.extend({ token: ControlToken })).output(nothing),
  forget: oc.input(host).output(nothing),

  /** Copies one of this workspace's agents there as DNA. `replace` moves one of that name to the trash. */
  send: oc
    .input(host.extend({ agent: z.string(), name: z.string().optional(), replace: z.boolean().optional() }))
    .output(type<SentAgent>()),
  /** Makes a call on another host. `onHost` gives this the API's types. */
  forward: oc
    .input(host.extend({ path: z.array(z.string()).min(1), input: z.unknown().optional() }))
    .output(type<unknown>()),
};
