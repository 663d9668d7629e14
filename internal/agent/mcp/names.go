package mcp

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"remit/internal/config"
	"remit/internal/upstream/pin"
	"remit/internal/upstream/pool"
	"remit/internal/wire"
)

// ownPrefix begins the names of Remit's own tools.
const ownPrefix = "remit_"

func (s *Session) prefixed(entry *config.Server) bool { return entry.Prefix && s.Only == "" }

// reserved reports whether a bare name would pass for one of Remit's tools or another server's.
func reserved(name string, servers []*config.Server, own *config.Server) bool {
	return strings.HasPrefix(name, ownPrefix) || slices.ContainsFunc(servers, func(entry *config.Server) bool {
		return entry != own && strings.HasPrefix(name, pool.Prefix(entry.Name))
	})
}

// claimants gives, for each bare name, the unprefixed servers that offer it. A server that is down
// counts with its pins, so that a name never goes to whichever server started first.
func (s *Session) claimants(ctx context.Context, kind pin.Kind, sources []source) map[string][]string {
	claims := map[string][]string{}
	for _, src := range sources {
		if s.prefixed(src.Server) {
			continue
		}
		var names []string
		if src.offer == nil {
			names, _ = s.Pool.Pins.Names(ctx, src.Name, kind)
		} else {
			for _, it := range src.offer.Items(kind) {
				if !it.As(src.Server).Tool.Held { // or a new tool could take a pinned one's name away
					names = append(names, it.Name)
				}
			}
		}
		for _, name := range names {
			claims[name] = append(claims[name], src.Name)
		}
	}
	return claims
}

// A route is the server and the name behind the name that a client used.
type route struct {
	server *config.Server
	name   string
	item   *pool.Item // nil if the server is down
}

// find gives the route for a name, or a protocol error.
func (s *Session) find(ctx context.Context, kind pin.Kind, name string) (route, error) {
	servers := s.servers(s.Client.Config())
	var bare []*config.Server
	for _, entry := range servers {
		if own, ok := strings.CutPrefix(name, pool.Prefix(entry.Name)); ok {
			offer := s.offer(ctx, entry)
			if offer == nil && s.prefixed(entry) {
				return route{server: entry, name: own}, nil // the gate will say why it is down
			} else if offer != nil && (s.prefixed(entry) || offer.Named(kind, name) == nil) {
				if it := offer.Aliased(kind, name); it != nil {
					return route{entry, it.Name, it}, nil
				}
			}
		}
		if !s.prefixed(entry) && !reserved(name, servers, entry) {
			bare = append(bare, entry)
		}
	}
	if len(bare) == 1 {
		offer := s.offer(ctx, bare[0])
		if offer == nil {
			return route{server: bare[0], name: name}, nil
		} else if it := offer.Named(kind, name); it != nil {
			return route{bare[0], name, it}, nil
		}
	} else if len(bare) > 1 {
		return s.findBare(ctx, kind, name, s.gather(ctx, bare))
	}
	return route{}, unknownName(kind, name)
}

func (s *Session) findBare(ctx context.Context, kind pin.Kind, name string, sources []source) (route, error) {
	claims := s.claimants(ctx, kind, sources)[name]
	if len(claims) > 1 {
		return route{}, wire.Errorf(wire.InvalidParams, "several servers offer the %s %.200q; list again for their prefixed names", kind, name)
	}
	for _, src := range sources {
		var it *pool.Item
		if src.offer != nil {
			it = src.offer.Named(kind, name)
		}
		if slices.Contains(claims, src.Name) || len(claims) == 0 && it != nil {
			return route{src.Server, name, it}, nil
		}
	}
	return route{}, unknownName(kind, name)
}

// offer gives a server's offer for a call, or nil if it is down.
func (s *Session) offer(ctx context.Context, entry *config.Server) *pool.Offer {
	instance, err := s.Pool.Instance(entry, s.Client.Task.Now())
	if err != nil {
		return nil
	}
	offer, _ := instance.Ready(ctx)
	return s.published(entry, offer)
}

func unknownName(kind pin.Kind, name string) error {
	return wire.Errorf(wire.InvalidParams, "unknown %s %.200q", kind, name)
}

func collision(kind pin.Kind, name string, servers []string) string {
	if len(servers) > 1 {
		return fmt.Sprintf("name collision: %s all offer the %s %q, so each is listed under its prefix", strings.Join(servers, " and "), kind, name)
	}
	return fmt.Sprintf("name collision: the %s %q of %s has a reserved name, so it is listed under its prefix", kind, name, servers[0])
}
