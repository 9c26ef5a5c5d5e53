import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { z } from 'zod';

const Purse = z.object({
  version: z.literal(1).default(1),
  stage: z.string().default('idle'),
  seller: z.string().default(''),
  item: z.string().default(''),
  budget: z.number().default(0),
  round: z.number().default(0),
  /** The last bid. */
  price: z.number().default(0),
  bought: z.array(z.object({ item: z.string(), price: z.number(), seller: z.string() })).default([]),
});

const file = join(import.meta.dirname, 'state', 'purse.json');

/** The purchase in hand, and those that are done. */
export const purse = Purse.parse(existsSync(file) ? JSON.parse(readFileSync(file, 'utf8')) : {});

/** A rename is all or nothing, so a crash cannot leave half a file. */
export function save(): void {
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(`${file}.tmp`, JSON.stringify(purse, null, 2));
  renameSync(`${file}.tmp`, file);
}
