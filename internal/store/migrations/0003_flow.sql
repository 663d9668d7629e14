-- +goose Up
-- The labels that tasks have left on the paths they wrote.
CREATE TABLE path_labels (
    folded     TEXT PRIMARY KEY,     -- one spelling for all that a file system could take for the same
    path       TEXT NOT NULL,
    influenced BOOLEAN NOT NULL,
    class      TEXT NOT NULL,
    task       TEXT NOT NULL,
    written    BIGINT NOT NULL
) WITHOUT ROWID;

-- Exact content that the owner, or a checker, has passed as being of a lower class.
CREATE TABLE releases (
    hash     TEXT NOT NULL,
    checker  TEXT NOT NULL,          -- empty for the owner
    size     BIGINT NOT NULL,
    class    TEXT NOT NULL,
    subject  TEXT NOT NULL,
    released BIGINT NOT NULL,
    PRIMARY KEY (hash, checker)
);

-- What a tree's results have shown of each URL, address and name. Values are stored as hashes,
-- since a URL can hold a credential.
CREATE TABLE sightings (
    tree     TEXT NOT NULL,
    value    BLOB NOT NULL,
    tool     TEXT NOT NULL,
    task     TEXT NOT NULL,
    call     BIGINT NOT NULL,
    copied   BOOLEAN NOT NULL,
    authored BOOLEAN NOT NULL,
    vouched  BOOLEAN NOT NULL,
    seen     BIGINT NOT NULL,
    PRIMARY KEY (tree, value)
) WITHOUT ROWID;

-- Values that a model put into a call, which must not come back as the world's word.
CREATE TABLE planted (
    value      BLOB NOT NULL,
    tree       TEXT NOT NULL,        -- empty if the call changed something, which any task may read
    composed   BOOLEAN NOT NULL,     -- no result had shown it, so it may carry data
    influenced BOOLEAN NOT NULL,
    PRIMARY KEY (value, tree)
) WITHOUT ROWID;
