package pin

import "context"

// Listed gives the pinned version of each of a server's tools, whether or not it is running. It gives
// nil for a server that was never seen.
func (p *Pins) Listed(ctx context.Context, server string) (tools map[string]Version, err error) {
	rows, err := scan(p.db.Query(ctx, selectRows+"server = $1 AND definition <> ''", server))
	if len(rows) > 0 {
		tools = map[string]Version{}
	}
	for _, r := range rows {
		if r.Kind == Tool {
			tools[r.Name] = r.pinned
		}
	}
	return tools, err
}
