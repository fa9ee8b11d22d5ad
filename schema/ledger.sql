-- The store's one SQLite file. Times are microseconds since 1970, UTC; an open end is 2^62 and an
-- unknown start is -2^62, so that every comparison can use an index.

CREATE TABLE namespaces (
    ns       INTEGER PRIMARY KEY,
    name     TEXT NOT NULL UNIQUE,  -- while it is cleared, only a hash of it
    seq      INTEGER NOT NULL,  -- the last entry
    recorded INTEGER NOT NULL,  -- the latest recorded time
    floor    INTEGER NOT NULL,  -- the latest recorded time that bears on facts; imports may not go below it
    defined  INTEGER NOT NULL,  -- the last definition
    salt     TEXT NOT NULL,     -- for source keys; a copy of the first entry's
    epoch    TEXT NOT NULL,     -- changes whenever caches must be rebuilt; graphs heed only the part before a dot
    life     INTEGER NOT NULL,  -- how often it has been cleared
    -- Whether it has ever had any. Until then, no read or write looks for them.
    has_merges INTEGER NOT NULL, has_namesakes INTEGER NOT NULL, has_hidden INTEGER NOT NULL, has_literals INTEGER NOT NULL,
    present  INTEGER NOT NULL,  -- the latest time that a write took for now, which is `recorded` unless a clock was wrong
    has_segments INTEGER NOT NULL
);

-- The only truth. Erasure alone rewrites it.
CREATE TABLE log (
    position INTEGER PRIMARY KEY,  -- ns * 2^40 + seq
    recorded INTEGER NOT NULL,
    op       TEXT NOT NULL,
    body     TEXT NOT NULL,        -- JSON
    checksum INTEGER NOT NULL,     -- CRC-32 of the body, the place and the time
    key      INTEGER,              -- salted hash of the source record
    ref      INTEGER               -- salted hash of the id that the source gave it
);
CREATE INDEX log_key ON log (key) WHERE key IS NOT NULL;
CREATE INDEX log_ref ON log (ref) WHERE ref IS NOT NULL;

-- The rest of the log: the rows of large tables, which are `add`s in successive places.
CREATE TABLE segments (
    position INTEGER PRIMARY KEY,  -- of the first row
    count    INTEGER NOT NULL,
    recorded INTEGER NOT NULL,
    checksum INTEGER NOT NULL,     -- CRC-32 of the body, the keys, the place and the time
    keys     BLOB NOT NULL,        -- little-endian 64-bit integers
    body     BLOB NOT NULL         -- zlib of a JSON object with a list for each field: null where a row lacks it,
                                   -- and one value alone where all rows have that
);

-- Every table below is folded from the log, and can be folded again.

CREATE TABLE definitions (
    ns INTEGER, relation TEXT, seq INTEGER,
    recorded INTEGER NOT NULL,
    kind TEXT,  -- 'one', 'many' or 'events'; NULL once the load that brought it has been undone
    depends_on BLOB NOT NULL,
    PRIMARY KEY (ns, relation, seq)
) WITHOUT ROWID;

-- The relations that have a claim. One is no longer in use when a load has been undone, and took all its claims along.
CREATE TABLE relations (ns INTEGER, relation TEXT, is_in_use INTEGER NOT NULL, PRIMARY KEY (ns, relation)) WITHOUT ROWID;

-- Each kind of value that a property has ever had: 'text', 'integer', 'number', 'boolean' or 'time'.
CREATE TABLE properties (
    ns INTEGER, name TEXT, kind TEXT, relation TEXT, seq INTEGER NOT NULL,  -- the first claim that had it
    is_undone INTEGER NOT NULL,  -- when a load was last undone, no claim that stood had it
    PRIMARY KEY (ns, name, kind, relation)
) WITHOUT ROWID;

-- The days on which a claim starts because it was observed then. A date in any other needs no look at its slot.
CREATE TABLE undated_days (ns INTEGER, day INTEGER, PRIMARY KEY (ns, day)) WITHOUT ROWID;

CREATE TABLE entities (
    ns INTEGER, id INTEGER,
    name NOT NULL,  -- text or a number, as first written
    kind INTEGER NOT NULL,
    recorded INTEGER NOT NULL,
    base INTEGER,   -- for a thing with a key, a scope or exact matching: the id of its plain name
    term BLOB,      -- and its term
    PRIMARY KEY (ns, id)
) WITHOUT ROWID;
CREATE INDEX entities_base ON entities (ns, base) WHERE base IS NOT NULL;

