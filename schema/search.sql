-- A namespace's index of words. It is held in memory, and all of it can be made again from the log.

CREATE TABLE texts (
    seq INTEGER PRIMARY KEY, observed INTEGER, recorded INTEGER, kind TEXT, speaker TEXT, thread TEXT,
    asks INTEGER, own INTEGER, prose INTEGER, odd INTEGER, expires INTEGER, metadata TEXT
);

-- A short text is one passage. They are numbered from 0, in the order of the log.
CREATE TABLE passages (number INTEGER PRIMARY KEY, seq INTEGER, start INTEGER, stop INTEGER);

-- The words of each passage, by its number. It keeps no copy of the text: the log has that.
CREATE VIRTUAL TABLE words USING fts5(text, content='', tokenize='porter unicode61 remove_diacritics 2');

CREATE TABLE names (word TEXT, entity INTEGER, PRIMARY KEY (word, entity)) WITHOUT ROWID;
