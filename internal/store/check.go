package store

import (
	"context"
	"errors"
)

// Check has SQLite look for damage, and reports whether the store can be written.
func (db *DB) Check(ctx context.Context) error {
	var finding string
	if err := db.QueryRow(ctx, "PRAGMA quick_check(1)").Scan(&finding); err != nil {
		return err
	} else if finding != "ok" {
		return errors.New(finding)
	}
	return db.Write(func(tx *Tx) error {
		_, err := tx.Exec("PRAGMA user_version = 0") // it is unused, and setting it writes a page
		return err
	})
}
