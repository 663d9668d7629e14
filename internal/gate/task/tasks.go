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

// A LimitError says that an agent has asked for something too often, or too deep.
type LimitError string

func (e LimitError) Error() string { return string(e) }

// The limits of delegation.
const (
	MaxDepth     = 5
	MaxDelegated = 1000 // in one tree, in a day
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

// firstLabels are those with which a tree begins. Remit cannot see all that the model behind a
// standing task has read, nor what a sandboxed program reads.
func (t *Task) firstLabels() action.Labels {
	if t.Standing || t.state.Sandboxed {
		return action.Labels{Influenced: true, Class: action.Private}
	}
	return action.Labels{Class: action.Public}
}

// Start begins a clean task from the owner's brief, and gives the token that names it.
func (ts *Tasks) Start(owner, agent, project string, brief policy.Brief) (t *Task, token string, err error) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	t = &Task{Owner: owner, Agent: agent, Project: project, Brief: brief}
	token, err = ts.insert(t)
	return t, token, err
}

// StartSandboxed begins the task of a program that "remit run" confines.
func (ts *Tasks) StartSandboxed(owner, agent, project string, brief policy.Brief) (t *Task, token string, err error) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	t = &Task{Owner: owner, Agent: agent, Project: project, Brief: brief, state: State{Sandboxed: true}}
	token, err = ts.insert(t)
	return t, token, err
}

// Delegate begins a task under parent. The brief is an agent's, so it can only limit.
func (ts *Tasks) Delegate(parent *Task, brief policy.Brief, skill *Skill) (t *Task, token string, err error) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	recent := 0
	for _, member := range parent.Root().Family()[1:] {
		if time.Since(member.Created) < 24*time.Hour {
			recent++
		}
	}
	if parent.Depth() >= MaxDepth {
		return nil, "", LimitError(fmt.Sprintf("delegation may go %d levels deep, and this task is at the last", MaxDepth))
	} else if recent >= MaxDelegated {
		return nil, "", LimitError(fmt.Sprintf("a task and its descendants may delegate %d times a day", MaxDelegated))
	}
	t = &Task{Owner: parent.Owner, Agent: parent.Agent, Project: parent.Project, Brief: brief, Parent: parent, state: State{Skill: skill}}
	token, err = ts.insert(t)
	return t, token, err
}

// Standing gives the task of a client that has no token.
func (ts *Tasks) Standing(ctx context.Context, owner, agent, project string) (*Task, error) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	t, err := ts.find(ctx, "token_hash IS NULL AND owner = $1 AND agent = $2 AND project = $3", owner, agent, project)
	if !errors.Is(err, ErrUnknown) {
		return t, err
	}
	t = &Task{Owner: owner, Agent: agent, Project: project, Standing: true}
	if t.state.Reason, err = ts.FullStop(ctx); err != nil {
		return nil, err
	} else if t.state.Reason != "" {
		t.state.Status = Stopped
	}
	_, err = ts.insert(t)
	return t, err
}

// ByToken gives the task that a token names, or ErrBadToken.
func (ts *Tasks) ByToken(ctx context.Context, token string) (*Task, error) {
	hash := hashToken(token)
	if t, ok := ts.byToken.Load(hash); ok {
		return t.(*Task), nil
	}
	ts.mu.Lock()
	defer ts.mu.Unlock()
	t, err := ts.find(ctx, "token_hash = $1", hash)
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
	return ts.find(ctx, "id = $1", id)
}

// All gives every task, each tree together and the oldest first.
func (ts *Tasks) All(ctx context.Context) ([]*Task, error) {
	roots, err := store.Column[string](ts.db.Query(ctx, "SELECT id FROM tasks WHERE parent IS NULL ORDER BY created, id"))
	var all []*Task
	for _, id := range roots {
		root, err := ts.ByID(ctx, id)
		if err != nil {
			return nil, err
		}
		all = append(all, root.Family()...)
	}
	return all, err
}

