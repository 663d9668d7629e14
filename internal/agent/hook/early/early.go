// Package early hands a hook's message to a running gateway before the rest of the program has
// initialised, which takes several times as long as the ruling. Go initialises a package as soon as
// its imports are ready, so this one must import nothing but syscall.
//
// It sends five fields, each after its length in four bytes, high byte first: the client key, the
// client's name, the working folder, the variables that matter (each ended by a NUL), and the message.
// The gateway hangs up to leave the message to the whole program. Otherwise it sends Taken, later the
// text for standard output or of an error, and then Answered or Failed.
package early

// The marks in the gateway's reply. None can occur in JSON text.
const (
	Taken    = 1
	Answered = 2
	Failed   = 3
)

const (
	// Socket is the name of the socket in the home. Another format would need another name.
	Socket = "hook.sock"
	// MaxMessage is the size of the largest message that is relayed. Reading one can take thirty
	// times its size in memory, which for a larger one should be the hook's and not the gateway's.
	MaxMessage = 256 << 10
)

// Variables are those that a hook's greeting depends on.
var Variables = []string{"REMIT_TOKEN", "CLAUDE_PROJECT_DIR", "CODEX_PROJECT_DIR", "CURSOR_PROJECT_DIR", "GEMINI_PROJECT_DIR"}

// A Rest is what is left for the whole program to do.
type Rest struct {
	Read    []byte // what has been taken from standard input
	Failure string // why a gateway that took the message gave no ruling
}

var (
	rest Rest
	over chan struct{}
)

// Wait gives what is left to do. If the gateway rules, the process exits instead.
func Wait() Rest {
	if over != nil {
		<-over
	}
	return rest
}
