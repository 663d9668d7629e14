package shell

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"remit/internal/action"
)

// A reading is a command's words, sorted by its entry.
type reading struct {
	*Command
	entry    entry
	values   []value
	operands []Word // after its subcommands
	inner    [][]Word
}

// A value is the argument of a flag.
type value struct {
	Word
	role role
}

// systemFolders hold the programs that their names promise.
var systemFolders = []string{"/bin/", "/usr/bin/", "/usr/local/bin/", "/sbin/", "/usr/sbin/", "/opt/homebrew/bin/"}

// run adds one command, and any that it runs in turn.
func (w *walker) run(words []Word) {
	if w.depth++; len(words) > 0 && w.spend(len(words), 0) {
		r := read(words)
		folder, _ := path.Split(words[0].Text)
		usual := !w.altered && !strings.Contains(words[0].Text, "@") && (folder == "" || slices.Contains(systemFolders, folder))
		r.Plain = !w.altered && !slices.ContainsFunc(words, func(word Word) bool { return !word.Known || word.variable }) && !words[0].glob
		r.Effect, r.Opaque, r.Quiet = cmp.Or(r.entry.Effect, action.Read), r.entry.Opaque || !usual, r.entry.Quiet
		r.Service, r.Dir = r.entry.Service, w.dir
		if r.entry.Outsider != "" {
			r.Names, r.Effect = append(r.Names, r.entry.Outsider), max(r.Effect, action.Send)
		}
		w.commands = append(w.commands, r.Command)
		if w.apply(r); r.Opaque {
			r.Unknown, r.Effect, r.Quiet = r.Effect == action.Read, max(r.Effect, action.Write), false
		}
		w.printed = w.prints(r)
	}
	w.depth--
}

// prints gives the text that echo, or cat with a here-document, writes. Shells differ over echo, so it is not Known.
func (w *walker) prints(r *reading) *Word {
	switch name := r.Words[0].Text; {
	case name == "echo" || name == "printf":
		words := r.Words[1:]
		if len(words) > 0 && strings.HasPrefix(words[0].Text, "-") {
			words = words[1:]
		}
		return &Word{Text: strings.ReplaceAll(joined(words).Text, `\n`, "\n")}
	case name == "cat" && r.operands == nil && w.input != nil:
		return &Word{Text: w.input.Text}
	}
	return nil
}

// program gives a command's name in the table. Runners take a version after it, as in "npx vercel@latest".
func program(word Word) string {
	name, _, _ := strings.Cut(path.Base(word.Text), "@")
	return name
}

func read(words []Word) *reading {
	r, name := &reading{Command: &Command{Words: words}}, program(words[0])
	e, ended, rest := cmp.Or(table()[name], unknown), false, words[1:]
	if e.Bundled && len(rest) > 0 && !strings.HasPrefix(rest[0].Text, "-") {
		rest = r.flag(e, Word{Text: "-" + rest[0].Text, Known: rest[0].Known}, rest[1:])
	}
	// The table lacks most flags of an opaque command, so the word after one may be its value, as in "kubectl -n x delete".
	afterFlag, doubtful, skipped := false, 0, false
	for len(rest) > 0 {
		word, wasFlag := rest[0], afterFlag
		rest, afterFlag = rest[1:], false
		switch sub, leads := table()[name+" "+word.Text]; {
		case !ended && word.Text == "--":
			ended = true
		case !ended && len(word.Text) > 1 && word.Text[0] == '-':
			left := r.flag(e, word, rest)
			rest, afterFlag = left, len(left) == len(rest) && !strings.Contains(word.Text, "=")
		case !ended && e.Strict && (word.Text == "-" || strings.HasPrefix(word.Text, "+")): // env - and bash +x
			rest = r.flag(e, Word{Text: "-" + word.Text[1:]}, rest)
		case leads && len(r.operands) == doubtful:
			for _, operand := range r.operands {
				r.values, skipped = append(r.values, value{operand, "guess"}), true
			}
			name, e, r.Command.operands = name+" "+word.Text, cmp.Or(sub, unknown), append(append(r.Command.operands, r.operands...), word)
			r.operands, doubtful = nil, 0
		default:
			if r.operands, ended = append(r.operands, word), ended || e.Strict; e.Opaque && !ended && (wasFlag || strings.HasPrefix(word.Text, "+")) {
				doubtful++
			}
		}
	}
	if r.describesItself(e) {
		e = &entry{Opaque: e.Opaque}
	}
	r.Command.operands = append(r.Command.operands, r.operands...)
	slices.Sort(r.flags)
	r.entry, r.flags = e.given(slices.Compact(r.flags))
	r.entry.Opaque = r.entry.Opaque || skipped
	return r
}

// describesItself reports whether a command only asks for its help or its version. Some programs
// take a flag after a file for another file, but a service's client has verbs that the table lacks.
func (r *reading) describesItself(e *entry) bool {
	last := r.Words[len(r.Words)-1].Text
	return len(r.flags) == 1 && r.flags[0] == last &&
		(last == "--help" && (r.operands == nil || len(r.operands) == 1 && e.Service != "") || last == "--version" && len(r.Words) == 2)
}

