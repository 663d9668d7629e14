package pool

import (
	"context"

	"remit/internal/config"
	"remit/internal/upstream"
	"remit/internal/upstream/pin"
)

// Try starts a resolved server outside any pool, lists its tools and stops it. Nothing is pinned.
func Try(ctx context.Context, o Options, s *config.Server, project string) (tools []*Item, err error) {
	server := upstream.New((&Pool{Options: o}).bind(s, project), upstream.Options{Version: o.Version, Redact: o.Redactor.String})
	defer server.Close()
	catalogue, err := server.Catalogue(ctx)
	if err != nil {
		return nil, err
	}
	for _, d := range catalogue.Tools {
		tools = append(tools, newItem(s.Name, d, pin.NewVersion(s.Binding(), d.JSON())))
	}
	return tools, nil
}
