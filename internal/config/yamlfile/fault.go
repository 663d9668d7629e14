package yamlfile

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// maxListed bounds the faults that an Error prints.
const maxListed = 20

// A Position is a place in a file. Lines and columns count from 1, and columns count characters.
// The zero Position stands for the whole file.
type Position struct{ Line, Column int }

// A Fault is one thing wrong with a file.
type Fault struct {
	File string
	Position
	Message string
}

func (f Fault) String() string {
	if f.Line == 0 {
		return f.File + ": " + f.Message
	}
	return fmt.Sprintf("%s:%d:%d: %s", f.File, f.Line, f.Column, f.Message)
}

// An Error holds the faults of a file, and prints one to a line.
type Error struct{ Faults []Fault }

// Join gives an *Error with the faults in the order of the file, or nil if there are none.
func Join(faults ...Fault) error {
	if len(faults) == 0 {
		return nil
	}
	slices.SortFunc(faults, func(a, b Fault) int {
		return cmp.Or(a.Line-b.Line, a.Column-b.Column, strings.Compare(a.Message, b.Message))
	})
	return &Error{Faults: slices.Compact(faults)} // each alias repeats the faults of its anchor
}

func (e *Error) Error() string {
	var lines []string
	for _, f := range e.Faults[:min(len(e.Faults), maxListed)] {
		lines = append(lines, f.String())
	}
	if more := len(e.Faults) - maxListed; more > 0 {
		lines = append(lines, fmt.Sprintf("%s: and %d more", e.Faults[0].File, more))
	}
	return strings.Join(lines, "\n")
}

// Quote makes a word from a file fit for a message. It stops at the first separator, because a
// mistyped line such as TOKEN=abc is read as one word and may end in a secret.
func Quote(word string) string {
	if i := strings.IndexAny(word, " =:："); i > 0 {
		word = word[:i] + "…"
	}
	return strconv.Quote(fmt.Sprintf("%.64s", word))
}
