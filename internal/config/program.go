package config

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// A launcher is a command that runs the program named by its first operand.
type launcher struct {
	verbs    []string // words that may stand before the operand
	switches []string // flags that take no value; any other is taken to have one
	operand  func(string) string
}

var (
	nodePackages = launcher{
		verbs:    []string{"dlx", "exec", "x"},
		switches: []string{"-y", "--yes", "--no", "-q", "--quiet", "-s", "--silent", "--bun", "--offline", "--prefer-offline", "--prefer-online", "--no-install"},
		operand:  unversioned,
	}
	pythonPackages = launcher{
		verbs:    []string{"tool", "run"},
		switches: []string{"-q", "--quiet", "-n", "--no-cache", "--isolated", "--offline", "--refresh", "--frozen", "--locked", "--native-tls"},
		operand:  unversioned,
	}
	containers = launcher{
		verbs:    []string{"container", "run"},
		switches: []string{"-i", "-t", "-it", "-ti", "-q", "--interactive", "--tty", "--rm", "--init", "--read-only", "--quiet"},
		operand:  func(image string) string { return strings.TrimPrefix(unversioned(image), "docker.io/") },
	}

	launchers = map[string]launcher{
		"npx": nodePackages, "npm": nodePackages, "pnpm": nodePackages, "pnpx": nodePackages,
		"yarn": nodePackages, "bunx": nodePackages,
		"uvx": pythonPackages, "uv": pythonPackages, "pipx": pythonPackages,
		"docker": containers, "podman": containers,
		"python": {switches: []string{"-m", "-u", "-B", "-I", "-3"}, operand: script},
		"node":   {switches: []string{"--no-warnings", "--enable-source-maps"}, operand: script},
		"go":     {verbs: []string{"run"}, operand: func(pkg string) string { return path.Base(unversioned(pkg)) }},
	}

	pythonName    = regexp.MustCompile(`^(python[\d.]*|py)$`)
	programSuffix = regexp.MustCompile(`(?i)\.(exe|cmd|bat|sh|py|[cm]?[jt]s)$`)
	versionSuffix = regexp.MustCompile(`(.)(@|[=~><]=|:)[^/]*$`)
	installedPath = regexp.MustCompile(`^.*node_modules/((?:@[^/]+/)?[^/.][^/]*)/`)
)

// programOf names what a command line runs: a package, an image, a module or a binary, with no
// version. It never looks at that program's own arguments.
func programOf(argv []string) string {
	command, operand := launched(argv)
	if operand == "" {
		return command
	}
	return launchers[command].operand(operand)
}

// launched names a command line's program and, if that is a launcher, gives its operand as written.
func launched(argv []string) (command, operand string) {
	command = script(argv[0])
	if strings.EqualFold(command, "cmd") && len(argv) > 2 && strings.EqualFold(argv[1], "/c") {
		return launched(argv[2:])
	}
	name := pythonName.ReplaceAllString(command, "python")
	l, ok := launchers[name]
	for i := 1; ok && i < len(argv); i++ {
		switch arg := argv[i]; {
		case arg == "--", slices.Contains(l.verbs, arg), slices.Contains(l.switches, arg):
		case !isFlag(arg):
			return name, arg
		case !strings.Contains(arg, "="):
			i++
		}
	}
	return command, ""
}

// fetchers download the package that they are told to run.
var fetchers = []string{"npx", "pnpx", "bunx", "uvx", "pipx"}

var exactVersion = regexp.MustCompile(`.(@|==)v?\d+\.\d+\.\d+[\w.+-]*$|[@#][[:xdigit:]]{40}$`)

// Unpinned gives the package that the server's launcher downloads, if no exact version is named.
func (s *Server) Unpinned() string {
	command, operand := launched(append([]string{s.Command}, s.Args...))
	fetches := slices.Contains(fetchers, command) || slices.Contains(s.Args, "dlx")
	if !fetches || operand == "" || strings.ContainsAny(operand[:1], "./~$") || slices.ContainsFunc(s.Args, exactVersion.MatchString) {
		return ""
	}
	return new(masker).text(operand)
}

func isFlag(arg string) bool { return strings.HasPrefix(arg, "-") }

// unversioned drops the version, tag or digest from the name of a package or an image.
func unversioned(name string) string { return versionSuffix.ReplaceAllString(name, "$1") }

// script names a file by the npm package that holds it, or else by its base name.
func script(file string) string {
	file = strings.ReplaceAll(file, `\`, "/")
	if parts := installedPath.FindStringSubmatch(file); parts != nil {
		return parts[1]
	}
	return programSuffix.ReplaceAllString(path.Base(file), "")
}
