package action

// A Destination is somewhere that a call sends data, with what the flow rules made of it.
type Destination struct {
	Kind     DestinationKind `json:"kind"`
	Value    string          `json:"value"`
	Vouched  bool            `json:"vouched"`
	Receives Class           `json:"receives,omitzero"`
	Origin   string          `json:"origin"`          // who chose it
	Copied   bool            `json:"copied,omitzero"` // a URL that carries nothing of the task's
	Barred   bool            `json:"barred,omitzero"` // it is why the call asks or is refused
	Seen     Source          `json:"seen,omitzero"`   // the call whose result held it first
	Follows  *Allowance      `json:"follows,omitempty"`
}

// A Source names a call by its task, and its number there.
type Source struct {
	Task string `json:"task"`
	Call int64  `json:"call"`
}

// An Allowance is how many links to a party one task may follow.
type Allowance struct {
	Party string `json:"party"`
	Limit int    `json:"limit"`
}

// A DestinationKind says what makes something a destination.
type DestinationKind string

// The kinds of destination.
const (
	ToRecipient DestinationKind = "recipient"
	ToFetched   DestinationKind = "fetched"  // a URL that the call only reads
	ToPosted    DestinationKind = "posted"   // a URL that the call writes to
	ToQuoted    DestinationKind = "quoted"   // a link or an image in text
	ToDeclared  DestinationKind = "declared" // by the contract's destination expression
	ToNamed     DestinationKind = "named"
	ToTool      DestinationKind = "tool"      // of a send that has no other
	ToArgument  DestinationKind = "argument"  // of a send, and with no role, so that it could be anything
	ToConnected DestinationKind = "connected" // a host and port that a sandboxed program reaches
	ToServer    DestinationKind = "server"
)
