import type { Database } from '../database.ts';

export class LoomStore {
  readonly database: Database;

  constructor(database: Database) {
    this.database = database;
  }
}
