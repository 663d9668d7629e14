-- +goose Up
CREATE TABLE writes (
    seq       INTEGER PRIMARY KEY,   -- the id is "w" and this
    same      TEXT NOT NULL,         -- shared by writes that are the same; empty for one that was never sent
    exact     TEXT NOT NULL,
    state     TEXT NOT NULL,
    caution   TEXT NOT NULL,
    delivered BOOLEAN NOT NULL,
    owner     TEXT NOT NULL,
    task      TEXT NOT NULL,
    tool      TEXT NOT NULL,
    approval  TEXT NOT NULL,
    changed   BIGINT NOT NULL,
    keep      BIGINT NOT NULL,       -- until when, once it is settled
    detail    BLOB NOT NULL,         -- JSON
    answer    BLOB,                  -- JSON
    arguments BLOB NOT NULL          -- JSON; last, since it may be large
);
CREATE INDEX writes_by_same ON writes (same);
CREATE INDEX writes_by_approval ON writes (approval) WHERE approval <> '';
CREATE INDEX waiting_writes ON writes (state, tool) WHERE state IN ('queued', 'started', 'unconfirmed');
CREATE INDEX approvals_by_state ON approvals (state, task);

-- What each write took from a limit. Amounts are decimal text, so that sums are exact.
CREATE TABLE spendings (
    seq     BIGINT NOT NULL REFERENCES writes (seq) ON DELETE CASCADE,
    account TEXT NOT NULL,
    amount  TEXT NOT NULL,
    spent   BIGINT NOT NULL,
    PRIMARY KEY (seq, account)
) WITHOUT ROWID;
CREATE INDEX spendings_by_account ON spendings (account, spent);

-- The files that a write replaced.
CREATE TABLE replaced (
    seq     BIGINT NOT NULL REFERENCES writes (seq) ON DELETE CASCADE,
    path    TEXT NOT NULL,
    mode    BIGINT NOT NULL,
    size    BIGINT NOT NULL,
    kept    BIGINT NOT NULL,
    content BLOB NOT NULL,
    PRIMARY KEY (seq, path)
);

CREATE TABLE confirmations (
    task     TEXT NOT NULL,
    call_key TEXT NOT NULL,
    id       TEXT NOT NULL,
    preview  TEXT NOT NULL,          -- the digest of what was shown
    expires  BIGINT NOT NULL,
    PRIMARY KEY (task, call_key)
) WITHOUT ROWID;

CREATE TABLE plans (
    id      TEXT PRIMARY KEY,
    task    TEXT NOT NULL,
    expires BIGINT NOT NULL,
    steps   BLOB NOT NULL            -- JSON
);
