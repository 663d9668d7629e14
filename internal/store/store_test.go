package store

import (
	"bytes"
	"database/sql"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"
)

var errRefused = errors.New("refused")

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func exec(query string, args ...any) func(*Tx) error {
	return func(tx *Tx) error {
		_, err := tx.Exec(query, args...)
		return err
	}
}

func insert(n int) func(*Tx) error { return exec(`INSERT INTO numbers VALUES ($1)`, n) }

func withNumbers(t *testing.T) (*DB, string) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "商店 #1 100%.db")
	db, err := Open(t.Context(), path)
	must(t, err)
	t.Cleanup(func() { db.Close() })
	must(t, db.Write(exec(`CREATE TABLE numbers (n INTEGER UNIQUE)`)))
	return db, path
}

func numbers(t *testing.T, db *DB) (all []int) {
	t.Helper()
	rows, err := db.Query(t.Context(), `SELECT n FROM numbers ORDER BY rowid`)
	must(t, err)
	defer rows.Close()
	for rows.Next() {
		var n int
		must(t, rows.Scan(&n))
		all = append(all, n)
	}
	must(t, rows.Err())
	return all
}

func expect(t *testing.T, db *DB, want ...int) {
	t.Helper()
	if got := numbers(t, db); !slices.Equal(got, want) {
		t.Fatalf("stored %v, want %v", got, want)
	}
}

func eventually(t *testing.T, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(20 * time.Second); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("it never happened")
		}
	}
}

// hold stalls the writer, so that all that is queued until release forms one group.
func hold(t *testing.T, db *DB) (release func()) {
	entered, released := make(chan struct{}), make(chan struct{})
	must(t, db.Later(func(*Tx) error { close(entered); <-released; return nil }))
	<-entered
	return func() { close(released) }
}

func TestFailureIsUndoneAlone(t *testing.T) {
	db, _ := withNumbers(t)
	var hooks []int
	job := func(n int, end func(*Tx) error) {
		must(t, db.Later(func(tx *Tx) error {
			tx.OnCommit(func() { hooks = append(hooks, n) })
			tx.OnUndo(func() { hooks = append(hooks, -n) })
			if err := tx.QueryRow(`INSERT INTO numbers VALUES ($1) RETURNING n`, n).Scan(&n); err != nil {
				return err
			}
			return end(tx)
		}))
	}
	release := hold(t, db)
	job(1, insert(10))
	job(2, func(*Tx) error { return errRefused })
	job(3, insert(1))
	job(4, func(*Tx) error { panic("bug") })
	job(5, insert(50))
	release()
	must(t, db.Flush())
	expect(t, db, 1, 10, 5, 50)
	if want := []int{-2, -3, -4, 1, 5}; !slices.Equal(hooks, want) {
		t.Errorf("hooks ran as %v, want %v", hooks, want)
	}
}

func TestConcurrentWritesShareACommit(t *testing.T) {
	db, _ := withNumbers(t)
	release := hold(t, db)
	groups, runs := map[*Tx]bool{}, 0
	var wg sync.WaitGroup
	for n := range 32 {
		wg.Go(func() {
			err := db.Write(func(tx *Tx) error {
				groups[tx] = true
				runs++
				return insert(n / 2)(tx)
			})
			if errors.Is(err, ErrFailing) {
				t.Error(err)
			}
		})
	}
	eventually(t, func() bool {
		db.queue.mu.Lock()
		defer db.queue.mu.Unlock()
		return len(db.queue.jobs) == 32
	})
	release()
	wg.Wait()
	if stored := len(numbers(t, db)); len(groups) != 1 || runs != 32 || stored != 16 {
		t.Errorf("%d groups, %d runs, %d rows", len(groups), runs, stored)
	}
}

func TestLaterCommitsByItselfAndAtClose(t *testing.T) {
	db, path := withNumbers(t)
	must(t, db.Later(insert(1)))
	eventually(t, func() bool { return len(numbers(t, db)) == 1 })
	must(t, db.Later(insert(2)))
	must(t, db.Close())
	if err := db.Write(insert(3)); !errors.Is(err, ErrClosed) {
		t.Errorf("a write after Close gave %v", err)
	}
	db, err := Open(t.Context(), path)
	must(t, err)
	defer db.Close()
	expect(t, db, 1, 2)
	for _, suffix := range []string{"", "-wal"} {
		info, err := os.Stat(path + suffix)
		must(t, err)
		if runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
			t.Errorf("%s has mode %v", info.Name(), info.Mode())
		}
	}
}

