-- The vectors of a namespace's passages, in its search cache. All of them can be made again from the log.

CREATE TABLE vectors (
    model TEXT, seq INTEGER, recorded INTEGER,
    start INTEGER,  -- of the passage in its text
    vector BLOB,  -- 16-bit floats, of length 1
    checksum BLOB,  -- of the other columns
    UNIQUE (model, seq, start)
);
