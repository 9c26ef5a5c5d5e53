import { z } from 'zod';

const KiB = 1024;
const MiB = 1024 * KiB;
const limit = (value: number) => z.number().int().positive().default(value);

export const Limits = z.object({
  /** A relayed line. Summoner's own clients die on a longer one. */
  lineBytes: limit(64 * KiB),
  jsonDepth: limit(200),
  /** What the relay holds for a peer that is not reading. */
  backlogBytes: limit(8 * MiB),
  dnaBytes: limit(20 * MiB),
  configBytes: limit(MiB),
  /** Message history. The oldest messages go first. */
  historyBytes: limit(2048 * MiB),
});
export type Limits = z.infer<typeof Limits>;

export const defaultLimits: Limits = Limits.parse({});
