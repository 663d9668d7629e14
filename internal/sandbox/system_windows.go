package sandbox

import (
	"errors"
	"os"
	"time"
)

func hold(string) (*os.File, error) { return nil, errors.ErrUnsupported }

func changedSince(string, time.Time) bool { return true }

// Repeat ends this process as the command ended.
func (e Exit) Repeat() { os.Exit(e.Code) }
