import type { RecordedMessage } from '../../../model/messages/message.ts';
import type { Endpoint, PeerInfo, RelayStatus } from '../../../model/messages/relay.ts';
import type { Asking } from '../../../relay/hub-asker.ts';
import type { FollowedPeer } from './followed-peer.ts';

/** What the host's other services use of the relay. */
export interface Traffic {
  /** Who answers, and a way to ask them. */
  asking: Asking;
  /** Where agents connect. Throws the reason, such as `port_in_use`, while there is no relay. */
  endpoint(): Endpoint;
  status(): RelayStatus;
  /** Called when the relay starts, stops or moves, and when a peer comes, goes or is named. */
  onChange(listener: () => void): () => void;

  /** Names the peer whose own end of the socket is `address`, in what it has already sent too. */
  namePeer(address: string, name: string): void;
  /** A port whose peers all get `name`, for a program that cannot report its address. */
  endpointFor(name: string): Promise<Endpoint & { close(): Promise<void> }>;
  /** Resolves once the relay has accepted that peer, or `signal` has aborted. On someone else's relay it resolves at once. */
  admitted(address: string, signal: AbortSignal): Promise<unknown>;
  peers(): PeerInfo[];
  /** Undefined unless the peer is connected. */
  followPeer(address: string): FollowedPeer | undefined;
  /** Returns a peer's name, even shortly after it has left. */
  nameOf(address: string): string | undefined;

  /** Sends `json` to every peer as a payload in Summoner's envelope, and resolves once it is stored. `sender` defaults to "You". */
  send(json: string, sender?: string): Promise<RecordedMessage>;
  /** Like `send`, but the line goes out exactly as given. */
  inject(line: string, sender?: string): Promise<RecordedMessage>;

  /** Called after each batch has been stored. */
  onStored(listener: () => void): () => void;
  /** Resolves once all that was relayed so far is in the store. */
  flush(): Promise<void>;
}
