package approval

import (
	"context"
	"database/sql"
	"errors"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"remit/internal/action"
	"remit/internal/store"
)

// A Plan is a list of calls that an agent submitted together. Each that may run has an approval of its own.
type Plan struct {
	ID      string
	Task    string
	Expires time.Time
	Steps   []Step
}

// A Step is one row of a plan, and the latest word on it.
type Step struct {
	Tool     string      `json:"tool"`               // as the agent named it
	Approval string      `json:"approval,omitempty"` // empty once the row has its answer
	Verdict  string      `json:"verdict"`
	Code     action.Code `json:"code,omitempty"`
	ID       string      `json:"id,omitempty"`
}

// NewPlan makes a plan that is not yet stored.
func NewPlan(task string, expires time.Time) *Plan {
	return &Plan{ID: "p" + newID()[1:] + newID()[1:3], Task: task, Expires: expires}
}

// IsPlan reports whether an id is a plan's.
func IsPlan(id string) bool { return strings.HasPrefix(id, "p") }

// Plan gives a plan, or ErrUnknown.
func (b *Book) Plan(ctx context.Context, id string) (*Plan, error) {
	p := &Plan{ID: id}
	var expires int64
	var steps []byte
	err := b.db.QueryRow(ctx, "SELECT task, expires, steps FROM plans WHERE id = $1", id).Scan(&p.Task, &expires, &steps)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, ErrUnknown
	} else if err != nil {
		return nil, err
	}
	p.Expires = time.UnixMilli(expires)
	return p, json.Unmarshal(steps, &p.Steps, lax)
}

// Plans gives the ids of the plans that are stored.
func (b *Book) Plans(ctx context.Context) ([]string, error) {
	return store.Column[string](b.db.Query(ctx, "SELECT id FROM plans"))
}

// SavePlan stores a plan.
func (*Book) SavePlan(tx *store.Tx, p *Plan) error {
	steps, err := json.Marshal(p.Steps, lax)
	if err == nil {
		_, err = tx.Exec("INSERT INTO plans (id, task, expires, steps) VALUES ($1, $2, $3, $4) ON CONFLICT (id) DO UPDATE SET steps = $4 WHERE plans.task = $2",
			p.ID, p.Task, p.Expires.UnixMilli(), steps)
	}
	return err
}

// IsID reports whether an id is an approval's.
func IsID(id string) bool { return strings.HasPrefix(id, "a") }
