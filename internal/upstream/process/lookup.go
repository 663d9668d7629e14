package process

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// find gives the absolute path of the spec's command.
func find(spec Spec) (string, error) {
	dir, err := filepath.Abs(spec.Dir)
	if err != nil {
		return "", err
	}
	spec.Dir = dir
	windows := runtime.GOOS == "windows"
	return lookUp(spec, windows, func(path string) bool {
		info, err := os.Stat(path)
		return err == nil && !info.IsDir() && (windows || info.Mode()&0o111 != 0)
	})
}

// lookUp searches the server's own PATH, not the gateway's. It passes over relative entries, so
// that a file which an agent wrote into the project cannot stand in for a program.
func lookUp(spec Spec, windows bool, runnable func(path string) bool) (string, error) {
	separators, listSeparator, endings := "/", ":", []string{""}
	if windows {
		separators, listSeparator = `/\:`, ";"
		known := strings.Split(strings.ToLower(cmp.Or(getenv(spec.Env, "PATHEXT", true), ".com;.exe;.bat;.cmd")), ";")
		known = slices.DeleteFunc(known, func(ending string) bool { return ending == "" })
		if !slices.Contains(known, strings.ToLower(filepath.Ext(spec.Command))) {
			endings = known // npm puts a shell script called npx beside npx.cmd
		}
	}
	name, folders := spec.Command, []string(nil)
	if strings.ContainsAny(name, separators) {
		if !filepath.IsAbs(name) {
			name = filepath.Join(spec.Dir, name)
		}
		name, folders = filepath.Base(name), []string{filepath.Dir(name)}
	} else {
		for folder := range strings.SplitSeq(getenv(spec.Env, "PATH", windows), listSeparator) {
			if folder = strings.Trim(folder, `"`); filepath.IsAbs(folder) {
				folders = append(folders, folder)
			}
		}
	}
	for _, folder := range folders {
		for _, ending := range endings {
			if path := filepath.Join(folder, name+ending); runnable(path) {
				return path, nil
			}
		}
	}
	return "", fmt.Errorf("the command %q was not found as an executable file (folders tried: %s): give its full path, or set env.PATH for the server",
		spec.Command, cmp.Or(strings.Join(folders, ", "), "none, as PATH names none"))
}

// getenv gives the last setting of name, which is the one that a process sees.
func getenv(env []string, name string, ignoreCase bool) string {
	for _, entry := range slices.Backward(env) {
		if key, value, _ := strings.Cut(entry, "="); key == name || ignoreCase && strings.EqualFold(key, name) {
			return value
		}
	}
	return ""
}

// batchLine gives the command line with which cmd.exe runs a batch file, or "" if path is not one.
// Inside quotes cmd.exe takes everything literally except the characters refused here, which no
// escape carries safely through a script that expands its arguments again.
func batchLine(path string, args []string) (string, error) {
	if ending := strings.ToLower(filepath.Ext(path)); ending != ".bat" && ending != ".cmd" {
		return "", nil
	}
	words := append([]string{path}, args...)
	for i, word := range words {
		if strings.ContainsAny(word, "\"%!\r\n\x00") {
			return "", fmt.Errorf(`word %d of the command holds one of " %% ! or a line break, which a batch file cannot be given safely: run the program behind it (such as node.exe), or pass the value in env`, i+1)
		}
		// Backslashes before the closing quote are doubled, or the program would read an escaped quote.
		words[i] = `"` + word + word[len(strings.TrimRight(word, `\`)):] + `"`
	}
	return `cmd.exe /d /e:on /v:off /s /c "` + strings.Join(words, " ") + `"`, nil
}
