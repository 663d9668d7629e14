package contract

import (
	"cmp"
	"errors"
	"time"

	"remit/internal/policy/sql"
)

// bounds gives what the statements in a tool's sql arguments may do, or nil if they are not read.
func (k compiler) bounds(c *Contract) *sql.Bounds {
	spec, free := c.Spec.SQL, c.HasRole(SQL)
	switch {
	case spec == nil && free && !c.Effect.Changes():
		return new(sql.Bounds)
	case spec == nil:
		return nil
	}
	bounds := sql.Compile(*spec, func(err error, at ...string) { k.report(err, append([]string{"sql"}, at...)...) })
	switch {
	case free:
		return bounds
	case c.Narrow == nil || c.Narrow.Statements() == nil:
		k.report(errors.New("no argument has the role sql, so this would bound nothing; add args: {NAME: sql}"), "sql")
	case spec.Tables != nil || spec.Functions != nil || spec.MaxLimit != nil:
		k.report(errors.New("tables, functions and max_limit bound an argument with the role sql, and not your own template"), "sql")
	}
	return nil
}

// Timeout is how long the tool's calls may take, or 0 to leave that to its server's entry.
func (c *Contract) Timeout() time.Duration {
	if c.Spec.SQL == nil {
		return 0
	}
	return cmp.Or(c.Spec.SQL.Timeout, sql.DefaultTimeout)
}
