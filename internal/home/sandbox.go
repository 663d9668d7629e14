package home

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
)

// SandboxRuns is the folder of the records that running sandboxes keep.
func (h Home) SandboxRuns() string { return h.path(filepath.Join("sandboxes", "runs")) }

// SandboxState is the folder that stands in for the user's home, in one agent's sandboxes for one project.
func (h Home) SandboxState(agent, project string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q%q", agent, project))
	return h.path(filepath.Join("sandboxes", "homes", fmt.Sprintf("%.32s-%x", filepath.Base(project), sum[:8])))
}

// SandboxDoor makes the folder for the sockets of one task's sandbox.
func (h Home) SandboxDoor(task string) (string, error) {
	door := h.path(filepath.Join("sandboxes", task))
	if len(door)+len("/proxy.sock") > maxSocketPath {
		door = filepath.Join(shortDir(), task)
		if err := os.MkdirAll(shortDir(), 0o700); err != nil {
			return "", err
		} else if err := h.checkSocketDir(door); err != nil {
			return "", err
		}
	}
	return door, os.MkdirAll(door, 0o700)
}
