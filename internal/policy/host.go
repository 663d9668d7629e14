package policy

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"remit/internal/action"
	"remit/internal/policy/contract"
	"remit/internal/policy/flow"
	"remit/internal/policy/scope"
	"remit/internal/policy/shell"
)

// What a part prints: nothing new, the world's open pages, or anything.
var (
	ownWords   = contract.Returns{Trust: contract.Trusted, Class: action.Public}
	openPages  = contract.Returns{Class: action.Public}
	anyContent = contract.Returns{}
)

func hostContract(effect action.Effect, returns contract.Returns) *contract.Contract {
	return contract.Compile(contract.Spec{Effect: effect, Returns: returns, Repeatable: effect.Changes()}, nil)
}

// hostWrite is the one host action that is judged whole. The others are judged by their parts.
var hostWrite = contract.Compile(contract.Spec{
	Effect: action.Write, Returns: ownWords, Repeatable: true,
	Args: map[string][]contract.Role{
		"path": {contract.Path}, "paths": {contract.Path}, "content": {contract.Text}, "edits[*].new": {contract.Text}, "patch": {contract.Text},
	},
}, nil)

var hostInParts = hostContract(action.Read, anyContent)

// split reads a host action into its parts, and gives it their strongest effect.
func (c *Call) split(t *Task, userHome string) error {
	var args action.HostArguments
	if err := json.Unmarshal(c.Forward, &args, json.RejectUnknownMembers(true)); err != nil {
		return fmt.Errorf("they are not those of %s", c.Tool)
	} else if c.Contract == hostWrite {
		if len(c.Paths) == 0 {
			return errors.New("a write needs a path")
		}
		return nil
	}
	dir, err := scope.Absolute(cmp.Or(args.Cwd, "."), t.Project, userHome)
	if err != nil {
		return fmt.Errorf("cwd: %w", err)
	}
	commands, err := c.commands(args, dir, userHome)
	effect := action.Read
	c.Parts, c.verbatim = []*Call{}, c.Action.Name != action.HostShell
	for _, command := range commands {
		if err == nil {
			err = c.addParts(command, t, userHome)
		}
		// Any other command can print a URL that the model has put together.
		c.verbatim = c.verbatim || len(commands) == 1 && !command.Opaque && (command.Service != "" || command.URLs != nil)
		effect = max(effect, command.Effect)
	}
	if c.Contract = hostContract(effect, anyContent); effect.Changes() {
		c.Bytes = int64(len(args.Command) + len(args.Input))
	}
	return err
}

// commands gives any host action as the commands that would do the same.
func (c *Call) commands(args action.HostArguments, dir, userHome string) ([]*shell.Command, error) {
	given := func(one string, more []string) []string {
		return slices.DeleteFunc(append([]string{one}, more...), func(text string) bool { return text == "" })
	}
	command := &shell.Command{Dir: dir, Plain: true, Effect: action.Read, Quiet: true}
	switch c.Action.Name {
	case action.HostShell:
		return c.line(args, dir, userHome)
	case action.HostRead:
		use, known := map[action.ReadMode]shell.Use{"": shell.ReadAll, action.ReadNames: shell.Name, action.ReadSearch: shell.Search}[args.Mode]
		paths := given(args.Path, args.Paths)
		if !known || len(paths)+len(args.Globs) == 0 {
			return nil, errors.New("a read needs a path, and its mode is names or search if it has one")
		}
		for i, text := range slices.Concat(paths, args.Globs) {
			path, err := scope.Absolute(text, dir, userHome)
			if err != nil {
				return nil, err
			}
			command.Files = append(command.Files, shell.File{Path: path, Use: use, Glob: i >= len(paths)})
		}
	case action.HostFetch:
		if command.URLs = given(args.URL, args.URLs); len(command.URLs) == 0 {
			command.Service = "the client's web search"
		}
	case action.HostOther:
		words := []string{args.Tool}
		for _, leaf := range c.args.Leaves {
			if leaf.Arg == "input" && c.args.IsString(leaf) {
				words = append(words, leaf.Text)
			}
		}
		command = shell.Opaque(words, dir, userHome)
	default:
		return nil, fmt.Errorf("a client's tools are host.%s", strings.Join(action.HostTools, ", host."))
	}
	return []*shell.Command{command}, nil
}

