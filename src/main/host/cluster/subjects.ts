import { z } from 'zod';
import { HostName } from '../../../model/cluster.ts';

export const subjects = {
  /** Every host answers a request here with an `Announcement`. */
  discovery: 'conclave.hosts.v1',
  /** Where a host takes offers of a session. */
  handshake: (host: string) => `conclave.control.v1.${host}`,
  channel: (id: string) => `conclave.session.v1.${id}`,
};

export const Announcement = z.object({
  name: HostName,
  /** Identifies the host's process, and changes when it restarts. */
  id: z.string().max(64),
  version: z.string().max(64),
  platform: z.string().max(64),
  control: z.boolean(),
});
export type Announcement = z.infer<typeof Announcement>;
