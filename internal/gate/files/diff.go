package files

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"

	"remit/internal/policy/scope"
)

// A Change is a file's new content, or else edits that each replace one text with another.
type Change struct {
	Content *string
	Edits   [][2]string
}

// Diff shows what a change would make of a file.
func (c Change) Diff(path scope.Path) (string, error) {
	file, err := Take(path.Real)
	if err != nil {
		return "", err
	} else if !utf8.Valid(file.Content) || bytes.ContainsRune(file.Content, 0) {
		return "", errors.New("the file is not text")
	}
	before, from := string(file.Content), path.Written
	if !file.Exists {
		from = "(no file)"
	}
	after := before
	if c.Content != nil {
		after = *c.Content
	}
	for i, edit := range c.Edits {
		// Servers differ in what they make of a text that stands loosely, or twice.
		if n := strings.Count(after, edit[0]); n != 1 {
			return "", fmt.Errorf("the old text of edit %d stands %d times in the file, exactly as given", i+1, n)
		}
		if after = strings.Replace(after, edit[0], edit[1], 1); len(after) > MaxCopy {
			break
		}
	}
	switch {
	case len(after) > MaxCopy:
		return "", fmt.Errorf("the file would be larger than %d MiB", MaxCopy>>20)
	case before == after && file.Exists:
		return "The file would stay as it is.", nil
	case before == after:
		return "An empty file would be made.", nil
	}
	return udiff.Unified(from, path.Written, before, after), nil
}
