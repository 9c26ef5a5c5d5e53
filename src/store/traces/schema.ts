// No foreign key leads to messages, since checking one would slow their pruning. `TracePruner` follows them.
// Each `at` but a run's is the time of the message that caused the row.
export const tracesSchema = `
CREATE TABLE trace_runs (
  id INTEGER PRIMARY KEY,
  agent TEXT NOT NULL,
  connected_at INTEGER NOT NULL,
  ended_at INTEGER,
  shape TEXT NOT NULL,
  counts TEXT NOT NULL DEFAULT '[]',
  untraced INTEGER NOT NULL DEFAULT 0
) STRICT;
CREATE INDEX trace_runs_by_agent ON trace_runs (agent, connected_at);

CREATE TABLE traces (
  seq INTEGER PRIMARY KEY,
  id TEXT NOT NULL UNIQUE,
  run INTEGER NOT NULL,
  strand TEXT NOT NULL,
  at INTEGER NOT NULL,
  message_id INTEGER,
  acted INTEGER NOT NULL,
  step_count INTEGER NOT NULL,
  steps TEXT NOT NULL
) STRICT;
CREATE INDEX traces_by_message ON traces (message_id);

CREATE TABLE trace_calls (
  trace INTEGER NOT NULL,
  step INTEGER NOT NULL,
  run INTEGER NOT NULL,
  strand TEXT NOT NULL,
  gene TEXT NOT NULL,
  at INTEGER NOT NULL,
  result TEXT NOT NULL,
  PRIMARY KEY (trace, step)
) STRICT, WITHOUT ROWID;
CREATE INDEX trace_calls_by_gene ON trace_calls (run, strand, gene, result, at);

CREATE TABLE trace_states (
  seq INTEGER PRIMARY KEY,
  run INTEGER NOT NULL,
  strand TEXT NOT NULL,
  key TEXT,
  at INTEGER NOT NULL,
  nodes TEXT NOT NULL
) STRICT;
CREATE INDEX trace_states_by_key ON trace_states (run, strand, key);

CREATE TABLE trace_answers (
  trace INTEGER NOT NULL,
  step INTEGER NOT NULL,
  message_id INTEGER NOT NULL,
  shared INTEGER NOT NULL,
  PRIMARY KEY (trace, step)
) STRICT, WITHOUT ROWID;
CREATE INDEX trace_answers_by_message ON trace_answers (message_id);
`;

/** A trace's text, and an allowance for its other columns, its calls and their indexes. */
const sizeOf = (row: string) => `octet_length(${row}.steps) + 128 + 48 * ${row}.step_count`;

/** Makes traces count against the history's limit, and takes a trace's other rows away with it. */
export const traceSizesMigration = `
ALTER TABLE message_history ADD COLUMN trace_bytes INTEGER NOT NULL DEFAULT 0;
UPDATE message_history SET trace_bytes = (SELECT coalesce(sum(${sizeOf('traces')}), 0) FROM traces);
CREATE INDEX trace_states_by_time ON trace_states (at);

CREATE TRIGGER trace_added AFTER INSERT ON traces BEGIN
  UPDATE message_history SET trace_bytes = trace_bytes + ${sizeOf('new')};
END;
CREATE TRIGGER trace_grown AFTER UPDATE ON traces BEGIN
  UPDATE message_history SET trace_bytes = trace_bytes + ${sizeOf('new')} - (${sizeOf('old')});
END;
CREATE TRIGGER trace_removed AFTER DELETE ON traces BEGIN
  UPDATE message_history SET trace_bytes = trace_bytes - (${sizeOf('old')});
  DELETE FROM trace_calls WHERE trace = old.seq;
  DELETE FROM trace_answers WHERE trace = old.seq;
END;
`;
