import { create } from 'zustand';
import type { ClusterHost, ClusterStatus } from '../../../model/cluster.ts';
import { localApi, subscribe, useConnection } from '../../app/api.ts';
import { keepIfSame } from '../../app/keep-if-same.ts';
import { viewedHost } from '../../ui/viewed-host.ts';

export type ClusterDialog =
  { kind: 'join' } | { kind: 'leave' } | { kind: 'unlock'; host?: string } | { kind: 'send'; host?: string };

interface ClusterState {
  /** Undefined until the host has first answered. */
  status?: ClusterStatus;
  dialog?: ClusterDialog;
}

export const useCluster = create<ClusterState>(() => ({}));

export const openClusterDialog = (dialog: ClusterDialog): void => useCluster.setState({ dialog });
export const closeClusterDialog = (): void => useCluster.setState({ dialog: undefined });

export const isReachable = ({ access }: ClusterHost): boolean =>
  access.type === 'self' || access.type === 'granted';

/** Whether the window's other views show this host. */
export const isViewed = ({ name, access }: ClusterHost): boolean =>
  viewedHost === undefined ? access.type === 'self' : name === viewedHost;

export const needsToken = ({ access }: ClusterHost): boolean =>
  access.type === 'locked' || access.type === 'refused';

export function followCluster(): void {
  let session: number | undefined;
  subscribe(
    (options) => localApi.cluster.watch(undefined, options),
    (status) => {
      useCluster.setState((before) => ({ status: keepIfSame(before.status, status) }));
      const access = status.hosts.find(isViewed)?.access;
      if (access?.type !== 'granted' || access.session === session) return;
      // A new session has ended the views' streams. A new epoch reopens them, as after a restart of our own host.
      session = access.session;
      useConnection.setState(({ epoch }) => ({ epoch: epoch + 1 }));
    },
  );
}
