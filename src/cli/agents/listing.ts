import type { AgentListing } from '../../model/agents/listing.ts';
import { type JsonOption, print, progress, table } from '../output.ts';

export function printListing(options: JsonOption, { rows, cells, notices }: AgentListing): void {
  print(options, rows, () =>
    rows.length > 0 ? table(cells) : 'No agents yet. `conclave new NAME` makes one.',
  );
  for (const { subject, message } of notices) progress(`${subject}: ${message}`);
}
