// Package profiles holds the built-in contracts for well-known servers, one YAML file to a server.
//
// A file says which version it was written against, whether its tools were compared with the
// running server, and under which package, image, module and binary names that server is started.
package profiles

import "embed"

// Files holds NAME.yaml for each profile.
//
//go:embed *.yaml
var Files embed.FS
