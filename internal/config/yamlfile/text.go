package yamlfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxBytes is the size of the largest file that is read.
const MaxBytes = 1 << 20

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// Read gives a file's bytes, stopping just past MaxBytes so that Text can refuse it.
// Its errors are of type *Error.
func Read(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, unreadable(path, err)
	}
	defer file.Close()
	raw, err := io.ReadAll(io.LimitReader(file, MaxBytes+1))
	if err != nil {
		return nil, unreadable(path, err)
	}
	return raw, nil
}

func unreadable(name string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return Join(Fault{File: name, Message: "cannot read the file: " + err.Error()})
}

// Text turns a file's bytes into UTF-8 with no byte-order mark and with \n at the ends of lines.
// Its errors are of type *Error.
func Text(name string, raw []byte) (string, error) {
	if len(raw) > MaxBytes {
		return "", Join(Fault{File: name, Message: fmt.Sprintf("the file is larger than the limit of %d MiB", MaxBytes>>20)})
	}
	decoded, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
	if err != nil {
		return "", unreadable(name, err)
	}
	text := lineEnds.Replace(string(decoded))
	at := Position{Line: 1}
	for i, r := range text {
		at.Column++
		switch {
		case r == '\n':
			at = Position{Line: at.Line + 1}
		case r == 0, r == utf8.RuneError && !strings.HasPrefix(text[i:], string(utf8.RuneError)):
			return "", Join(Fault{name, at, "this is not UTF-8 text; save the file as UTF-8"})
		case r < ' ' && r != '\t':
			return "", Join(Fault{name, at, fmt.Sprintf("control character %U is not allowed; remove it", r)})
		}
	}
	return text, nil
}
