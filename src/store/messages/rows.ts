import type { Handling, Message } from '../../model/messages/message.ts';

export const COLUMNS = 'id, at, address, sender, content, handling, dropped, original';

type Nullable = string | null;
export type Row = [number, number, string, string, string, Nullable, Nullable, Nullable];

export function messageOf([id, at, address, sender, content, handling, dropped, original]: Row): Message {
  const message: Message = { id, at, address, sender, content };
  if (handling !== null) message.handling = handling.split(' ') as Handling[];
  if (dropped !== null) message.dropped = dropped;
  if (original !== null) message.original = original;
  return message;
}
