import type { Database } from '../database.ts';

export class MessageStore {
  readonly database: Database;

  constructor(database: Database) {
    this.database = database;
  }
}
