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
	var head []byte
	var tail lastBytes
	for size := 0; ; {
		part, err := r.ReadSlice('\n')
		if size += len(part); size <= MaxMessage+framing {
			parts = append(parts, bytes.Clone(part))
		} else {
			if head == nil {
				head, tail, parts = parts[0], parts[len(parts)-1], nil
			}
			_, _ = tail.Write(part) // it cannot fail
		}
		switch {
		case errors.Is(err, bufio.ErrBufferFull):
			continue
		case err != nil && (size == 0 || !errors.Is(err, io.EOF)):
			return nil, err
		case head != nil:
			return nil, &TooLargeError{ID: findID(head, tail)}
		case len(parts) == 1:
			return bytes.TrimRight(parts[0], "\r\n"), nil
		}
		return bytes.TrimRight(bytes.Join(parts, nil), "\r\n"), nil
	}
}

// ReadBody reads one message that fills r, whose length is known unless negative. A message past
// the limit is read to its end, so that its sender is ready for the *TooLargeError.
func ReadBody(r io.Reader, length int64) ([]byte, error) {
	if length >= 0 && length <= MaxMessage {
		data := make([]byte, length)
		_, err := io.ReadFull(r, data)
		return data, err
	}
	data, err := io.ReadAll(io.LimitReader(r, MaxMessage+1))
	if err != nil || len(data) <= MaxMessage {
		return data, err
	}
	tail := lastBytes(bytes.Clone(data[len(data)-edge:]))
	if _, err := io.Copy(&tail, r); err != nil {
		return nil, err
	}
	return nil, &TooLargeError{ID: findID(data, tail)}
}

// lastBytes keeps the end of what is written to it.
type lastBytes []byte

func (l *lastBytes) Write(p []byte) (int, error) {
	*l = append(*l, p[max(0, len(p)-edge):]...)
	*l = (*l)[max(0, len(*l)-edge):]
	return len(p), nil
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
