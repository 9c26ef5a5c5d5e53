import type { ErrorInfo } from '../../../base/errors.ts';
import type { RelayStatus } from '../../../model/messages/relay.ts';
import { api } from '../../app/api.ts';
import { useStream } from '../../app/use-query.ts';

/** Whether a start failed because the relay's port was taken, and the relay has come up since. */
export function useRelayIsBack(error: ErrorInfo | undefined): boolean {
  const aboutRelay = error?.code === 'port_in_use' && error.context?.port !== undefined;
  const { data } = useStream<RelayStatus>(
    aboutRelay && ((options) => api.messages.relay.watch(undefined, options)),
    [aboutRelay],
  );
  return data?.state.type === 'listening' || data?.state.type === 'joined';
}
