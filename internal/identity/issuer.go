// Package identity signs and verifies the grants by which a server learns for whom a call is made,
// and that Remit allowed it.
package identity

import (
	"crypto"
	"crypto/ed25519"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-json-experiment/json"
)

const (
	// Type is a grant's "typ", which keeps it from passing for any other JWT.
	Type = "remit-grant+jwt"
	// Life is how long a grant lasts at most.
	Life = time.Minute
	// MaxGrant is the length of the longest grant. Common HTTP servers take 8 KiB in one header.
	MaxGrant = 8000
)

// An Issuer holds the signing key of one home.
type Issuer struct {
	name   string
	public jose.JSONWebKey
	signer jose.Signer
}

// Keys is a JSON Web Key Set that also names its issuer.
type Keys struct {
	Issuer string            `json:"issuer"`
	Keys   []jose.JSONWebKey `json:"keys"`
}

// NewIssuer derives a signing key from a secret. The same secret always gives the same issuer.
func NewIssuer(secret []byte) (*Issuer, error) {
	seed, err := hkdf.Key(sha256.New, secret, nil, Type, ed25519.SeedSize)
	if err != nil {
		return nil, err
	}
	key := jose.JSONWebKey{Key: ed25519.NewKeyFromSeed(seed), Algorithm: string(jose.EdDSA), Use: "sig"}
	thumbprint, err := key.Thumbprint(crypto.SHA256)
	if err != nil {
		return nil, err
	}
	key.KeyID = base64.RawURLEncoding.EncodeToString(thumbprint)
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.EdDSA, Key: key}, new(jose.SignerOptions).WithType(Type))
	if err != nil {
		return nil, err
	}
	return &Issuer{name: "urn:remit:" + key.KeyID, public: key.Public(), signer: signer}, nil
}

// Keys gives what a receiver needs to check a grant's origin.
func (i *Issuer) Keys() Keys { return Keys{Issuer: i.name, Keys: []jose.JSONWebKey{i.public}} }

// Sign fills in the issuer, the times and a new nonce, and gives the grant. It expires after Life,
// or at until if that is sooner and not zero.
func (i *Issuer) Sign(c Claims, now, until time.Time) (string, error) {
	if end := now.Add(Life); until.IsZero() || end.Before(until) {
		until = end
	}
	c.Issuer, c.IssuedAt, c.Expires, c.Nonce, c.Resource = i.name, now.Unix(), until.Unix(), rand.Text(), c.Resource.bounded()
	payload, err := json.Marshal(c)
	if err != nil {
		return "", err
	}
	signed, err := i.signer.Sign(payload)
	if err != nil {
		return "", err
	}
	grant, err := signed.CompactSerialize()
	if len(grant) > MaxGrant {
		return "", fmt.Errorf("it would have %d bytes, and the limit is %d; shorten the audience, the user's id or the tool's name", len(grant), MaxGrant)
	}
	return grant, err
}

// Verify gives the claims of a grant that this issuer signed and that has not expired.
func (i *Issuer) Verify(grant string, now time.Time) (Claims, error) {
	signed, err := jose.ParseSignedCompact(grant, []jose.SignatureAlgorithm{jose.EdDSA})
	if err != nil {
		return Claims{}, err
	}
	payload, err := signed.Verify(i.public)
	if err != nil {
		return Claims{}, err
	}
	var c Claims // the key signs nothing but grants, so the signature stands for typ and iss too
	if err := json.Unmarshal(payload, &c); err != nil {
		return Claims{}, err
	} else if now.Unix() >= c.Expires {
		return Claims{}, errors.New("the grant has expired")
	}
	return c, nil
}
