package wire

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"

	"github.com/go-json-experiment/json/jsontext"
)

// A TooLargeError reports a message that was skipped because of its size.
type TooLargeError struct {
	ID jsontext.Value // the message's id, if it stood at either end
}

func (*TooLargeError) Error() string {
	return fmt.Sprintf("the message is larger than Remit's limit of %d MiB", MaxMessage>>20)
}

// edge is how much of each end of a skipped message is searched for its id.
const edge = 1024

var lastID = regexp.MustCompile(`[,{]\s*"id"\s*:\s*(-?\d+|"[^"\\]*")\s*(,\s*"jsonrpc"\s*:\s*"2\.0"\s*)?}\s*$`)

// ReadLine gives the next line, without its line break, in memory of its own. After a
// *TooLargeError the reader stands at the following line. The end of input is io.EOF.
func ReadLine(r *bufio.Reader) ([]byte, error) {
	const framing = len("data: \r\n")
	var parts [][]byte
	var head, tail []byte
	for size := 0; ; {
		part, err := r.ReadSlice('\n')
		if size += len(part); size <= MaxMessage+framing {
			parts = append(parts, bytes.Clone(part))
		} else {
			if head == nil {
				head, tail, parts = parts[0], parts[len(parts)-1], nil
			}
			tail = append(bytes.Clone(tail[max(0, len(tail)-edge):]), part...)
		}
		switch {
		case errors.Is(err, bufio.ErrBufferFull):
			continue
		case err != nil && (size == 0 || !errors.Is(err, io.EOF)):
			return nil, err
		case head != nil:
			return nil, &TooLargeError{ID: findID(head, tail[max(0, len(tail)-edge):])}
		case len(parts) == 1:
			return bytes.TrimRight(parts[0], "\r\n"), nil
		}
		return bytes.TrimRight(bytes.Join(parts, nil), "\r\n"), nil
	}
}

func findID(head, tail []byte) jsontext.Value {
	if m, _ := Parse(bytes.TrimPrefix(head[:min(len(head), edge)], []byte("data:"))); m.ID != nil {
		return bytes.Clone(m.ID)
	}
	if found := lastID.FindSubmatch(tail); found != nil {
		return found[1]
	}
	return nil
}
