package action

import (
	"fmt"
	"slices"
	"strings"
)

// parseName sets v to the position of text among names. An empty name marks a value with no text.
func parseName[T ~uint8](v *T, what string, names []string, text []byte) error {
	i := slices.Index(names, string(text))
	if i < 0 || len(text) == 0 {
		known := strings.TrimPrefix(strings.Join(names, ", "), ", ")
		return fmt.Errorf("unknown %s %q; use one of %s", what, text, known)
	}
	*v = T(i)
	return nil
}
