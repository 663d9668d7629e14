// Package service has the system's service manager keep a home's gateway running, for one user.
package service

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"html"
	"path/filepath"
	"strings"
)

// A Service is a unit's file, and the commands that put it in force or take it out.
type Service struct {
	Path string     `json:"path"`
	Text string     `json:"text"`
	On   [][]string `json:"-"`
	Off  [][]string `json:"-"`
	Note string     `json:"note,omitzero"`
}

// A Machine says where a service goes.
type Machine struct {
	System    string // as in runtime.GOOS
	UserHome  string
	ConfigDir string // XDG_CONFIG_HOME, if that is set
	UID       int
}

// For gives the service that runs a command. Each home but the usual one has a name of its own.
func (m Machine) For(command []string, home, log string, usual bool) (Service, error) {
	name := "remit"
	if !usual {
		name += fmt.Sprintf("-%.4x", sha256.Sum256([]byte(home)))
	}
	switch m.System {
	case "linux":
		return m.systemd(name+".service", command), nil
	case "darwin":
		return m.launchd("local."+name, command, log), nil
	}
	return Service{}, fmt.Errorf(`no service can be installed on %s; have the system start "remit serve" at sign-in`, m.System)
}

// unitWord keeps a word whole, and free of systemd's specifiers and variables.
var unitWord = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "%", "%%", "$", "$$", "\n", `\n`)

func (m Machine) systemd(unit string, command []string) Service {
	var words []string
	for _, word := range command {
		words = append(words, `"`+unitWord.Replace(word)+`"`)
	}
	systemctl := func(args ...string) []string { return append([]string{"systemctl", "--user"}, args...) }
	return Service{
		Path: filepath.Join(cmp.Or(m.ConfigDir, filepath.Join(m.UserHome, ".config")), "systemd", "user", unit),
		Text: "[Unit]\nDescription=Remit gateway\nStartLimitIntervalSec=0\n\n[Service]\nExecStart=" + strings.Join(words, " ") +
			"\nRestart=on-failure\nRestartSec=10\nKillMode=mixed\n\n[Install]\nWantedBy=default.target\n",
		On:   [][]string{systemctl("daemon-reload"), systemctl("enable", unit), systemctl("restart", unit)},
		Off:  [][]string{systemctl("disable", "--now", unit)},
		Note: `To keep it running while you are signed out, run "loginctl enable-linger".`,
	}
}

func (m Machine) launchd(label string, command []string, log string) Service {
	text := func(words ...string) (xml string) {
		for _, word := range words {
			xml += "<string>" + html.EscapeString(word) + "</string>"
		}
		return xml
	}
	domain, path := fmt.Sprint("gui/", m.UID), filepath.Join(m.UserHome, "Library", "LaunchAgents", label+".plist")
	return Service{
		Path: path,
		Text: `<?xml version="1.0" encoding="UTF-8"?>
<plist version="1.0"><dict>
  <key>Label</key>` + text(label) + `
  <key>ProgramArguments</key><array>` + text(command...) + `</array>
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
  <key>StandardErrorPath</key>` + text(log) + `
</dict></plist>
`,
		On:  [][]string{{"launchctl", "bootstrap", domain, path}},
		Off: [][]string{{"launchctl", "bootout", domain + "/" + label}},
	}
}
