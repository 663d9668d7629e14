//go:build !linux && !darwin

package sandbox

import (
	"errors"
	"os"
)

// RunInner does nothing on this system.
func RunInner() {}

// Run runs nothing on this system.
func (*Plan) Run([]string, string, *os.File) (Exit, error) { return Exit{}, errors.ErrUnsupported }
