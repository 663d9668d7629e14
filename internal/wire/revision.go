package wire

// A Revision is a version of MCP. Revisions are dates, so they order as strings.
type Revision string

// The revisions that Remit speaks.
const (
	Rev20241105 Revision = "2024-11-05"
	Rev20250326 Revision = "2025-03-26"
	Rev20250618 Revision = "2025-06-18"
	Rev20251125 Revision = "2025-11-25"
	Rev20260728 Revision = "2026-07-28"

	LatestLegacy = Rev20251125
	LatestModern = Rev20260728
)

// Revisions lists them, newest first.
var Revisions = []Revision{Rev20260728, Rev20251125, Rev20250618, Rev20250326, Rev20241105}

// Modern reports whether r is of the stateless generation.
func (r Revision) Modern() bool { return r >= Rev20260728 }

// The _meta keys of the modern generation.
const (
	MetaProtocolVersion    = "io.modelcontextprotocol/protocolVersion"
	MetaClientCapabilities = "io.modelcontextprotocol/clientCapabilities"
	MetaClientInfo         = "io.modelcontextprotocol/clientInfo"
	MetaServerInfo         = "io.modelcontextprotocol/serverInfo"
	MetaLogLevel           = "io.modelcontextprotocol/logLevel"
	MetaSubscriptionID     = "io.modelcontextprotocol/subscriptionId"
)