// flag reads one word of flags, and gives the words that are left.
func (r *reading) flag(e *entry, word Word, rest []Word) []Word {
	name, text, joined := strings.Cut(word.Text, "=")
	if !strings.HasPrefix(name, "--") && !e.Long {
		for i, letter := range word.Text[1:] {
			name, text = "-"+string(letter), word.Text[min(len(word.Text), 1+i+len(string(letter))):]
			if r.flags, joined = append(r.flags, name), text != ""; e.valued(name) != "" {
				break
			}
		}
	}
	r.flags = append(r.flags, name)
	switch role := e.valued(name); {
	case role == "exec":
		end := slices.IndexFunc(rest, func(w Word) bool { return w.Text == ";" || w.Text == "+" })
		if end < 0 {
			end = len(rest)
		}
		r.inner = append(r.inner, blind(rest[:end]))
		return rest[min(end+1, len(rest)):]
	case joined:
		word.Text = text
		r.values = append(r.values, value{word, cmp.Or(role, "guess")})
	case role != "" && len(rest) > 0:
		r.values = append(r.values, value{rest[0], role})
		return rest[1:]
	case e.Opaque:
		r.values = append(r.values, value{word, "guess"})
	}
	return rest
}

// blind gives a command whose {} another program fills in.
func blind(words []Word) []Word {
	words = slices.Clone(words)
	for i, word := range words {
		if strings.Contains(word.Text, "{}") {
			words[i] = Word{Text: strings.ReplaceAll(word.Text, "{}", hole)}
		}
	}
	return words
}

// apply gives each value and operand its role.
func (w *walker) apply(r *reading) {
	dir, moved := w.dir, false
	for _, v := range r.values {
		if v.role == "into" {
			r.entry.Last = ""
		}
		if (v.role == "sed" || v.role == "code") && r.entry.role(0, 0) == "sed" { // so the first operand is a file
			r.entry.Operands = r.entry.Operands[1:]
		}
		moved = moved || v.role == "base"
		w.take(r, v.role, v.Word)
	}
	if len(r.operands) > 0 && r.operands[0].Text == "" && r.entry.role(0, 0) == "sed" { // BSD's -i ''
		r.operands = r.operands[1:]
	}
	if len(r.operands) < max(1, len(r.entry.Operands)) && r.entry.Default != "" && (r.entry.Folders != "" || r.entry.role(0, 1) == "cd") {
		r.operands = append(r.operands, w.home(Word{Text: r.entry.Default, Known: true}))
	}
	for i, word := range r.operands {
		role := r.entry.role(i, len(r.operands))
		switch role {
		case "command":
			r.inner = append(r.inner, r.operands[i:])
		case "line":
			w.line(r, joined(r.operands[i:]))
		case "eval":
			w.evaluate(r, joined(r.operands[i:]))
		default:
			w.take(r, role, word)
			continue
		}
		break // those roles take all that is left
	}
	switch first := r.entry.role(0, 1); {
	case first == "program" && (len(r.operands) == 0 || slices.Contains(r.flags, "-s")):
		w.line(r, *cmp.Or(w.input, &Word{}))
	case first == "patch" && len(r.operands) == 0:
		w.take(r, first, *cmp.Or(w.input, &Word{}))
	}
	for _, words := range r.inner {
		w.wrapped(r, words)
	}
	if moved {
		w.dir = dir
	}
}

func joined(words []Word) Word {
	all, texts := Word{Known: true}, []string{}
	for _, word := range words {
		all.Known, all.variable, texts = all.Known && word.Known, all.variable || word.variable, append(texts, word.Text)
	}
	all.Text = strings.Join(texts, " ")
	return all
}

// line walks a script that runs in a shell of its own.
func (w *walker) line(r *reading, script Word) {
	w.apart(false, func() { w.evaluate(r, script) })
}

// evaluate walks a script in the present shell. One with holes is read for what it shows.
func (w *walker) evaluate(r *reading, script Word) {
	sure := script.Known && !script.variable
	r.Quiet, r.Opaque = sure, r.Opaque || !script.Known
	w.altered, w.input = w.altered || !sure, nil
	w.vars["hole"] = Word{Text: hole}
	w.script(strings.ReplaceAll(script.Text, hole, "${hole}"))
}

// wrapped adds the command that a wrapper such as env or xargs runs.
func (w *walker) wrapped(r *reading, words []Word) {
	altered := w.altered
	for len(words) > 0 && strings.Contains(words[0].Text, "=") && !strings.Contains(strings.SplitN(words[0].Text, "=", 2)[0], "/") {
		name, _, _ := strings.Cut(words[0].Text, "=")
		words, w.altered = words[1:], w.altered || !harmless(name)
	}
	if r.entry.Blind {
		words = append(blind(words), Word{Text: hole})
	}
	own := w.altered && !altered
	if r.Quiet = r.Quiet || len(words) > 0 && r.entry.Strict; len(words) > 0 {
		w.run(words)
	}
	w.altered = w.altered && !own
}