func TestFullQueueHoldsCallersBack(t *testing.T) {
	for _, size := range []int{0, MaxQueuedBytes / 2} {
		db, _ := withNumbers(t)
		release := hold(t, db)
		for n := 0; n < MaxQueued && n*size < MaxQueuedBytes; n++ {
			must(t, db.Keep(size, func(*Tx) error { return nil }))
		}
		queued := make(chan error, 1)
		go func() { queued <- db.Later(insert(1)) }()
		time.Sleep(30 * time.Millisecond)
		if len(queued) > 0 {
			t.Errorf("a full queue of %d-byte jobs took more", size)
		}
		release()
		must(t, <-queued)
	}
}

func TestFullDiskStopsWorkUntilThereIsRoom(t *testing.T) {
	db, _ := withNumbers(t)
	must(t, db.Write(exec(`PRAGMA max_page_count = 1`)))
	full := make(chan struct{})
	release := hold(t, db)
	must(t, db.Keep(0, func(tx *Tx) error {
		select {
		case <-full:
			_, _ = tx.Exec(`PRAGMA max_page_count = 100000`)
		default:
		}
		_, _ = tx.Exec(`CREATE TABLE large AS SELECT zeroblob(1000000)`) // ignoring the error must not help
		return insert(1)(tx)
	}))
	release()
	if err := db.Write(insert(2)); !errors.Is(err, ErrFailing) {
		t.Fatalf("Write gave %v", err)
	}
	if err := db.Later(insert(3)); !errors.Is(err, ErrFailing) {
		t.Fatalf("Later gave %v", err)
	}
	expect(t, db)
	close(full)
	eventually(t, func() bool { return db.Later(insert(4)) == nil })
	must(t, db.Flush())
	expect(t, db, 1, 4)
}

func TestOpenRefusesAndLeavesUntouched(t *testing.T) {
	db, path := withNumbers(t)
	must(t, db.Close())
	good, err := os.ReadFile(path)
	must(t, err)
	edited := func(query string) []byte {
		must(t, os.WriteFile(path, good, 0o600))
		raw, err := sql.Open(driver, filepath.ToSlash(path))
		must(t, err)
		_, err = raw.Exec(query)
		must(t, errors.Join(err, raw.Close()))
		content, err := os.ReadFile(path)
		must(t, err)
		return content
	}
	for name, c := range map[string]struct {
		content []byte
		want    error
	}{
		"one byte":    {[]byte("x"), ErrDamaged},
		"text":        {bytes.Repeat([]byte("notes\n"), 1000), ErrDamaged},
		"cut short":   {good[:len(good)/2], ErrDamaged},
		"bad page":    {slices.Concat(good[:len(good)-4096], bytes.Repeat([]byte{0xff}, 4096)), ErrDamaged},
		"not Remit's": {edited(`DROP TABLE goose_db_version`), ErrDamaged},
		"newer":       {edited(`INSERT INTO goose_db_version (version_id, is_applied) VALUES (9999, 1)`), ErrNewer},
	} {
		path := filepath.Join(t.TempDir(), "remit.db")
		must(t, os.WriteFile(path, c.content, 0o600))
		if _, err := Open(t.Context(), path); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v", name, err)
		}
		if after, _ := os.ReadFile(path); !bytes.Equal(after, c.content) {
			t.Errorf("%s: the file was changed", name)
		}
	}
}

func TestMemoryStoresAreSeparate(t *testing.T) {
	for n := range 2 {
		db, err := OpenMemory(t.Context())
		must(t, err)
		defer db.Close()
		must(t, db.Write(exec(`CREATE TABLE numbers (n INTEGER)`)))
		must(t, db.Write(exec(`INSERT INTO numbers VALUES ($2 - $1 + $2)`, 10, 5+n)))
		expect(t, db, 2*n)
		if db.QueryRow(t.Context(), `DELETE FROM numbers RETURNING n`).Scan(&n) == nil {
			t.Error("a reader could write")
		}
	}
}
