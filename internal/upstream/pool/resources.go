package pool

import (
	"context"
	"regexp"
	"strings"
	"sync"
	"time"

	"remit/internal/action"
	"remit/internal/policy/scope"
	"remit/internal/wire"
)

// A Claim says how surely a resource belongs to a server.
type Claim uint8

// The claims, from the weakest.
const (
	NoClaim Claim = iota
	SameScheme
	FitsTemplate
	Listed
)

// ownership remembers a server's resources, only so that reads find the right server.
type ownership struct {
	mu        sync.Mutex
	read      time.Time
	uris      map[string]bool
	templates []string
}

var variable = regexp.MustCompile(`\{[^}]*\}`)

// Claim says how surely the URI, or the template, is one of the server's.
func (i *Instance) Claim(ctx context.Context, uri string) Claim {
	o := &i.owned
	o.mu.Lock()
	defer o.mu.Unlock()
	if !o.uris[uri] && time.Since(o.read) > time.Second {
		ctx, cancel := context.WithTimeout(ctx, Patience)
		defer cancel()
		// A server that cannot list its resources claims none.
		resources, _ := i.server.List(ctx, string(action.ResourceList))
		templates, _ := i.server.List(ctx, string(action.TemplateList))
		o.read, o.uris, o.templates = time.Now(), map[string]bool{}, nil
		for _, r := range resources {
			o.uris[r.Text("uri")] = true
		}
		for _, t := range templates {
			o.uris[t.Text("uriTemplate")] = true
			o.templates = append(o.templates, variable.ReplaceAllString(t.Text("uriTemplate"), "*"))
		}
	}
	if o.uris[uri] {
		return Listed
	} else if scope.Tools(o.templates).Match(uri) {
		return FitsTemplate
	}
	scheme, _, _ := strings.Cut(uri, ":")
	for known := range o.uris {
		if strings.HasPrefix(known, scheme+":") {
			return SameScheme
		}
	}
	return NoClaim
}

type subscriber struct {
	uri     string
	updated func(wire.Object)
}

// Subscribe reports a resource's updates until cancel is called. The gate must have allowed it.
func (i *Instance) Subscribe(ctx context.Context, uri string, updated func(wire.Object)) (cancel func(), err error) {
	s := &subscriber{uri, updated}
	i.watching.Store(s, nil)
	release, err := i.server.Subscribe(ctx, uri)
	if err != nil {
		i.watching.Delete(s)
		return nil, err
	}
	i.busy.Add(1)
	return sync.OnceFunc(func() {
		i.watching.Delete(s)
		i.busy.Add(-1)
		release()
	}), nil
}

func (i *Instance) updated(params wire.Object) {
	for key := range i.watching.Range {
		if s := key.(*subscriber); params.Text("uri") == s.uri || strings.HasPrefix(params.Text("uri"), strings.TrimSuffix(s.uri, "/")+"/") {
			s.updated(params)
		}
	}
}
