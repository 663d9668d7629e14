package shell

import (
	"cmp"
	"net/url"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"remit/internal/action"
)

// A role is what a word means to its command. The table's head lists them.
type role string

var (
	// remoteAddress is the [user@]host:path of git, scp and rsync.
	remoteAddress = regexp.MustCompile(`^(?:[^@/:]+@)?([^@/:]{2,}):(.*)$`)
	// plainSed matches scripts that only print, delete and replace. Others can run commands and write files.
	plainSed = regexp.MustCompile(`^(?:[\s;{}!,$\d~+]|/(?:[^/\\]|\\.)*/|[pdqnN=]|(?:` +
		`s/(?:[^/\\]|\\.)*/(?:[^/\\]|\\.)*/|s\|(?:[^|\\]|\\.)*\|(?:[^|\\]|\\.)*\||s#(?:[^#\\]|\\.)*#(?:[^#\\]|\\.)*#)[gpiI\d]*)*$`)
	// attachment finds the file in curl's and gh's name=@file.
	attachment = regexp.MustCompile(`^(?:[^=@]*=?@|[^=]*=<)"?([^;"]+)`)
	// patchedFile finds the files in a patch of Codex's.
	patchedFile = regexp.MustCompile(`(?m)^\s*\*\*\* (?:(?:Add|Update|Delete) File|Move to): *(.*?)\s*$`)
	streams     = regexp.MustCompile(`^(-|/dev/(null|zero|u?random|tty|std(in|out|err)|fd/\d+))$`)
)

// Patched gives the files that a patch of Codex's changes.
func Patched(patch string) (names []string) {
	for _, match := range patchedFile.FindAllStringSubmatch(patch, -1) {
		names = append(names, match[1])
	}
	return names
}

var uses = map[role]Use{"name": Name, "write": Write, "touch": Touch, "into": Into}

// take gives one word its role.
func (w *walker) take(r *reading, what role, word Word) {
	c := r.Command
	switch what {
	case "data":
	case "name", "write", "touch", "into":
		w.file(c, word, uses[what])
	case "read":
		w.file(c, word, w.depthOf(r))
	case "remove":
		w.file(c, word, map[bool]Use{false: Touch, true: TouchAll}[r.entry.Folders != ""])
	case "move":
		w.file(c, word, ReadAll)
		w.file(c, word, TouchAll)
	case "edit":
		w.file(c, word, Read)
		w.file(c, word, Write)
	case "patch":
		c.Opaque = c.Opaque || !word.Known
		for _, name := range Patched(word.Text) {
			w.file(c, Word{Text: name, Known: !strings.Contains(name, hole)}, Write)
		}
	case "stream":
		key, name, _ := strings.Cut(word.Text, "=")
		if use, isFile := map[string]Use{"if": Read, "of": Write}[key]; isFile {
			word.Text = name
			w.file(c, w.home(word), use)
		}
	case "restore":
		known := len(c.Guesses)
		w.guess(c, word)
		for i := range c.Guesses[known:] {
			c.Guesses[known+i].Use = Touch
		}
	case "setting":
		w.file(c, Word{Text: ".git/config", Known: true}, Touch)
	case "cd", "base":
		w.enter(word, what == "cd")
	case "variable":
		w.set(word.Text, Word{Text: hole})
	case "script":
		w.line(r, word)
	case "source":
		w.file(c, word, Read)
		w.altered = w.altered || path.Base(word.Text) != "activate" // a virtual environment only chooses which Python
	case "alter":
		w.altered = true
	case "sed":
		c.Opaque = c.Opaque || !word.Known || !plainSed.MatchString(word.Text)
	case "code", "program":
		c.Opaque, c.Plain = true, c.Plain && what == "program"
		w.guess(c, word)
	case "refspec":
		if strings.HasPrefix(word.Text, "+") || strings.HasPrefix(word.Text, ":") {
			c.Effect, c.flags = action.Destroy, append(c.flags, "-f", "--force")
		}
	case "guess":
		w.guess(c, word)
	default:
		w.reach(r, what, word)
	}
}

