-- +goose Up
CREATE TABLE schedules (
    name   TEXT PRIMARY KEY,
    detail TEXT NOT NULL
);

CREATE TABLE schedule_runs (
    seq      INTEGER PRIMARY KEY AUTOINCREMENT, -- the id is "r" and this
    schedule TEXT NOT NULL,
    cause    TEXT NOT NULL,
    once     TEXT,                              -- the time or the delivery that it is for
    state    TEXT NOT NULL,
    created  BIGINT NOT NULL,
    detail   TEXT NOT NULL,
    UNIQUE (schedule, once)
);
CREATE INDEX schedule_runs_latest ON schedule_runs (schedule, seq);