func (c *Call) line(args action.HostArguments, dir, userHome string) ([]*shell.Command, error) {
	if len(args.Command) > shell.MaxLine {
		return nil, fmt.Errorf("a command line may be at most %d KiB long", shell.MaxLine>>10)
	}
	if args.Shell == "" {
		commands, err := shell.Analyse(args.Command, dir, userHome)
		if c.unreadable = err; err == nil {
			return commands, nil
		}
	}
	words := strings.FieldsFunc(args.Command, func(r rune) bool { return strings.ContainsRune(" \t\r\n\"'`;&|<>()", r) })
	return []*shell.Command{shell.Opaque(words, dir, userHome)}, nil
}

// addParts adds a part for the names that a command sees, one for the files that it reads, and one for all else.
func (c *Call) addParts(command *shell.Command, t *Task, userHome string) error {
	part := func(like string, effect action.Effect, returns contract.Returns, uses func(shell.Use) bool) *Call {
		p := &Call{Action: c.Action, Tool: c.Tool, Contract: hostContract(effect, returns), Forward: c.Forward, vars: c.vars, Command: command}
		for _, f := range command.Files {
			if uses(f.Use) {
				f.Path, p.like = filepath.Clean(f.Path), action.Host+"."+like
				p.Files, p.Paths = append(p.Files, f), append(p.Paths, f.Path)
			}
		}
		return p
	}
	for _, p := range []*Call{
		part(action.HostRead, action.Read, contract.Returns{Receipt: true}, func(u shell.Use) bool { return u == shell.Name }),
		part(action.HostRead, action.Read, anyContent, func(u shell.Use) bool { return u != shell.Name && !u.Changes() }),
	} {
		if p.Files != nil {
			c.Parts = append(c.Parts, p)
		}
	}
	returns := anyContent
	switch reaches := command.Service != "" || command.URLs != nil || command.Names != nil; {
	case command.Quiet && reaches:
		returns = openPages
	case command.Quiet:
		returns = ownWords
		returns.Receipt = command.Guesses == nil
	}
	main := part(action.HostWrite, command.Effect, returns, shell.Use.Changes)
	main.main = true
	if err := main.findCommandTargets(t, userHome); err != nil {
		return err
	}
	if slices.ContainsFunc(main.Files, func(f shell.File) bool { return f.Use == shell.Write }) && !c.writesText {
		c.writesText = true
		for _, image := range flow.Images(c.args.Values["command"].(string)) {
			main.destinations = append(main.destinations, flow.Target{Kind: action.ToQuoted, Arg: "command", Value: image})
		}
	}
	c.Parts, c.URLs, c.destinations = append(c.Parts, main), append(c.URLs, main.URLs...), append(c.destinations, main.destinations...)
	if len(c.destinations) > MaxTargets {
		return fmt.Errorf("the call has more than %d destinations, which is Remit's limit", MaxTargets)
	}
	return nil
}

func (c *Call) findCommandTargets(t *Task, userHome string) error {
	command, kind := c.Command, action.ToFetched
	if command.Effect > action.Write || command.Carries {
		kind = action.ToPosted
	}
	add := func(kind action.DestinationKind, v flow.Value) {
		// In a sandbox the proxy judges each connection, and the owner is not to be asked twice.
		if !t.Sandboxed || c.Action.Name != action.HostShell || command.Effect > action.Write || t.Labels.Class == action.Secret {
			c.destinations = append(c.destinations, flow.Target{Kind: kind, Value: v})
		}
	}
	for _, text := range command.URLs {
		if path, isFile, err := scope.FilePath(text); isFile && err == nil {
			path = filepath.Clean(path)
			c.Files, c.Paths = append(c.Files, shell.File{Path: path, Use: shell.Read}), append(c.Paths, path)
		} else if u, err := scope.ParseURL(text); err == nil {
			c.URLs, c.like = append(c.URLs, u), cmp.Or(c.like, action.Host+"."+action.HostFetch)
			add(kind, flow.URLValue(u))
		} else {
			return fmt.Errorf("%.80s: %w", text, err)
		}
	}
	for _, name := range command.Names {
		add(action.ToDeclared, flow.NameValue(name))
	}
	for _, guess := range command.Guesses {
		c.Guessed.Paths = append(c.Guessed.Paths, filepath.Clean(guess.Path))
	}
	for _, word := range command.Words {
		if (command.Opaque || command.Names != nil) && strings.ContainsAny(word.Text, ".:") && len(word.Text) <= scope.MaxPath {
			var guessed Targets
			_ = guessed.addURL(word.Text, userHome) // most words are none
			c.Guessed.URLs = append(c.Guessed.URLs, guessed.URLs...)
		}
	}
	return nil
}
