package task

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/go-json-experiment/json"

	"remit/internal/action"
	"remit/internal/gate/audit"
	"remit/internal/policy"
	"remit/internal/store"
)

// Why a task cannot be found.
var (
	ErrBadToken = errors.New(`the token names no task in this home; start one with "remit task start"`)
	ErrUnknown  = errors.New("there is no such task")
)

// Tasks holds the tasks of one home.
type Tasks struct {
	db  *store.DB
	log *audit.Log

	mu      sync.Mutex // held while a task is loaded or made, so that each exists once
	byID    map[string]*Task
	byToken sync.Map // token hash → *Task; read on every HTTP request
}

// New opens the tasks in db.
func New(db *store.DB, log *audit.Log) *Tasks {
	return &Tasks{db: db, log: log, byID: map[string]*Task{}}
}

// Start begins a clean task from the owner's brief, and gives the token that names it.
func (ts *Tasks) Start(owner, agent, project string, brief policy.Brief) (t *Task, token string, err error) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	t = &Task{Owner: owner, Agent: agent, Project: project, Brief: brief}
	token = TokenPrefix + rand.Text()
	hash := sql.NullString{String: hashToken(token), Valid: true}
	return t, token, ts.insert(t, hash, action.Labels{Class: action.Public})
}

// Standing gives the task of a client that has no token. Remit cannot see all that such a model
// has read, so it begins influenced and private.
func (ts *Tasks) Standing(ctx context.Context, owner, agent, project string) (*Task, error) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	t, err := ts.load(ctx, "token_hash IS NULL AND owner = $1 AND agent = $2 AND project = $3", owner, agent, project)
	if !errors.Is(err, ErrUnknown) {
		return t, err
	}
	t = &Task{Owner: owner, Agent: agent, Project: project, Standing: true}
	return t, ts.insert(t, sql.NullString{}, action.Labels{Influenced: true, Class: action.Private})
}

// ByToken gives the task that a token names, or ErrBadToken.
func (ts *Tasks) ByToken(ctx context.Context, token string) (*Task, error) {
	hash := hashToken(token)
	if t, ok := ts.byToken.Load(hash); ok {
		return t.(*Task), nil
	}
	ts.mu.Lock()
	defer ts.mu.Unlock()
	t, err := ts.load(ctx, "token_hash = $1", hash)
	if errors.Is(err, ErrUnknown) {
		return nil, ErrBadToken
	} else if err == nil {
		ts.byToken.Store(hash, t)
	}
	return t, err
}

// ByID gives a task, or ErrUnknown.
func (ts *Tasks) ByID(ctx context.Context, id string) (*Task, error) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	if t := ts.byID[id]; t != nil {
		return t, nil
	}
	return ts.load(ctx, "id = $1", id)
}

func (ts *Tasks) insert(t *Task, tokenHash sql.NullString, labels action.Labels) error {
	t.ID, t.Created = newID(), time.Now()
	brief, err := json.Marshal(t.Brief)
	if err != nil {
		return err
	}
	event := ts.log.Event(audit.Event{Name: "task_started", User: t.Owner, Task: t.ID, Subject: t.Project, Text: t.Brief.Goal})
	err = ts.db.Write(func(tx *store.Tx) error {
		_, err := tx.Exec(`INSERT INTO tasks (id, token_hash, owner, agent, project, brief, influenced, class, created)
			VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)`,
			t.ID, tokenHash, t.Owner, t.Agent, t.Project, string(brief), labels.Influenced, labels.Class.String(), t.Created.UnixMilli())
		return errors.Join(err, ts.log.Append(tx, event))
	})
	if err != nil {
		return fmt.Errorf("storing the task: %w", err)
	}
	ts.adopt(t, labels)
	return nil
}

func (ts *Tasks) load(ctx context.Context, where string, args ...any) (*Task, error) {
	t := new(Task)
	var labels action.Labels
	var brief, class []byte
	var created int64
	err := ts.db.QueryRow(ctx, "SELECT id, token_hash IS NULL, owner, agent, project, brief, influenced, class, created FROM tasks WHERE "+where, args...).
		Scan(&t.ID, &t.Standing, &t.Owner, &t.Agent, &t.Project, &brief, &labels.Influenced, &class, &created)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, ErrUnknown
	} else if known := ts.byID[t.ID]; known != nil {
		return known, nil
	}
	if err = errors.Join(err, json.Unmarshal(brief, &t.Brief), labels.Class.UnmarshalText(class)); err != nil {
		return nil, fmt.Errorf("reading a task: %w", err)
	}
	t.Created = time.UnixMilli(created)
	ts.adopt(t, labels)
	return t, nil
}

func (ts *Tasks) adopt(t *Task, labels action.Labels) {
	t.now.Store(&policy.Task{ID: t.ID, Agent: t.Agent, Project: t.Project, Labels: labels})
	ts.byID[t.ID] = t
}
