package config

import (
	"context"
	"time"

	"remit/internal/config/yamlfile"
)

// pollInterval is how often Watch reads the file. A change counts once two readings in a row agree.
const pollInterval = 250 * time.Millisecond

// Watch follows the file at path, from which c was loaded, until ctx ends. Each time the file has
// settled on other content, it calls changed with the new config or with what is wrong.
//
// A file that has been removed is an error too, so that losing it never drops the owner's rules.
func (c *Config) Watch(ctx context.Context, path string, changed func(*Config, error)) {
	ticker := time.NewTicker(pollInterval)
	defer ticker.Stop()
	reported, previous := c.stamp, c.stamp
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		// Reading by path follows an editor that saves by renaming, and comparing content sees an
		// edit that keeps the size and the time.
		text, err := yamlfile.Read(path)
		stamp := digest(string(text))
		if err != nil {
			stamp = err.Error()
			if missing(path) {
				stamp = ""
			}
		}
		if stamp == previous && stamp != reported {
			reported = stamp
			if err != nil {
				changed(nil, err)
			} else {
				changed(Parse(path, text, c.spec.Places, Options{}))
			}
		}
		previous = stamp
	}
}
