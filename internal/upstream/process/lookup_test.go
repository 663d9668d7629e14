package process

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestLookUp(t *testing.T) {
	root := t.TempDir()
	at := func(path string) string { return filepath.Join(root, path) }
	files := []string{at("b/npx"), at("b/npx.cmd"), at("project/bin/serve"), at("project/evil"), "evil"}
	for _, c := range []struct {
		command, env string
		windows      bool
		want         string
	}{
		{"npx", "PATH=" + at("a") + ":" + at("b"), false, at("b/npx")},
		{"npx", "Path=" + at("a") + `;"` + at("b") + `"`, true, at("b/npx.cmd")},
		{"npx.cmd", "PATH=" + at("b"), true, at("b/npx.cmd")},
		{at("b/npx"), "PATHEXT=.EXE;;.CMD", true, at("b/npx.cmd")},
		{at("b/npx"), "PATHEXT=.EXE", true, ""},
		{"./bin/serve", "", false, at("project/bin/serve")},
		{"evil", "PATH=.::", false, ""},
	} {
		if !c.windows && filepath.Separator != '/' {
			continue
		}
		spec := Spec{Command: c.command, Env: []string{c.env}, Dir: at("project")}
		got, err := lookUp(spec, c.windows, func(path string) bool { return slices.Contains(files, path) })
		if got != c.want || (err != nil) != (c.want == "") {
			t.Errorf("%+v: got %q, %v", c, got, err)
		}
	}
}

func TestAMissNamesTheRemedy(t *testing.T) {
	folder := t.TempDir()
	_, err := Start(Spec{Command: "go", Env: []string{"PATH=" + folder}})
	for _, part := range []string{`"go"`, folder, "full path", "env.PATH"} {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("%q is missing from %v", part, err)
		}
	}
}

func TestBatchLine(t *testing.T) {
	got, err := batchLine(`C:\Program Files\npx.CMD`, []string{"-y", "a&b|c^", "", `C:\dir\`})
	if want := `cmd.exe /d /e:on /v:off /s /c ""C:\Program Files\npx.CMD" "-y" "a&b|c^" "" "C:\dir\\""`; got != want || err != nil {
		t.Errorf("got %s, %v", got, err)
	}
	for _, arg := range []string{`a"&b`, "%PATH%", "!x!", "a\nb"} {
		if _, err := batchLine("npx.bat", []string{arg}); err == nil {
			t.Errorf("%q was accepted", arg)
		}
		if line, err := batchLine("node.exe", []string{arg}); line != "" || err != nil {
			t.Errorf("a program was taken for a batch file: %q, %v", line, err)
		}
	}
}
