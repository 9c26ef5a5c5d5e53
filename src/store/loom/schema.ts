const totals = `
  turns INTEGER NOT NULL DEFAULT 0,
  errors INTEGER NOT NULL DEFAULT 0,
  ms REAL NOT NULL DEFAULT 0,
  prompt INTEGER NOT NULL DEFAULT 0,
  completion INTEGER NOT NULL DEFAULT 0,
  cached INTEGER NOT NULL DEFAULT 0,
  cost REAL NOT NULL DEFAULT 0,
  priced INTEGER NOT NULL DEFAULT 0,
  unpriced INTEGER NOT NULL DEFAULT 0`;

/** Rows refer to each other by `seq`. An entity has that of its identity, and a thread that of its root. */
export const loomSchema = `
CREATE TABLE loom_entries (
  seq INTEGER PRIMARY KEY,
  id TEXT NOT NULL UNIQUE,
  parent INTEGER,
  entity INTEGER NOT NULL,
  thread INTEGER NOT NULL,
  at REAL NOT NULL,
  body TEXT NOT NULL -- JSON: the fields that have no column
) STRICT;
CREATE INDEX loom_entries_by_thread ON loom_entries (thread);
CREATE TRIGGER loom_no_update BEFORE UPDATE ON loom_entries
  BEGIN SELECT RAISE(ABORT, 'The loom is append-only.'); END;
CREATE TRIGGER loom_no_delete BEFORE DELETE ON loom_entries
  BEGIN SELECT RAISE(ABORT, 'The loom is append-only.'); END;

CREATE TABLE loom_entities (
  seq INTEGER PRIMARY KEY,
  id TEXT NOT NULL UNIQUE,
  thread INTEGER NOT NULL,
  depth INTEGER NOT NULL
) STRICT;

-- An entry as it was before its secrets were masked, encrypted.
CREATE TABLE loom_exact (seq INTEGER PRIMARY KEY, sealed BLOB NOT NULL) STRICT;

CREATE TABLE loom_marks (
  seq INTEGER PRIMARY KEY,
  thread INTEGER NOT NULL,
  reward REAL,
  bookmarked INTEGER NOT NULL DEFAULT 0
) STRICT;
CREATE INDEX loom_marks_by_thread ON loom_marks (thread);

-- The hash of a recorded call's messages and reply, by which the next call finds its thread.
CREATE TABLE loom_histories (hash TEXT PRIMARY KEY, turn TEXT NOT NULL, fields TEXT NOT NULL) STRICT, WITHOUT ROWID;

-- The rest is derived from the entries, up to loom_indexed.through.
CREATE TABLE loom_indexed (through INTEGER NOT NULL) STRICT;
INSERT INTO loom_indexed VALUES (0);

CREATE TABLE loom_threads (
  seq INTEGER PRIMARY KEY,
  id TEXT NOT NULL UNIQUE,
  agent TEXT NOT NULL,
  title TEXT NOT NULL,
  status TEXT NOT NULL,
  provider TEXT NOT NULL,
  model TEXT NOT NULL,
  forks INTEGER NOT NULL,
  started_at REAL NOT NULL,
  updated_at REAL NOT NULL,${totals}
) STRICT;
CREATE INDEX loom_threads_by_time ON loom_threads (updated_at);
CREATE INDEX loom_threads_by_agent ON loom_threads (agent, updated_at);

CREATE TABLE loom_spend (agent TEXT NOT NULL, day TEXT NOT NULL,${totals}, PRIMARY KEY (agent, day)) STRICT, WITHOUT ROWID;

CREATE TABLE loom_causes (trace TEXT NOT NULL, intent INTEGER NOT NULL, PRIMARY KEY (trace, intent)) STRICT, WITHOUT ROWID;

CREATE VIRTUAL TABLE loom_search USING fts5 (
  text, gates, content = '', columnsize = 0, tokenize = 'unicode61 remove_diacritics 2'
);
`;

/** Adds the count of turns with estimated tokens to the totals, for the entries that they already cover. */
export const estimatedTurnsMigration = `
ALTER TABLE loom_threads ADD COLUMN estimated INTEGER NOT NULL DEFAULT 0;
ALTER TABLE loom_spend ADD COLUMN estimated INTEGER NOT NULL DEFAULT 0;

CREATE TEMP TABLE estimated_turns AS
  SELECT thread, replace(date(at / 1000, 'unixepoch', 'localtime'), '-0', '-') AS day FROM loom_entries
  WHERE seq <= (SELECT through FROM loom_indexed)
    -- SQLite refuses to read JSON that nests very deeply, and such an entry must not stop the migration.
    AND iif(json_valid(body), body ->> '$.reply.estimated', 0);
UPDATE loom_threads SET estimated = counted.turns
  FROM (SELECT thread, count(*) AS turns FROM estimated_turns GROUP BY thread) AS counted WHERE seq = counted.thread;
UPDATE loom_spend SET estimated = counted.turns
  FROM (SELECT agent, day, count(*) AS turns FROM estimated_turns JOIN loom_threads ON seq = thread GROUP BY 1, 2) AS counted
  WHERE loom_spend.agent = counted.agent AND loom_spend.day = counted.day;
DROP TABLE estimated_turns;
`;

/** A span's `state` is `cut` when its process ended before it did. `body` is JSON of the fields with no column. */
export const spansMigration = `
CREATE TABLE loom_spans (
  seq INTEGER PRIMARY KEY,
  trace TEXT NOT NULL,
  id TEXT NOT NULL,
  agent TEXT NOT NULL,
  state TEXT NOT NULL CHECK (state IN ('running', 'ended', 'cut')),
  body TEXT NOT NULL,
  UNIQUE (trace, id)
) STRICT;
CREATE INDEX loom_spans_by_agent ON loom_spans (agent);
CREATE INDEX loom_spans_running ON loom_spans (agent) WHERE state = 'running';

CREATE TABLE loom_span_turns (
  turn TEXT NOT NULL,
  trace TEXT NOT NULL,
  span TEXT NOT NULL,
  PRIMARY KEY (turn, trace, span)
) STRICT, WITHOUT ROWID;
CREATE INDEX loom_span_turns_by_trace ON loom_span_turns (trace);
`;
