package identity_test

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"remit/internal/identity"
)

var now = time.Unix(1_800_000_000, 0)

func sign(t *testing.T, c identity.Claims, until time.Time) (*identity.Issuer, string) {
	t.Helper()
	issuer, err := identity.NewIssuer(make([]byte, 32))
	if err != nil {
		t.Fatal(err)
	}
	grant, err := issuer.Sign(c, now, until)
	if err != nil {
		t.Fatal(err)
	}
	return issuer, grant
}

func TestAGrantEndsWithItsLifeOrItsTask(t *testing.T) {
	for until, life := range map[time.Time]time.Duration{{}: identity.Life, now.Add(time.Hour): identity.Life, now.Add(5 * time.Second): 5 * time.Second} {
		issuer, grant := sign(t, identity.Claims{}, until)
		_, before := issuer.Verify(grant, now.Add(life-time.Millisecond))
		if _, at := issuer.Verify(grant, now.Add(life)); before != nil || at == nil {
			t.Errorf("with a life of %v: %v just before its end, and %v at it", life, before, at)
		}
	}
}

func TestALargeResourceLosesWholeValues(t *testing.T) {
	path := "/" + strings.Repeat("\x01", 20) // each is six bytes in JSON
	issuer, grant := sign(t, identity.Claims{Resource: identity.Resource{
		Paths: slices.Repeat([]string{path}, 1000), URLs: []string{strings.Repeat("u", 1<<20), "a.test"},
	}}, time.Time{})
	c, err := issuer.Verify(grant, now)
	if r := c.Resource; err != nil || !slices.Equal(r.URLs, []string{"a.test"}) || r.Paths[0] != path || len(r.Paths)+r.Omitted != 1001 {
		t.Errorf("got %+v, %v", r, err)
	}
}

func TestArgumentsAreHashedInCanonicalFormWithExactNumbers(t *testing.T) {
	got, err := identity.HashArguments([]byte(`{ "b": [9007199254740993, 1.0], "a": "\u00e9\/<" }`))
	if want := fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(`{"a":"é/<","b":[9007199254740993,1.0]}`))); err != nil || got != want {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
}
