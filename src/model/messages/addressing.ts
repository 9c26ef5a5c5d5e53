import { isRecord } from '../../base/json.ts';

const LONGEST_NAME = 80;

/** Whom a payload names. This is only a convention among agents, since the relay gives every line to every peer. */
export interface Parties {
  /** The payload's `to`, or that of an object in it, such as a header or a seal. */
  recipient?: string;
  /** The payload's `from`: what others put in `to` when they answer. */
  alias?: string;
}

export function partiesOf(payload: unknown): Parties {
  if (!isRecord(payload)) return {};
  const holder =
    'to' in payload ? payload : Object.values(payload).find((inner) => isRecord(inner) && 'to' in inner);
  const to = isRecord(holder) ? holder.to : undefined;
  return {
    ...(typeof to === 'string' && { recipient: to.slice(0, LONGEST_NAME) }),
    ...(typeof payload.from === 'string' && { alias: payload.from.slice(0, LONGEST_NAME) }),
  };
}

/** Finds which of these senders a `to` means: by name, address or alias, with or without a trailing `@…`. */
export function directoryOf(
  messages: readonly { sender: string; address: string; alias?: string }[],
): (recipient: string) => string | undefined {
  const senders = new Map<string, string>();
  for (const { alias, sender } of messages) if (alias) senders.set(alias.toLowerCase(), sender);
  // Real names are set last, so that a peer cannot take another's name by putting it in `from`.
  for (const { address, sender } of messages) senders.set(address, sender).set(sender.toLowerCase(), sender);
  return (recipient) => {
    const name = recipient.toLowerCase();
    return senders.get(name) ?? senders.get(name.replace(/@.*/, ''));
  };
}
