// Package shell reads a command line into the commands that it would run, with the files and
// destinations of each. It is pure, and runs nothing.
package shell

import (
	"fmt"
	"strings"

	"remit/internal/action"
)

// Limits, far above what agents write. Linux itself passes no longer line to "sh -c".
const (
	MaxLine  = 128 << 10
	maxSteps = 20_000 // statements, words and files
	maxText  = 4 << 20
	maxDepth = 16 // of scripts and commands inside commands
)

// A Command is one program that a line runs, or one redirection.
type Command struct {
	Words []Word // none for a redirection
	Dir   string // where it runs, or "" if that is not known
	// Plain says that it will run just as it reads, so that a rule may allow it by its words.
	Plain  bool
	Effect action.Effect
	// Opaque says that it runs code, or reads files, that Remit cannot see. If the table does not
	// give its effect either, it is Unknown.
	Opaque, Unknown bool
	Quiet           bool // it prints nothing but its arguments, its input and its Files

	Files   []File
	Guesses []File // what its other words could name; one that it would change has such a Use

	URLs    []string
	Names   []string // destinations that are no URL, or that could not be resolved
	Service string   // one that the owner set up, such as a git remote
	Carries bool     // it sends more than the URLs themselves

	operands []Word // with its subcommands, and without its flags and their values
	flags    []string
}

// A Word is one argument. In its Text, a hole stands for each part that is not known.
type Word struct {
	Text  string
	Known bool

	glob     bool
	variable bool // a variable gave it, which may not have been set as it seems
}

const hole = "…"

// A File is a path with what a command does to it.
type File struct {
	Path string // absolute
	Use  Use
	Glob bool // the shell may put the matching paths in its place
}

// A Use is what a command does to a file.
type Use uint8

// The uses. Those from Touch on change something.
const (
	Name     Use = iota // it sees only names, sizes and times
	Read                // for a folder, nothing in it
	ReadAll             // for a folder, all in it
	Search              // it prints matching lines from a folder, each with its file's name
	Touch               // it changes or removes the file, and puts nothing in it
	TouchAll            // the same, for all in a folder
	Write
	Into // it puts there the files that it reads
)

// Changes reports whether the use is a write.
func (u Use) Changes() bool { return u >= Touch }

// String gives the command as a person would type it.
func (c *Command) String() string {
	if len(c.Words) == 0 {
		return "a redirection"
	}
	words := make([]string, len(c.Words))
	for i, w := range c.Words {
		words[i] = quote(w.Text)
	}
	return strings.Join(words, " ")
}

// Analyse gives a line's commands, each after those whose output it could use. Relative paths
// begin at dir, and ~ is home.
func Analyse(line, dir, home string) ([]*Command, error) {
	if len(line) > MaxLine {
		return nil, fmt.Errorf("it is longer than %d KiB", MaxLine>>10)
	}
	w := &walker{state: state{dir: dir, vars: map[string]Word{"HOME": {Text: home, Known: home != ""}}}, start: dir}
	if w.script(line); w.err != nil {
		return nil, w.err
	}
	w.spreadGuesses()
	return w.commands, w.err
}

// Opaque gives a command of which nothing is known but its words.
func Opaque(words []string, dir, home string) *Command {
	w := &walker{state: state{dir: dir, vars: map[string]Word{"HOME": {Text: home, Known: true}}}, start: dir}
	c := &Command{Effect: action.Write, Opaque: true, Unknown: true}
	for _, text := range words {
		word := Word{Text: text, Known: true}
		c.Words = append(c.Words, word)
		w.guess(c, word)
	}
	c.operands = c.Words[min(1, len(words)):]
	return c
}
