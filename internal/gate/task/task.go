// Package task keeps the tasks: who is behind each action, and what each has read.
package task

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"strings"
	"sync/atomic"
	"time"

	"remit/internal/policy"
)

// TokenPrefix begins every token, so that one can be recognised and redacted.
const TokenPrefix = "remit_t_"

// A Task is one piece of an agent's work. There is one Task value for each in a process.
type Task struct {
	ID       string
	Owner    string
	Agent    string
	Project  string
	Standing bool
	Created  time.Time
	Brief    policy.Brief

	now atomic.Pointer[policy.Task]
}

// Now gives the task as policy sees it at this moment.
func (t *Task) Now() *policy.Task { return t.now.Load() }

func newID() string { return "t" + strings.ToLower(rand.Text()[:7]) }

func hashToken(token string) string {
	sum := sha256.Sum256([]byte(token))
	return hex.EncodeToString(sum[:])
}
