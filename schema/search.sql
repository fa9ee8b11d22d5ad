-- A namespace's index of words. It is held in memory, and all of it can be made again from the log.

CREATE TABLE texts (
    seq INTEGER PRIMARY KEY, observed INTEGER, recorded INTEGER, kind TEXT, speaker TEXT, thread TEXT,
    asks INTEGER, own INTEGER, prose INTEGER
);

-- It keeps no copy of the text: the log has that.
CREATE VIRTUAL TABLE words USING fts5(text, content='', tokenize='porter unicode61 remove_diacritics 2');

CREATE TABLE names (word TEXT, entity INTEGER, PRIMARY KEY (word, entity)) WITHOUT ROWID;
