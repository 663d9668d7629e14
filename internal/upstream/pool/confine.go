package pool

import (
	"os"
	"slices"

	"github.com/go-json-experiment/json"

	"remit/internal/config"
	"remit/internal/upstream"
)

// confine has "remit run" start a server, so that each start gets a new survey of the files.
func (p *Pool) confine(b *upstream.Binding, s *config.ServerSandbox, project string) {
	self, _ := os.Executable()  // without it there is no command, and the server does not start
	entry, _ := json.Marshal(s) // it was read from YAML
	b.Args = slices.Concat([]string{"run", "--home", p.Home, "--agent", "server:" + b.Name, "--project", project, "--server", string(entry), "--", b.Command}, b.Args)
	b.Command = self
}
