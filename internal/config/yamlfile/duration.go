package yamlfile

import (
	"cmp"
	"errors"
	"regexp"
	"time"
)

// MaxDuration is the longest duration that a file may give.
const MaxDuration = 3650 * 24 * time.Hour

var durationForm = regexp.MustCompile(`^(?:([\d.]+)d)?((?:[\d.]+(?:h|ms|m|s))*)$`)

// ParseDuration reads a duration such as 45s, 1h30m or 30d. Only 0 needs no unit.
func ParseDuration(text string) (time.Duration, error) {
	if text == "0" {
		return 0, nil
	}
	if parts := durationForm.FindStringSubmatch(text); parts != nil && text != "" {
		dayHours, dayErr := time.ParseDuration(cmp.Or(parts[1], "0") + "h")
		rest, restErr := time.ParseDuration(cmp.Or(parts[2], "0"))
		if dayErr == nil && restErr == nil && dayHours <= MaxDuration/24 && rest <= MaxDuration-24*dayHours {
			return 24*dayHours + rest, nil
		}
	}
	return 0, errors.New("write a duration with its unit, such as 45s, 30m, 24h or 30d (at most 3650d)")
}
