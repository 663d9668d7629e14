-- +goose Up
CREATE TABLE tasks (
    id         TEXT PRIMARY KEY,
    token_hash TEXT UNIQUE,          -- null for a standing task
    owner      TEXT NOT NULL,
    agent      TEXT NOT NULL,
    project    TEXT NOT NULL,
    root       TEXT NOT NULL,        -- the task at the top of its tree
    parent     TEXT REFERENCES tasks (id),
    brief      TEXT NOT NULL,        -- JSON
    state      TEXT NOT NULL,        -- JSON: labels, budgets, changes and the rest that can change
    created    BIGINT NOT NULL       -- Unix milliseconds, as are all times
);
CREATE UNIQUE INDEX standing_tasks ON tasks (owner, agent, project) WHERE token_hash IS NULL;
CREATE INDEX task_trees ON tasks (root);

CREATE TABLE approvals (
    id        TEXT PRIMARY KEY,
    task      TEXT NOT NULL REFERENCES tasks (id),
    call_key  TEXT NOT NULL,         -- the same for the same tool and arguments
    state     TEXT NOT NULL,
    created   BIGINT NOT NULL,
    expires   BIGINT NOT NULL,
    claim     TEXT NOT NULL,         -- the agent's remit_reason
    note      TEXT NOT NULL,         -- the owner's word to the agent
    request   BLOB NOT NULL,         -- JSON
    answer    BLOB,                  -- JSON, once it has run
    delivered BOOLEAN NOT NULL
);
CREATE INDEX approvals_by_call ON approvals (task, call_key);

CREATE TABLE pins (
    server     TEXT NOT NULL,
    kind       TEXT NOT NULL,
    name       TEXT NOT NULL,
    binding    TEXT NOT NULL,        -- this and the next are empty until something is pinned
    definition TEXT NOT NULL,
    offered_binding    TEXT NOT NULL, -- these two are empty unless the server offers something else
    offered_definition TEXT NOT NULL,
    shown      TEXT NOT NULL,        -- the hash of the offer that the owner last reviewed
    PRIMARY KEY (server, kind, name)
);
