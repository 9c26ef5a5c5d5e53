// What every line that an agent writes goes through, whether a sender, an ask or an answer made it.

import { ConclaveError } from '../../base/errors.ts';
import type { Channel } from '../../link/channel.ts';
import { agentEnv, type SenderKind, senderReport } from '../../model/agents/reports.ts';
import { relayedBytes } from '../../protocol/framing.ts';
import { relayLineBytes } from '../config.ts';

const reportsSenders = Boolean(process.env[agentEnv.reportSenders]);
/** No line of this many characters can grow past the default limit when a relay escapes it. */
const SURELY_FITS = 10_000;

/** Throws `too_long` for a line that the relay would drop, once it has grown by `growth` bytes. */
export function checkLength(line: string, address: string, what = 'it', growth = 0): void {
  const bytes = line.length > SURELY_FITS ? relayedBytes(address, line) + growth : 0;
  if (bytes === 0 || bytes <= relayLineBytes()) return;
  const message = `Relayed, ${what} would have ${bytes} bytes, and the limit is ${relayLineBytes()}.`;
  throw new ConclaveError('too_long', message, { hint: 'Send it in parts.' });
}

export function reportSender(link: Channel | undefined, line: string, sender: SenderKind): void {
  if (reportsSenders) link?.notify(senderReport, { line, sender });
}
