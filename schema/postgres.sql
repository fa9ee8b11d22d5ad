-- A shared log. The server only keeps it in order; each host folds it into tables and a graph of its own.

CREATE SCHEMA IF NOT EXISTS graphmem;

-- One row. Hosts name their caches by the id.
CREATE TABLE graphmem.store (id text NOT NULL, format integer NOT NULL);

-- A writer holds its namespace's row locked, so entries are numbered without gaps and commit in that order.
CREATE TABLE graphmem.namespaces (
    namespace uuid PRIMARY KEY,   -- a hash of the name, and the key to shard by
    name      bytea NOT NULL,     -- UTF-8; text could not hold a NUL
    seq       bigint NOT NULL,    -- the last entry
    recorded  bigint NOT NULL,    -- the latest recorded time
    life      bigint NOT NULL     -- how often it has been cleared
);

CREATE TABLE graphmem.log (
    namespace uuid NOT NULL,
    seq       bigint NOT NULL,
    recorded  bigint NOT NULL,
    op        text NOT NULL,
    body      bytea NOT NULL,     -- JSON
    checksum  bigint NOT NULL,
    key       bigint,
    ref       bigint,
    PRIMARY KEY (namespace, seq)
);
-- ANALYZE would keep samples of the bodies, where erasure does not reach.
ALTER TABLE graphmem.log ALTER COLUMN body SET STATISTICS 0;
