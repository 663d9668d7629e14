package main

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

const (
	maxNonces         = 100_000 // of grants that have not yet expired
	maxIntrospection  = 64 << 10
	introspectTimeout = 5 * time.Second
)

// A verifier checks Remit's signed grants.
type verifier struct {
	issuer     string
	keys       jose.JSONWebKeySet
	audience   string
	introspect string
	started    int64

	mu    sync.Mutex
	spent map[string]int64 // nonce → expiry
	swept int64            // when expired nonces were last dropped
}

type claims struct {
	Issuer     string   `json:"iss"`
	Subject    string   `json:"sub"`
	Audience   string   `json:"aud"`
	Operations []string `json:"operations"`
	Arguments  string   `json:"args_hash"`
	IssuedAt   int64    `json:"iat"`
	Expires    int64    `json:"exp"`
	Nonce      string   `json:"jti"`
}

func newVerifier(keysFile, audience, introspect string) (*verifier, error) {
	var set struct {
		Issuer string            `json:"issuer"`
		Keys   []jose.JSONWebKey `json:"keys"`
	}
	text, err := os.ReadFile(keysFile)
	if err != nil {
		return nil, fmt.Errorf(`%w; "remit keys --json" prints the keys`, err)
	} else if json.Unmarshal(text, &set) != nil || set.Issuer == "" || len(set.Keys) == 0 {
		return nil, fmt.Errorf(`%s is not the output of "remit keys --json"`, keysFile)
	}
	return &verifier{
		issuer: set.Issuer, keys: jose.JSONWebKeySet{Keys: set.Keys}, audience: audience, introspect: introspect,
		started: time.Now().Unix(), spent: map[string]int64{},
	}, nil
}

// verify gives the user for whom this very call may be made, once.
func (v *verifier) verify(ctx context.Context, grant, tool string, arguments []byte) (user string, err error) {
	if grant == "" {
		return "", errors.New("the call has no grant; make it through Remit, with forward_grant: true")
	}
	c, ok := v.open(grant)
	switch {
	case !ok:
		return "", errors.New("the grant is not signed by the trusted issuer")
	case c.Audience != v.audience:
		return "", fmt.Errorf("the grant is for another audience: %q, not %q", c.Audience, v.audience)
	case !slices.Contains(c.Operations, tool):
		return "", errors.New("the grant is for another operation")
	case !binds(c.Arguments, arguments):
		return "", errors.New("the grant is for other arguments")
	}
	if err := v.spend(c); err != nil {
		return "", err
	}
	if active, err := v.active(ctx, grant); err != nil {
		return "", fmt.Errorf("cannot tell whether the grant still stands: %w", err)
	} else if !active {
		return "", errors.New("the grant is revoked")
	}
	return c.Subject, nil
}

// open checks the origin. The algorithm is fixed here, and never taken from the grant.
func (v *verifier) open(grant string) (c claims, ok bool) {
	signed, err := jose.ParseSignedCompact(grant, []jose.SignatureAlgorithm{jose.EdDSA})
	if err != nil || signed.Signatures[0].Protected.ExtraHeaders[jose.HeaderType] != "remit-grant+jwt" {
		return c, false
	}
	payload, err := signed.Verify(v.keys)
	ok = err == nil && json.Unmarshal(payload, &c) == nil && c.Issuer == v.issuer
	return c, ok
}

// binds compares a hash with that of the arguments in RFC 8785 form, with numbers left as written.
func binds(hash string, arguments []byte) bool {
	canonical := jsontext.Value(arguments).Clone()
	err := canonical.Canonicalize(jsontext.CanonicalizeRawInts(false), jsontext.CanonicalizeRawFloats(false))
	return err == nil && hash == fmt.Sprintf("sha256:%x", sha256.Sum256(canonical))
}

// spend checks expiry and replay under one lock, since a nonce is forgotten as its grant expires.
func (v *verifier) spend(c claims) error {
	v.mu.Lock()
	defer v.mu.Unlock()
	if now := time.Now().Unix(); now > v.swept {
		maps.DeleteFunc(v.spent, func(_ string, expires int64) bool { return expires <= now })
		v.swept = now
	}
	switch _, seen := v.spent[c.Nonce]; {
	case c.Expires <= v.swept:
		return errors.New("the grant has expired")
	case seen:
		return errors.New("the grant has been used already")
	case c.IssuedAt < v.started:
		return errors.New("the grant is older than this process, so it may have been used already")
	case len(v.spent) >= maxNonces: // dropping a live nonce would let its grant be replayed
		return errors.New("too many calls; try again in a minute")
	}
	v.spent[c.Nonce] = c.Expires
	return nil
}

// active asks Remit whether the grant's task still stands behind it.
func (v *verifier) active(ctx context.Context, grant string) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, introspectTimeout)
	defer cancel()
	r, err := http.NewRequestWithContext(ctx, http.MethodPost, v.introspect, strings.NewReader(url.Values{"token": {grant}}.Encode()))
	if err != nil {
		return false, err
	}
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	response, err := http.DefaultClient.Do(r)
	if err != nil {
		return false, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return false, errors.New(response.Status)
	}
	var answer struct {
		Active bool `json:"active"`
	}
	err = json.UnmarshalRead(io.LimitReader(response.Body, maxIntrospection), &answer)
	return answer.Active, err
}
