-- +goose Up
CREATE TABLE conversations (
    name TEXT PRIMARY KEY, -- a hash of the agent's name and the client's id
    task TEXT NOT NULL     -- that of its latest prompt
);
