import type { Msg } from '@nats-io/transport-node';
import { z } from 'zod';
import { HostName } from '../../../model/cluster.ts';

export const subjects = {
  /** Every host answers a request here with an `Announcement`. */
  roll: 'conclave.hosts.v1',
  /** Where a host takes offers of a session. */
  door: (host: string) => `conclave.control.v1.${host}`,
  lane: (id: string) => `conclave.session.v1.${id}`,
};

export const Announcement = z.object({
  name: HostName,
  /** Of this run of the host. */
  id: z.string().max(64),
  version: z.string().max(64),
  platform: z.string().max(64),
  control: z.boolean(),
});
export type Announcement = z.infer<typeof Announcement>;

/** Anyone on the server may publish anything, so what does not fit is passed over. */
export function parseMessage<T>(schema: z.ZodType<T>, message: Msg): T | undefined {
  try {
    return schema.parse(message.json());
  } catch {
    return undefined;
  }
}
