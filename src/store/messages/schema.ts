export const messagesSchema = `
CREATE TABLE messages (
  id INTEGER PRIMARY KEY,
  at INTEGER NOT NULL,
  address TEXT NOT NULL,
  sender TEXT NOT NULL,
  handling TEXT,
  dropped TEXT,
  content TEXT NOT NULL,
  original TEXT
) STRICT;

CREATE VIRTUAL TABLE message_words USING fts5(words, content = '', contentless_delete = 1, tokenize = ascii);

CREATE TABLE message_history (
  last_id INTEGER NOT NULL,
  bytes INTEGER NOT NULL,
  pruned INTEGER NOT NULL,
  revision INTEGER NOT NULL
) STRICT;
INSERT INTO message_history VALUES (0, 0, 0, 0);
`;

/** Lets a row hold several messages, as `MessageRows` describes. */
export const sharedRowsMigration = 'ALTER TABLE messages ADD COLUMN count INTEGER NOT NULL DEFAULT 1;';
