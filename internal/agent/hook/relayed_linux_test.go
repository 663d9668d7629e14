package hook

import (
	"encoding/binary"
	"errors"
	"net"
	"os"
	"strings"
	"testing"

	"remit/internal/agent/hook/early"
)

func TestTheGatewayTakesOnlyWhatBothWaysReadAlike(t *testing.T) {
	dir := t.TempDir()
	if err := errors.Join(os.Mkdir(dir+"/caf\xe9", 0o700), os.WriteFile(dir+"/file", nil, 0o600)); err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct {
		project, prompt string
		taken           bool
	}{
		"plain":     {project: dir, taken: true},
		"relative":  {project: ".", taken: true},
		"large":     {project: dir, prompt: strings.Repeat("x", early.MaxMessage)},
		"not UTF-8": {project: dir + "/caf\xe9"},
		"link":      {project: "/proc/self/cwd"},
		"file":      {project: dir + "/file"},
	} {
		var request []byte
		message := `{"hook_event_name":"UserPromptSubmit","session_id":"s","prompt":"go` + c.prompt + `"}`
		for _, field := range []string{"key", "claude", dir, "CLAUDE_PROJECT_DIR=" + c.project + "\x00", message} {
			request = append(binary.BigEndian.AppendUint32(request, uint32(len(field))), field...)
		}
		near, far := net.Pipe()
		go func() { _, _ = near.Write(request) }()
		if r, taken := ReadRelayed(far); taken != c.taken || taken && r.Hello.Project != dir {
			t.Errorf("%s: taken is %v, with the project %q", name, taken, r.Hello.Project)
		}
		far.Close()
	}
}
