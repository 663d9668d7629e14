package notify

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"time"

	"remit/internal/term"
)

// toast takes its text from the environment, and adds it to the document as text nodes. A toast
// needs a registered application's id, so it borrows PowerShell's.
const toast = `$ErrorActionPreference = 'Stop'
$manager = [Windows.UI.Notifications.ToastNotificationManager, Windows.UI.Notifications, ContentType = WindowsRuntime]
$xml = $manager::GetTemplateContent([Windows.UI.Notifications.ToastTemplateType]::ToastText02)
$texts = $xml.GetElementsByTagName('text')
[void]$texts.Item(0).AppendChild($xml.CreateTextNode($env:REMIT_TITLE))
[void]$texts.Item(1).AppendChild($xml.CreateTextNode($env:REMIT_BODY))
$app = '{1AC14E77-02E7-4E5D-B744-2EB1AE5198B7}\WindowsPowerShell\v1.0\powershell.exe'
$manager::CreateToastNotifier($app).Show([Windows.UI.Notifications.ToastNotification]::new($xml))`

// popup gives the command that shows a notification on a system, and what it adds to the
// environment. The text is never part of a script.
func popup(system, title, body string) (argv, env []string) {
	title = "Remit: " + title // which also keeps it from passing for an option
	switch system {
	case "darwin":
		return []string{"osascript", "-e", "on run argv", "-e", "display notification (item 2 of argv) with title (item 1 of argv)", "-e", "end run", title, body}, nil
	case "windows":
		return []string{"powershell.exe", "-NoProfile", "-NonInteractive", "-WindowStyle", "Hidden", "-Command", strings.ReplaceAll(toast, "\n", "; ")},
			[]string{"REMIT_TITLE=" + title, "REMIT_BODY=" + body}
	}
	return []string{"notify-send", "--app-name=Remit", "--", title, markup.Replace(body)}, nil
}

func (n *Notifier) desktop(ctx context.Context, m message) error {
	wanted := n.Config().Desktop
	if wanted != nil && !*wanted {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	title, body := m.text()
	argv, env := popup(runtime.GOOS, title, body)
	reach, present := session(ctx)
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	if wanted == nil && (!present || cmd.Err != nil) {
		return nil
	}
	cmd.Env, cmd.WaitDelay = append(append(os.Environ(), env...), reach...), time.Second
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf(`%s: %w; "notify: {desktop: false}" turns these off`, strings.TrimSpace(argv[0]+" "+term.Line(fmt.Sprintf("%.200s", strings.TrimSpace(string(out))))), err)
	}
	return nil
}

// session reports whether the owner has a desktop, and gives the variables that reach it. A gateway
// that started by itself has none of a session's variables, and may outlive one, so it looks each time.
func session(ctx context.Context) (env []string, present bool) {
	uid, own := strconv.Itoa(os.Getuid()), ownHome()
	switch runtime.GOOS {
	case "darwin":
		return nil, own && exec.CommandContext(ctx, "/bin/launchctl", "print", "gui/"+uid).Run() == nil
	case "windows":
		return nil, own
	}
	dir, bus := os.Getenv("XDG_RUNTIME_DIR"), os.Getenv("DBUS_SESSION_BUS_ADDRESS")
	if own {
		dir = cmp.Or(dir, "/run/user/"+uid)
	}
	if bus == "" && holds(dir, "bus") {
		bus = "unix:path=" + filepath.Join(dir, "bus")
		env = []string{"DBUS_SESSION_BUS_ADDRESS=" + bus}
	}
	// A login over SSH has a bus too, but nothing to show on.
	display := os.Getenv("DISPLAY") != "" || os.Getenv("WAYLAND_DISPLAY") != "" || holds(dir, "wayland-") || own && holds("/tmp/.X11-unix", "X")
	return env, bus != "" && display
}

// ownHome reports whether the gateway runs in its account's own home folder. A test or a service
// with a HOME of its own has no business on that account's desktop.
func ownHome() bool {
	account, err := user.Current()
	dir, _ := os.UserHomeDir()
	return err == nil && filepath.Clean(account.HomeDir) == filepath.Clean(dir)
}

// holds reports whether a folder has an entry whose name begins so.
func holds(dir, prefix string) bool {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), prefix) {
			return true
		}
	}
	return false
}
