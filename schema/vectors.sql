-- The vectors of a namespace's texts, in its search cache. All of them can be made again from the log.

CREATE TABLE vectors (
    model TEXT, seq INTEGER, recorded INTEGER,
    vector BLOB,  -- 16-bit floats, of length 1
    checksum BLOB,  -- of the other columns
    UNIQUE (model, seq)
);
