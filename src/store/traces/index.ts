import type { Database } from '../database.ts';

export class TraceStore {
  readonly database: Database;

  constructor(database: Database) {
    this.database = database;
  }
}
