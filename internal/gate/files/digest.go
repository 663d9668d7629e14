package files

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"syscall"

	"remit/internal/policy/scope"
)

// maxHashed is how much content one digest reads. Files past it count by size and time of change.
const maxHashed = 1 << 30

// Digest sums up where the paths lead and what they hold, so that an approval of a call does not
// outlast the files that it names.
func Digest(paths []scope.Path) string {
	sum, room := sha256.New(), int64(maxHashed)
	for _, path := range paths {
		fmt.Fprintf(sum, "%q ", path.Real)
		info, err := os.Stat(path.Real)
		switch {
		case err != nil:
			fmt.Fprintln(sum, "missing")
		case !info.Mode().IsRegular():
			fmt.Fprintln(sum, info.Mode().Type())
		case info.Size() > room:
			fmt.Fprintln(sum, info.Size(), info.ModTime().UnixNano())
		default:
			room -= info.Size()
			content, err := Hash(path.Real)
			fmt.Fprintln(sum, content, err)
		}
	}
	return hex.EncodeToString(sum.Sum(nil))
}

// Hash gives the SHA-256 of a regular file's content.
func Hash(path string) (string, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0) // a pipe must not hang the call
	if err != nil {
		return "", err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return "", err
	} else if !info.Mode().IsRegular() {
		return "", fmt.Errorf("%s is not a regular file", path)
	}
	sum := sha256.New()
	_, err = io.Copy(sum, io.LimitReader(file, info.Size()+1))
	return hex.EncodeToString(sum.Sum(nil)), err
}
