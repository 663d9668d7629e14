package config

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func TestWatch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "remit.yaml")
		c, err := Load(path, places)
		if err != nil {
			t.Fatal(err)
		}
		reports := make(chan string, 100)
		go c.Watch(t.Context(), path, func(next *Config, err error) {
			if err != nil {
				reports <- "error"
			} else {
				reports <- next.User.ID
			}
		})
		time.Sleep(pollInterval / 2)
		expect := func(after string, polls time.Duration, want ...string) {
			t.Helper()
			time.Sleep(polls * pollInterval)
			var got []string
			for len(reports) > 0 {
				got = append(got, <-reports)
			}
			if !slices.Equal(got, want) {
				t.Errorf("after %s: got %q; want %q", after, got, want)
			}
		}
		expect("no change", 5)
		write(t, path, "version: 1\n")
		expect("half a save", 1)
		write(t, path, "version: 1\nuser: {id: a}\n")
		expect("the rest of it", 5, "a")
		write(t, path+".new", "version: 1\nuser: {id: b}\n")
		if err := os.Rename(path+".new", path); err != nil {
			t.Fatal(err)
		}
		expect("a save by renaming", 5, "b")
		write(t, path, "")
		expect("emptying", 5, "error")
		if err := os.Remove(path); err != nil {
			t.Fatal(err)
		}
		expect("removal", 5, "error")
		write(t, path, "version: 1\nuser: {id: b}\n")
		expect("repair", 5, "b")
	})
}
