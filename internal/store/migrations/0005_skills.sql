-- +goose Up
-- What the owner has been shown of each skill, and what they have accepted.
CREATE TABLE skills (
    dir    TEXT PRIMARY KEY,         -- with links resolved
    record TEXT NOT NULL             -- JSON
);
