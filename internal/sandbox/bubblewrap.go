package sandbox

import (
	"path/filepath"
	"strings"
)

// isolation takes away every namespace and, since root would keep them, every capability. In a user
// namespace of its own making, a program could shed its mounts and then rename what they guard.
var isolation = []string{"--unshare-all", "--unshare-user", "--disable-userns", "--die-with-parent", "--cap-drop", "ALL"}

// bubblewrap gives the arguments that build the plan's file system.
func (p *Plan) bubblewrap() []string {
	l := p.Layout
	args := []string{"--proc", "/proc", "--dev", "/dev", "--perms", "1777", "--tmpfs", "/tmp", "--perms", "1777", "--tmpfs", "/var/tmp"}
	// To root these are writable without any capability, and they would change the whole machine.
	for _, path := range []string{"/proc/sys", "/proc/sysrq-trigger"} {
		args = append(args, "--ro-bind-try", path, path)
	}
	for _, link := range l.Links {
		if !within(link.Path, l.Home) {
			args = append(args, "--symlink", link.Target, link.Path)
		}
	}
	pins, last := l.pins(), []string{"--ro-bind", p.Door, linuxDoor}
	for _, m := range l.Mounts {
		switch {
		case m.Access == Hidden && m.Folder:
			args, last = append(args, "--tmpfs", m.Path), append(last, "--remount-ro", m.Path)
		case m.Access == Hidden:
			args = append(args, "--ro-bind", "/dev/null", m.Path) // devices cannot be opened there, so reading fails
		case m.Access == ReadOnly:
			args = append(args, "--ro-bind", m.Source, m.Path)
		default:
			// A mount point cannot be renamed, even one that a later mount covers. Covering them
			// leaves one file system, within which other files move as usual.
			if args = append(args, "--bind", m.Source, m.Path); pins[m.Path] != nil {
				for _, dir := range pins[m.Path] {
					args = append(args, "--bind", filepath.Join(m.Source, strings.TrimPrefix(dir, m.Path)), dir)
				}
				args = append(args, "--bind", m.Source, m.Path)
			}
		}
	}
	return append(append(args, last...), "--remount-ro", "/")
}
