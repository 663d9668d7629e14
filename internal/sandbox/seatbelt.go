package sandbox

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

const seatbeltProgram = "/usr/bin/sandbox-exec"

// seatbeltBase lets programs run and use a terminal. It names no service that keeps credentials or opens things.
const seatbeltBase = `(version 1)
(deny default)
(allow process-exec process-fork sysctl-read ipc-posix-sem ipc-posix-shm pseudo-tty file-read-metadata)
(allow signal process-info* (target same-sandbox))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo" "com.apple.system.logger" "com.apple.trustd.agent"))
(allow file-read* (literal "/") (subpath "/private/var/db/timezone") (subpath "/private/var/db/dyld"))
(allow file-read* file-write-data file-ioctl (regex #"^/dev/(null|zero|u?random|tty|ptmx|ttys[0-9]+|fd/[0-9]+)$"))
(deny file-ioctl (ioctl-command TIOCSTI))
`

var seatbeltQuoter = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

// Seatbelt gives the plan as a profile for macOS, where the proxy is relayed to a port of localhost.
// The last rule that matches decides, so deeper paths come later.
func (p *Plan) Seatbelt(proxyPort int) string {
	var b strings.Builder
	b.WriteString(seatbeltBase)
	rule := func(text, path string) { fmt.Fprintf(&b, "(%s \"%s\"))\n", text, seatbeltQuoter.Replace(path)) }
	l := p.Layout
	for _, m := range l.Mounts {
		switch {
		case m.Path == l.Home: // nothing can stand in for a folder here, so HOME names the other one
			rule("deny file-read-data file-write* (subpath", m.Path)
		case m.Access == Hidden:
			rule("deny file-read-data file-write* (subpath", m.Source)
		case m.Access == ReadOnly:
			rule("allow file-read* (subpath", m.Source)
			rule("deny file-write* (subpath", m.Source)
		default:
			rule("allow file-read* file-write* (subpath", m.Source)
		}
	}
	var pinned []string
	for _, dirs := range l.pins() {
		pinned = append(pinned, dirs...)
	}
	for _, link := range l.Watched {
		pinned = append(pinned, link.Path)
	}
	for _, path := range slices.Sorted(slices.Values(pinned)) {
		rule("deny file-write-unlink (literal", path)
	}
	rule("allow file-read* file-write* (subpath", l.State)
	rule("allow file-read* (subpath", p.Door)
	rule("allow network-outbound (literal", filepath.Join(p.Door, AgentSocket))
	rule("allow network-outbound (remote ip", fmt.Sprint("localhost:", proxyPort))
	return b.String()
}