func (ts *Tasks) insert(t *Task) (token string, err error) {
	t.ID, t.Created, t.state.Limits = newID(), time.Now(), t.Brief.Stop
	if after := t.Brief.Stop.After; after != nil {
		t.state.Expires = t.Created.Add(*after)
	}
	var hash, parent sql.NullString
	if !t.Standing {
		token = TokenPrefix + rand.Text()
		hash = sql.NullString{String: hashToken(token), Valid: true}
	}
	event := audit.Event{Name: "task_started", User: t.Owner, Task: t.ID, Subject: t.Project, Text: t.Brief.Goal}
	if !t.Standing {
		event.Brief = describe(t.Brief)
	}
	if t.Parent == nil {
		t.state.Labels = t.firstLabels()
		t.tree = &tree{stored: t.state.Labels}
	} else {
		t.tree, parent = t.Parent.tree, sql.NullString{String: t.Parent.ID, Valid: true}
		event.Name, event.Subject = "task_delegated", t.Parent.ID
	}
	// It joins its tree inside the transaction, as the owner's changes do, so that it misses none.
	err = ts.db.Write(func(tx *store.Tx) error {
		t.tree.mu.Lock()
		defer t.tree.mu.Unlock()
		t.state.Born = t.Root().state.Generation
		brief, briefErr := json.Marshal(t.Brief)
		state, stateErr := json.Marshal(t.state)
		if err := errors.Join(briefErr, stateErr, t.compile()); err != nil {
			return err
		}
		t.tree.members = append(t.tree.members, t)
		tx.OnUndo(func() {
			t.tree.mu.Lock()
			defer t.tree.mu.Unlock()
			t.tree.members = t.tree.members[:len(t.tree.members)-1]
		})
		_, err := tx.Exec(`INSERT INTO tasks (id, token_hash, owner, agent, project, root, parent, brief, state, created)
			VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)`,
			t.ID, hash, t.Owner, t.Agent, t.Project, t.Root().ID, parent, string(brief), string(state), t.Created.UnixMilli())
		return errors.Join(err, ts.log.Append(tx, ts.log.Event(event)))
	})
	if err != nil {
		return "", fmt.Errorf("storing the task: %w", err)
	}
	ts.byID[t.ID] = t
	return token, nil
}

func (ts *Tasks) find(ctx context.Context, where string, args ...any) (*Task, error) {
	var id, root string
	err := ts.db.QueryRow(ctx, "SELECT id, root FROM tasks WHERE "+where, args...).Scan(&id, &root)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, ErrUnknown
	} else if err == nil && ts.byID[id] == nil {
		err = ts.loadTree(ctx, root)
	}
	if err != nil {
		return nil, fmt.Errorf("reading a task: %w", err)
	}
	return ts.byID[id], nil
}

func (ts *Tasks) loadTree(ctx context.Context, root string) error {
	rows, err := ts.db.Query(ctx, "SELECT id, token_hash IS NULL, owner, agent, project, coalesce(parent, ''), brief, state, created FROM tasks WHERE root = $1 ORDER BY created, id", root)
	if err != nil {
		return err
	}
	defer rows.Close()
	children := map[string][]*Task{}
	for rows.Next() {
		t := new(Task)
		var parent string
		var brief, state []byte
		var created int64
		err := rows.Scan(&t.ID, &t.Standing, &t.Owner, &t.Agent, &t.Project, &parent, &brief, &state, &created)
		if err = errors.Join(err, json.Unmarshal(brief, &t.Brief), json.Unmarshal(state, &t.state)); err != nil {
			return err
		}
		t.Created, children[parent] = time.UnixMilli(created), append(children[parent], t)
	}
	whole := &tree{members: children[""]}
	for i := 0; i < len(whole.members) && err == nil; i++ {
		t := whole.members[i]
		for _, child := range children[t.ID] {
			child.Parent, whole.members = t, append(whole.members, child)
		}
		t.tree, whole.stored, err = whole, whole.members[0].state.Labels, t.compile()
	}
	if err = errors.Join(err, rows.Err()); err != nil {
		return err
	}
	for _, t := range whole.members {
		ts.byID[t.ID] = t
	}
	return nil
}

// Save stores the state of a task and of its ancestors, which hold its labels and share its budgets.
func (t *Task) Save(tx *store.Tx) error {
	for level := range t.Lineage() {
		t.tree.mu.Lock()
		state := level.state
		level.unsaved = false
		t.tree.mu.Unlock()
		text, err := json.Marshal(state)
		if err == nil {
			_, err = tx.Exec("UPDATE tasks SET state = $2 WHERE id = $1", level.ID, string(text))
		}
		if err != nil {
			return err
		}
	}
	return nil
}
