package replay

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxLine is the size of the longest line that is read.
const MaxLine = 64 << 20

// A LineError says why one line cannot be used.
type LineError struct {
	Line int
	Err  error
}

func (e *LineError) Error() string { return fmt.Sprintf("line %d: %v", e.Line, e.Err) }

// lines decodes each line that is not blank. It goes on after a *LineError, unless the rest cannot be read.
func lines[T any](r io.Reader, decode func([]byte) (T, error)) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		scanner := bufio.NewScanner(transform.NewReader(r, unicode.BOMOverride(transform.Nop)))
		scanner.Buffer(nil, MaxLine)
		n := 1
		for ; scanner.Scan(); n++ {
			text := bytes.TrimSpace(scanner.Bytes())
			if len(text) == 0 {
				continue
			}
			v, err := decode(text)
			if err != nil {
				err = &LineError{n, err}
			}
			if !yield(v, err) {
				return
			}
		}
		var none T
		if err := scanner.Err(); errors.Is(err, bufio.ErrTooLong) {
			yield(none, &LineError{n, fmt.Errorf("it is longer than the limit of %d MiB, and the rest was not read", MaxLine>>20)})
		} else if err != nil {
			yield(none, &LineError{n, err})
		}
	}
}

// unmarshal reads one object. What is wrong inside a call's arguments is left for the gate to refuse.
func unmarshal[T any](text []byte, v *T) error {
	if text[0] != '{' {
		return errors.New("it is not a JSON object; the file must have one to a line")
	}
	err := json.Unmarshal(text, v, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return fmt.Errorf("it is not valid JSON: %w, at byte %d", syntax.Err, syntax.ByteOffset+1)
	} else if wrong, ok := errors.AsType[*json.SemanticError](err); ok {
		return fmt.Errorf("%.80q has a value of the wrong kind", strings.TrimPrefix(string(wrong.JSONPointer), "/"))
	}
	return err
}