// reach is take for the roles that name somewhere else.
func (w *walker) reach(r *reading, what role, word Word) {
	c, remote := r.Command, remoteAddress.FindStringSubmatch(word.Text)
	if remote != nil && !strings.Contains(word.Text, "://") && (what == "remote" || what == "from" || what == "to") {
		word.Text = "ssh://" + remote[1] + "/" + strings.TrimPrefix(remote[2], "/")
	}
	address := strings.Contains(word.Text, "://")
	switch what {
	case "url":
		c.goes(word)
	case "download":
		c.goes(word)
		if address, err := url.Parse(word.Text); err == nil && strings.Contains(address.Path, "/") && !strings.HasSuffix(address.Path, "/") {
			w.file(c, Word{Text: path.Base(address.Path), Known: !strings.Contains(path.Base(address.Path), hole)}, Write)
		}
	case "host":
		word.Text = "ssh://" + strings.TrimPrefix(word.Text[strings.LastIndex(word.Text, "@")+1:], "ssh://")
		c.goes(word)
	case "link", "remote":
		if address || what == "remote" && !word.Known {
			c.goes(word)
		} else {
			w.guess(c, word)
		}
	case "from", "to":
		switch {
		case address && what == "to":
			c.Effect = max(c.Effect, action.Send)
			c.goes(word)
		case address:
			c.goes(word)
		default:
			w.file(c, word, map[role]Use{"from": ReadAll, "to": Into}[what])
		}
	case "repository":
		c.Names = append(c.Names, "github:"+word.Text)
	case "detour":
		c.Names = append(c.Names, word.Text)
		w.guess(c, word)
	case "method":
		c.Effect = max(c.Effect, cmp.Or(methods[strings.ToUpper(word.Text)], action.Send))
	case "header", "payload":
		if parts := attachment.FindStringSubmatch(word.Text); parts != nil {
			word.Text = parts[1]
			w.file(c, word, Read)
		}
		c.Carries = true
	default:
		panic("commands.yaml has the unknown role " + what)
	}
}

var methods = map[string]action.Effect{"GET": action.Read, "HEAD": action.Read, "DELETE": action.Destroy}

func (c *Command) goes(to Word) {
	if to.Known {
		c.URLs = append(c.URLs, to.Text)
	} else {
		c.Names = append(c.Names, to.Text)
	}
}

// depthOf says how far a command reads into a folder. A search counts only for the files that its
// output names, so one whose output hides them counts for all.
func (w *walker) depthOf(r *reading) Use {
	switch e := &r.entry; {
	case e.Folders == "" || e.Names == "only":
		return Read
	case e.Folders == "contents" || e.Folders == "search" && (w.hidden || e.Names == "lost"):
		return ReadAll
	}
	return Search
}

func (w *walker) enter(to Word, lasting bool) {
	if lasting && w.dir != "" {
		w.unsure = append(slices.Clip(w.unsure), w.dir)
	}
	switch {
	case !to.Known || to.glob || to.Text == "-":
		w.dir = ""
	case filepath.IsAbs(to.Text) || w.dir != "":
		w.dir = filepath.Clean(locate(w.dir, to.Text))
	}
}

func locate(dir, name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(dir, name)
}

func (w *walker) home(word Word) Word {
	if home := w.vars["HOME"]; word.Text == "~" || strings.HasPrefix(word.Text, "~/") {
		word.Text, word.Known = home.Text+word.Text[1:], word.Known && home.Known
	}
	return word
}

// file notes that a command uses a file. One that cannot be resolved leaves the command opaque.
func (w *walker) file(c *Command, word Word, use Use) {
	if word.Text == "" || streams.MatchString(word.Text) || !w.spend(1, len(w.dir)) {
		return
	}
	if socket := strings.Split(word.Text, "/"); len(socket) == 5 && socket[1] == "dev" && (socket[2] == "tcp" || socket[2] == "udp") {
		word.Text, c.Effect = socket[2]+"://"+socket[3]+":"+socket[4], action.Send
		c.goes(word)
		return
	}
	if use.Changes() {
		c.Effect = max(c.Effect, action.Write)
	}
	relative := !filepath.IsAbs(word.Text)
	if !word.Known || relative && w.dir == "" {
		c.Guesses = append(c.Guesses, File{locate(cmp.Or(w.dir, w.start), word.Text), use, word.glob})
		if c.Plain = false; use != Name {
			c.Opaque, w.blind = true, append(w.blind, c)
		}
		return
	}
	if c.Files = append(c.Files, File{locate(w.dir, word.Text), use, word.glob}); word.variable && w.reset && use != Name {
		w.blind = append(w.blind, c)
	}
	for _, dir := range w.others {
		if relative && dir != w.dir {
			c.Guesses, c.Plain = append(c.Guesses, File{locate(dir, word.Text), use, word.glob}), false
		}
	}
}

// maxName is the length of the longest word that is taken for a path.
const maxName = 1024

// guess notes what a word could name: itself, and what follows the mark in key=path, rev:path or @path.
func (w *walker) guess(c *Command, word Word) {
	names := []string{word.Text}
	if at := strings.LastIndexAny(word.Text, "=:@"); at >= 0 && !strings.Contains(word.Text, "://") {
		names = append(names, word.Text[at+1:])
	}
	for _, name := range names {
		if name != "" && len(name) <= maxName && !strings.ContainsAny(name, "\n") && !streams.MatchString(name) && w.spend(1, len(w.dir)) {
			c.Guesses = append(c.Guesses, File{locate(cmp.Or(w.dir, w.start), w.home(Word{Text: name}).Text), Read, word.glob})
		}
	}
}

// spreadGuesses takes any word of the line for a file that could not be resolved, as in "echo x | xargs cat".
func (w *walker) spreadGuesses() {
	if w.blind == nil {
		return
	}
	w.dir = w.start
	first, met := w.blind[0], map[string]bool{}
	for _, word := range w.literals {
		if !met[word.Text] {
			met[word.Text] = true
			w.guess(first, word)
		}
	}
}
