-- +goose Up
-- A failing store writes here to learn whether it has recovered.
CREATE TABLE store_probe (attempts INTEGER NOT NULL) STRICT;
INSERT INTO store_probe VALUES (0);

-- STRICT, because a value of another type would hash the same and slip past a filter.
CREATE TABLE audit (
    seq     INTEGER PRIMARY KEY,
    time    INTEGER NOT NULL, -- microseconds since 1970
    kind    TEXT NOT NULL,
    call_id TEXT NOT NULL,
    task    TEXT NOT NULL,
    tool    TEXT NOT NULL,
    verdict TEXT NOT NULL,
    code    TEXT NOT NULL,
    body    TEXT NOT NULL,
    hash    TEXT NOT NULL
) STRICT;
CREATE INDEX audit_outcomes ON audit (call_id) WHERE kind = 'outcome';

-- The row is there from the start, so that its absence is always damage.
CREATE TABLE audit_head (
    id   INTEGER PRIMARY KEY CHECK (id = 1),
    seq  INTEGER NOT NULL,
    hash TEXT NOT NULL,
    mac  TEXT NOT NULL
) STRICT;
INSERT INTO audit_head VALUES (1, 0, '', '');
