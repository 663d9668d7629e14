package audit

import (
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"sync"
	"time"
)

// HeadPace is the least time between two writes of the head file, and so how far it lags.
const HeadPace = 500 * time.Millisecond

// A headFile is the copy of the head outside the store, which shows a store that was rolled back.
type headFile struct {
	path  string
	moved chan struct{}
	quit  chan struct{}
	done  chan struct{}

	mu      sync.Mutex // Windows cannot replace a file that is being read
	written head
}

func newHeadFile(path string) *headFile {
	if path == "" {
		return nil
	}
	return &headFile{path: path, moved: make(chan struct{}, 1), quit: make(chan struct{}), done: make(chan struct{})}
}

// read gives the head in the file, which is noHead if there is none, and the one last written there.
func (f *headFile) read() (found, written head, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	text, err := os.ReadFile(f.path)
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return parseHead(string(text)), f.written, err
}

// write replaces the file in one step, so that a crash leaves the old head or the new.
func (f *headFile) write(h head) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	file, err := os.OpenFile(f.path+".new", os.O_CREATE|os.O_TRUNC|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString(h.String())
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	if err = os.Rename(file.Name(), f.path); err == nil {
		f.written = h
	}
	return err
}

func (f *headFile) nudge() {
	if f == nil {
		return
	}
	select {
	case f.moved <- struct{}{}:
	default:
	}
}

func (f *headFile) stop() {
	close(f.quit)
	<-f.done
}

// followHead keeps the file close behind the committed head.
func (l *Log) followHead() {
	defer close(l.file.done)
	for failing := false; ; {
		select {
		case <-l.file.moved:
		case <-l.file.quit:
			return
		}
		err := l.saveHead()
		if err != nil {
			l.file.nudge()
			if !failing {
				slog.Error("the audit log's head file cannot be written", "error", err)
			}
		}
		failing = err != nil
		select {
		case <-time.After(HeadPace):
		case <-l.file.quit:
			return
		}
	}
}

// saveHead writes the committed head, after putting on record a file that is not as it was left.
func (l *Log) saveHead() error {
	found, written, err := l.file.read()
	if err != nil {
		return err
	}
	if found != written {
		if err := l.Write(l.damage(Problem{written.seq + 1, "the head file was changed or removed while the gateway ran"})); err != nil {
			return err
		}
	} else if written == *l.committed.Load() {
		return nil
	}
	return l.file.write(*l.committed.Load())
}
