package action

import "github.com/go-json-experiment/json/jsontext"

// The names under which a client's own tools are judged.
const (
	HostShell = "shell"
	HostRead  = "read"
	HostWrite = "write"
	HostFetch = "fetch"
	HostOther = "other" // any tool that Remit does not know
)

// HostTools lists them.
var HostTools = []string{HostShell, HostRead, HostWrite, HostFetch, HostOther}

// HostArguments are those of every host action. Each uses its own few.
type HostArguments struct {
	Command string `json:"command,omitzero"`
	Cwd     string `json:"cwd,omitzero"`   // the project, if left out
	Shell   string `json:"shell,omitzero"` // set if it is not a POSIX one

	Path  string   `json:"path,omitzero"`
	Paths []string `json:"paths,omitzero"`
	Globs []string `json:"globs,omitzero"`
	Mode  ReadMode `json:"mode,omitzero"`

	Content *string `json:"content,omitzero"`
	Edits   []Edit  `json:"edits,omitzero"`
	Patch   string  `json:"patch,omitzero"`

	URL   string   `json:"url,omitzero"`
	URLs  []string `json:"urls,omitzero"`
	Query string   `json:"query,omitzero"` // for a web search

	Tool  string         `json:"tool,omitzero"`
	Input jsontext.Value `json:"input,omitzero"`
}

// An Edit replaces one text in a file with another.
type Edit struct {
	Old string `json:"old"`
	New string `json:"new"`
}

// A ReadMode says how much of its paths a read shows. Left empty, it shows all that they hold.
type ReadMode string

// The lesser reads.
const (
	ReadNames  ReadMode = "names"
	ReadSearch ReadMode = "search" // matching lines, each with its file's name
)
