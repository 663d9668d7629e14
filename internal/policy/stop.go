package policy

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/go-json-experiment/json"

	"remit/internal/policy/browser"
)

// Stop holds a brief's stop criteria. A nil field sets no limit.
type Stop struct {
	After    *time.Duration `yaml:"after" json:"after,omitzero"`
	Calls    *int           `yaml:"calls" json:"calls,omitzero"`
	Bytes    *Size          `yaml:"bytes" json:"bytes,omitzero"`       // written
	Failures *int           `yaml:"failures" json:"failures,omitzero"` // in a row, on one tool or host
	On       []string       `yaml:"on" json:"on,omitzero"`
}

// IsZero reports whether there is no criterion.
func (s Stop) IsZero() bool {
	return s.After == nil && s.Calls == nil && s.Bytes == nil && s.Failures == nil && s.On == nil
}

func (s Stop) String() string {
	var parts []string
	if s.After != nil {
		parts = append(parts, "after "+strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(s.After.String()))
	}
	if s.Calls != nil {
		parts = append(parts, fmt.Sprint(*s.Calls, " calls"))
	}
	if s.Bytes != nil {
		parts = append(parts, humanize.Bytes(uint64(*s.Bytes))+" written")
	}
	if s.Failures != nil {
		parts = append(parts, fmt.Sprint(*s.Failures, " failures in a row"))
	}
	if len(s.On) > 0 {
		parts = append(parts, "on "+strings.Join(s.On, " or "))
	}
	return strings.Join(parts, ", ")
}

func (s Stop) check(found *problems) {
	if s.After != nil && *s.After <= 0 {
		found.fail(errors.New("after must be a time above 0, such as 30m"), "stop", "after")
	}
	if s.Calls != nil && *s.Calls < 0 {
		found.fail(errors.New("calls must not be negative"), "stop", "calls")
	}
	if s.Failures != nil && *s.Failures < 1 {
		found.fail(errors.New("failures must be at least 1"), "stop", "failures")
	}
	for i, kind := range s.On {
		if kind != browser.Login && kind != browser.Payment {
			found.fail(fmt.Errorf("a task can stop on login or payment, and not on %.40q", kind), "stop", "on", fmt.Sprint(i))
		}
	}
}

// plainStop is a Stop without its methods.
type plainStop Stop

// MarshalJSON gives a duration as text, such as "30m0s".
func (s Stop) MarshalJSON() ([]byte, error) {
	return json.Marshal(plainStop(s), json.WithMarshalers(json.MarshalFunc(func(d time.Duration) ([]byte, error) { return json.Marshal(d.String()) })))
}

// UnmarshalJSON reads what MarshalJSON gives.
func (s *Stop) UnmarshalJSON(data []byte) error {
	return json.Unmarshal(data, (*plainStop)(s), json.WithUnmarshalers(json.UnmarshalFunc(func(text []byte, d *time.Duration) (err error) {
		*d, err = time.ParseDuration(string(bytes.Trim(text, `"`)))
		return err
	})))
}

// A Size is a number of bytes, written like 4096, 500kB or 10MiB.
type Size int64

// UnmarshalText reads a size.
func (s *Size) UnmarshalText(text []byte) error {
	n, err := humanize.ParseBytes(string(text))
	if err != nil || n > math.MaxInt64 {
		return fmt.Errorf("%q is not a size; write one like 4096, 500kB or 10MiB", text)
	}
	*s = Size(n)
	return nil
}

// MarshalText gives the exact number of bytes.
func (s Size) MarshalText() ([]byte, error) { return fmt.Append(nil, int64(s)), nil }
