// Messages are pruned on their own, so nothing here has a foreign key to them.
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