CREATE TABLE types (
    ns INTEGER, entity INTEGER, seq INTEGER, recorded INTEGER NOT NULL, type TEXT NOT NULL,
    PRIMARY KEY (ns, entity, seq)
) WITHOUT ROWID;

-- Aliases and merges. At any recorded time they form a forest, whose roots are the entities of facts.
CREATE TABLE merges (
    ns INTEGER, entity INTEGER, seq INTEGER,
    target INTEGER NOT NULL, recorded_from INTEGER NOT NULL, recorded_to INTEGER NOT NULL,
    PRIMARY KEY (ns, entity, seq)
) WITHOUT ROWID;
CREATE INDEX merges_target ON merges (ns, target);

-- A lane is the part of a slot that resolves alone: all of a `one` slot (lane 0), or one object of a
-- `many` slot (lane = object). An end that names no object is in lane 0. An event is alone (lane = -seq).
-- In a `one` slot, a claim marked `also` is in its object's lane, and so is each fact that such a claim is part of.
CREATE TABLE claim_rows (
    ns INTEGER, subject INTEGER, relation TEXT, lane INTEGER, start INTEGER, observed INTEGER, seq INTEGER,
    object       INTEGER NOT NULL,
    valid_to     INTEGER NOT NULL,
    is_end       INTEGER NOT NULL,
    lacking_from INTEGER NOT NULL,
    properties   TEXT NOT NULL,     -- JSON, or empty
    also         INTEGER NOT NULL,
    live         INTEGER NOT NULL,  -- asserted and not retracted
    said_subject INTEGER NOT NULL,  -- before aliases and merges
    said_object  INTEGER NOT NULL,
    observation  INTEGER,
    PRIMARY KEY (ns, subject, relation, lane, start, observed, seq)
) WITHOUT ROWID;
CREATE INDEX claims_bounded ON claim_rows (ns, subject, relation, lane, valid_to)
    WHERE valid_to < 4611686018427387904 AND live;
CREATE INDEX claims_lacking ON claim_rows (ns, subject, relation, lane, lacking_from)
    WHERE lacking_from < 4611686018427387904;
CREATE INDEX claims_observation ON claim_rows (ns, observation) WHERE observation IS NOT NULL;

-- From when a snapshot's row is lacking. The last entry that was recorded counts.
CREATE TABLE lacks (
    ns INTEGER, claim INTEGER, seq INTEGER, recorded INTEGER NOT NULL, lacking_from INTEGER NOT NULL,
    PRIMARY KEY (ns, claim, seq)
) WITHOUT ROWID;

-- Each call of `ingest` that stored anything: the entries after `after`, up to its own.
CREATE TABLE loads (
    ns INTEGER, seq INTEGER, after INTEGER NOT NULL, is_undone INTEGER NOT NULL,
    PRIMARY KEY (ns, seq)
) WITHOUT ROWID;

-- Between which recorded times each entry was retracted, and by which entry.
CREATE TABLE retractions (
    ns INTEGER, seq INTEGER, retraction INTEGER, recorded_from INTEGER NOT NULL, recorded_to INTEGER NOT NULL,
    PRIMARY KEY (ns, seq, retraction)
) WITHOUT ROWID;

-- Entries that reads leave out. `cause` is the entry that was forgotten or erased. With `whole` unset,
-- only the text is hidden: it states a hidden claim, but is itself still evidence for others.
CREATE TABLE hidden (
    ns INTEGER, seq INTEGER, cause INTEGER, whole INTEGER NOT NULL,
    PRIMARY KEY (ns, seq, cause)
) WITHOUT ROWID;

-- What is believed now. Facts of one lane never overlap.
-- A packed fact stands for its first claim too, and for that claim's support, which have no rows until the lane changes.
CREATE TABLE facts (
    ns INTEGER, subject INTEGER, relation TEXT, lane INTEGER, valid_to INTEGER,
    id INTEGER NOT NULL, object INTEGER NOT NULL, valid_from INTEGER NOT NULL, recorded_from INTEGER NOT NULL,
    fresh INTEGER NOT NULL,  -- a hint: resolution may start here and ignore all earlier claims
    properties TEXT NOT NULL,
    claim      INTEGER,      -- NULL unless it is packed
    is_bounded INTEGER,      -- whether that claim gave the end
    observed   INTEGER,      -- when it was observed, unless that was as it was recorded
    PRIMARY KEY (ns, subject, relation, lane, valid_to)
) WITHOUT ROWID;
CREATE INDEX facts_object ON facts (ns, object);

