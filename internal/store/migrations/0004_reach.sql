-- +goose Up
-- The last analysis of the whole policy, against which the next one is set.
CREATE TABLE analyses (
    owner  TEXT PRIMARY KEY,
    report TEXT NOT NULL,            -- JSON, with the policy version and the digest of the pins
    made   BIGINT NOT NULL
);
