import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { z } from 'zod';

const Talk = z.object({ stage: z.string(), item: z.string(), price: z.number() });
const Ledger = z.object({
  version: z.literal(1).default(1),
  talks: z.record(z.string(), Talk).default({}),
  sales: z.array(z.object({ item: z.string(), price: z.number(), buyer: z.string() })).default([]),
});

const file = join(import.meta.dirname, 'state', 'ledger.json');

/** Where it stands with each buyer, and what it has sold. */
export const ledger = Ledger.parse(existsSync(file) ? JSON.parse(readFileSync(file, 'utf8')) : {});

export function talkWith(buyer: string): z.infer<typeof Talk> {
  ledger.talks[buyer] ??= { stage: 'stranger', item: '', price: 0 };
  return ledger.talks[buyer];
}

/** A rename is all or nothing, so a crash cannot leave half a file. */
export function saveLedger(): void {
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(`${file}.tmp`, JSON.stringify(ledger, null, 2));
  renameSync(`${file}.tmp`, file);
}
