-- +goose Up
-- While this has a row, each new standing task begins stopped.
CREATE TABLE full_stop (
    id     INTEGER PRIMARY KEY CHECK (id = 1),
    reason TEXT NOT NULL
) STRICT;

-- A task's timeline is read every few seconds while its page is open.
CREATE INDEX audit_by_task ON audit (task, kind);

-- So are the writes that can be undone, which may be few among many. The ledger asks in these very words.
CREATE INDEX undoable_writes ON writes (seq) WHERE CAST(detail AS TEXT) LIKE '%"undo_until":%';
