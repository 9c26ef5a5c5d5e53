import { estimatedTurnsMigration, loomSchema, spansMigration } from './loom/schema.ts';
import { messagesSchema, sharedRowsMigration } from './messages/schema.ts';
import { traceSizesMigration, tracesSchema } from './traces/schema.ts';

/** Step n takes a database to version n + 1. A released step must never change, so add another instead. */
export const migrations: readonly string[] = [
  [messagesSchema, tracesSchema, loomSchema].join('\n'),
  [traceSizesMigration, estimatedTurnsMigration].join('\n'),
  spansMigration,
  sharedRowsMigration,
];
