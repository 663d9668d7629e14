package approval

import (
	"crypto/rand"
	"database/sql"
	"errors"
	"strings"
	"time"

	"remit/internal/store"
)

// A Confirmation is what an agent hands back to say that it has seen a call's preview. It is the
// agent's word, and so never an approval.
type Confirmation struct {
	ID      string
	Preview string // the digest of what was shown
}

// Confirmation gives the one that is open for a call, or the zero one.
func (*Book) Confirmation(tx *store.Tx, task, key string) (c Confirmation, err error) {
	err = tx.QueryRow("SELECT id, preview FROM confirmations WHERE task = $1 AND call_key = $2 AND expires > $3", task, key, time.Now().UnixMilli()).Scan(&c.ID, &c.Preview)
	if errors.Is(err, sql.ErrNoRows) {
		err = nil
	}
	return c, err
}

// Issue makes the confirmation for a preview, in place of any earlier one.
func (*Book) Issue(tx *store.Tx, task, key, preview string, expires time.Time) (Confirmation, error) {
	c := Confirmation{ID: "c" + strings.ToLower(rand.Text()[:12]), Preview: preview}
	_, err := tx.Exec(`INSERT INTO confirmations (task, call_key, id, preview, expires) VALUES ($1, $2, $3, $4, $5)
		ON CONFLICT (task, call_key) DO UPDATE SET id = $3, preview = $4, expires = $5`, task, key, c.ID, preview, expires.UnixMilli())
	return c, err
}

// Redeem uses a call's confirmation up.
func (*Book) Redeem(tx *store.Tx, task, key string) error {
	_, err := tx.Exec("DELETE FROM confirmations WHERE task = $1 AND call_key = $2", task, key)
	return err
}