CREATE TABLE former_facts (
    ns INTEGER, subject INTEGER, relation TEXT, recorded_to INTEGER, id INTEGER,
    object INTEGER NOT NULL, valid_from INTEGER NOT NULL, valid_to INTEGER NOT NULL,
    recorded_from INTEGER NOT NULL, properties TEXT NOT NULL, is_event INTEGER NOT NULL,
    PRIMARY KEY (ns, subject, relation, recorded_to, id)
) WITHOUT ROWID;

-- Which claim was evidence for which fact, and during which recorded times.
CREATE TABLE support_rows (
    ns INTEGER, subject INTEGER, fact INTEGER, recorded_to INTEGER, claim INTEGER,
    recorded_from INTEGER NOT NULL, hidden INTEGER NOT NULL,
    PRIMARY KEY (ns, subject, fact, recorded_to, claim)
) WITHOUT ROWID;
CREATE INDEX supports_hidden ON support_rows (ns, fact) WHERE hidden;

-- All claims and all supports. The casts give each column one affinity, without which SQLite would use no index.
-- `ends_by` is no earlier than the claim's start, and is the key by which a packed one is found.
CREATE VIEW claims AS
SELECT *, CAST(4611686018427387904 AS INTEGER) AS ends_by FROM claim_rows UNION ALL
SELECT ns, subject, relation, lane, valid_from, CAST(coalesce(observed, recorded_from) AS INTEGER), claim, object,
    CAST(iif(is_bounded, valid_to, 4611686018427387904) AS INTEGER), CAST(0 AS INTEGER),
    CAST(4611686018427387904 AS INTEGER), properties, CAST(0 AS INTEGER), CAST(1 AS INTEGER), subject, object,
    CAST(NULL AS INTEGER), valid_to
FROM facts WHERE claim IS NOT NULL;

CREATE VIEW supports AS
SELECT * FROM support_rows UNION ALL
SELECT ns, subject, id, CAST(4611686018427387904 AS INTEGER), claim, recorded_from, CAST(0 AS INTEGER)
FROM facts WHERE claim IS NOT NULL;

-- An extractor's word that one observation has outdated another, where no fact says so.
CREATE TABLE outdated (
    ns INTEGER, earlier INTEGER, seq INTEGER, later INTEGER NOT NULL,
    PRIMARY KEY (ns, earlier, seq)
) WITHOUT ROWID;
CREATE INDEX outdated_later ON outdated (ns, later);

CREATE TABLE trajectories (
    ns INTEGER, seq INTEGER, id TEXT NOT NULL,
    PRIMARY KEY (ns, seq)
) WITHOUT ROWID;
CREATE UNIQUE INDEX trajectories_id ON trajectories (ns, id);

-- The entries of each run: its actions, observations and outcomes.
CREATE TABLE run_entries (ns INTEGER, run INTEGER, seq INTEGER, PRIMARY KEY (ns, run, seq)) WITHOUT ROWID;

-- What was learned from runs. A lesson is closed by a later one of its id, or when its grounds are retracted.
CREATE TABLE lessons (
    ns INTEGER, seq INTEGER,
    opened_by INTEGER,  -- itself, or the entry that reinstated its grounds
    id TEXT NOT NULL, kind TEXT NOT NULL,
    about TEXT,  -- for feedback, what it is on
    recorded_from INTEGER NOT NULL, recorded_to INTEGER NOT NULL,
    has_fallen INTEGER NOT NULL,  -- a retraction closed it, and has not been undone
    PRIMARY KEY (ns, seq, opened_by)
) WITHOUT ROWID;
CREATE INDEX lessons_id ON lessons (ns, id);
CREATE INDEX lessons_about ON lessons (ns, about, kind, recorded_from, recorded_to) WHERE about IS NOT NULL;

-- The edges that each recent transaction added and removed, for graphs to catch up by. NULL: rebuild.
CREATE TABLE changes (
    ns INTEGER, first INTEGER, last INTEGER NOT NULL, edges BLOB,
    PRIMARY KEY (ns, first)
) WITHOUT ROWID;
