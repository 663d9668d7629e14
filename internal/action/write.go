package action

// A WriteState is how far a ledger entry has come.
//
//	queued ─▶ started ─▶ done ─▶ undone
//	   │         ├─▶ unconfirmed ─▶ done, or not done
//	   └─────────┴─▶ not done
type WriteState string

// The states.
const (
	Queued      WriteState = "queued"
	Started     WriteState = "started"
	Done        WriteState = "done"
	NotDone     WriteState = "not_done"
	Unconfirmed WriteState = "unconfirmed"
	Undone      WriteState = "undone"
)

// WriteStates lists them all.
var WriteStates = []WriteState{Queued, Started, Done, NotDone, Unconfirmed, Undone}

// Open reports whether it is not yet known what becomes of the write.
func (s WriteState) Open() bool { return s == Queued || s == Started || s == Unconfirmed }

// A Caution is why a write that has no effect now may still not be repeated unasked.
type Caution string

// The cautions.
const (
	ServerError Caution = "server_error" // a server can fail after it has acted
	TakenBack   Caution = "taken_back"   // by the owner
)
