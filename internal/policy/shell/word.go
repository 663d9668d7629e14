package shell

import (
	"fmt"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/pattern"
	"mvdan.cc/sh/v3/syntax"
)

// words expands a command's words as the shell would, as far as that can be known.
func (w *walker) words(written []*syntax.Word) (all []Word) {
	for _, word := range written {
		like := Word{Known: true}
		fields, err := expand.Fields(w.expansion(), &syntax.Word{Parts: w.resolve(word.Parts, false, &like)})
		if err != nil && w.err == nil {
			w.err = fmt.Errorf("a word cannot be expanded: %w", err)
		}
		for _, like.Text = range fields {
			if !w.spend(1, len(like.Text)) {
				return nil
			}
			all, w.literals = append(all, like), append(w.literals, like)
		}
	}
	return all
}

// literal expands a word that is neither split nor matched against files.
func (w *walker) literal(word *syntax.Word) Word {
	return w.single(word, false, expand.Literal)
}

func (w *walker) document(r *syntax.Redirect) Word {
	if r.Hdoc == nil {
		return Word{Known: true}
	} else if r.Word.Lit() == "" || strings.Contains(r.Word.Lit(), `\`) { // a quoted marker leaves the text as it is
		return Word{Text: r.Hdoc.Lit(), Known: true}
	}
	return w.single(r.Hdoc, true, expand.Document)
}

func (w *walker) single(word *syntax.Word, quoted bool, how func(*expand.Config, *syntax.Word) (string, error)) Word {
	out := Word{Known: true}
	text, err := how(w.expansion(), &syntax.Word{Parts: w.resolve(word.Parts, quoted, &out)})
	if out.Text = text; err != nil || !w.spend(1, len(text)) {
		return Word{Text: hole}
	}
	w.literals = append(w.literals, out)
	return out
}

func (w *walker) expansion() *expand.Config {
	return &expand.Config{Env: expand.FuncEnviron(func(name string) string {
		switch name {
		case "PWD":
			return w.dir
		case "IFS":
			return " \t\n"
		}
		return w.vars[name].Text
	})}
}

// resolve walks the substitutions in a word, and puts a hole in place of each part that cannot be
// known. What it learns of the word goes to like.
func (w *walker) resolve(parts []syntax.WordPart, quoted bool, like *Word) []syntax.WordPart {
	parts = slices.Clone(parts)
	for i, part := range parts {
		known := false
		switch p := part.(type) {
		case *syntax.Lit:
			like.glob = like.glob || !quoted && pattern.HasMeta(p.Value, 0)
			home, _, _ := strings.Cut(p.Value, "/")
			if known = quoted || !strings.Contains(p.Value, "~") || i > 0 || home == "~" && w.vars["HOME"].Known || home == "" || home[0] != '~'; !known {
				parts[i], like.Known = &syntax.Lit{Value: hole + p.Value}, false // another user's home
				continue
			}
		case *syntax.SglQuoted:
			known = true
		case *syntax.DblQuoted:
			parts[i], known = &syntax.DblQuoted{Parts: w.resolve(p.Parts, true, like)}, true
		case *syntax.ParamExp:
			known = w.variable(p, quoted, like)
		case *syntax.CmdSubst:
			if r := printsDocument(p); r != nil && quoted && !w.altered {
				text := w.document(r)
				escaped := strings.NewReplacer(`\`, `\\`, "$", `\$`, "`", "\\`", `"`, `\"`).Replace(strings.TrimRight(text.Text, "\n"))
				parts[i], like.Known, like.variable = &syntax.Lit{Value: escaped}, like.Known && text.Known, like.variable || text.variable
				continue
			}
		}
		if !known {
			w.inside(part)
			parts[i], like.Known = &syntax.Lit{Value: hole}, false
		}
	}
	return parts
}

// variable reports whether a reference is a plain one, to a variable that the line has set.
func (w *walker) variable(p *syntax.ParamExp, quoted bool, like *Word) bool {
	if p.Param == nil || !p.Short && int(p.End().Offset()-p.Pos().Offset()) != len(p.Param.Value)+len("${}") || p.Index != nil {
		return false
	}
	value, set := w.vars[p.Param.Value]
	if p.Param.Value == "PWD" {
		value, set = Word{Known: true}, w.dir != ""
	}
	if !set || !w.spend(0, len(value.Text)) {
		return false
	}
	like.Known, like.variable = like.Known && value.Known, like.variable || value.variable
	like.glob = like.glob || value.glob || !quoted && pattern.HasMeta(value.Text, 0)
	return true
}

// printsDocument gives the here-document of "$(cat <<EOF …)", which is how agents write a long message.
func printsDocument(s *syntax.CmdSubst) *syntax.Redirect {
	if len(s.Stmts) != 1 || len(s.Stmts[0].Redirs) != 1 {
		return nil
	}
	call, ok := s.Stmts[0].Cmd.(*syntax.CallExpr)
	if r := s.Stmts[0].Redirs[0]; ok && len(call.Args) == 1 && len(call.Assigns) == 0 && call.Args[0].Lit() == "cat" && r.Op == syntax.Hdoc && r.N == nil {
		return r
	}
	return nil
}

// harmless reports whether setting a variable leaves programs doing what their words say. Programs
// read names in capitals, and a few in lower case.
func harmless(name string) bool {
	if name == strings.ToLower(name) {
		return !strings.HasSuffix(name, "_proxy") && !strings.HasPrefix(name, "npm_") && name != "path"
	}
	return slices.Contains(harmlessVariables, name) || strings.HasPrefix(name, "LC_")
}

var harmlessVariables = strings.Fields("CI DEBUG LANG TZ TERM NO_COLOR FORCE_COLOR NODE_ENV RUST_LOG RUST_BACKTRACE CGO_ENABLED GOOS GOARCH PYTHONUNBUFFERED")

func quote(text string) string {
	if quoted, err := syntax.Quote(text, syntax.LangBash); err == nil && (text == "" || strings.ContainsAny(text, " \t\n\"'\\$`;&|<>()#")) {
		return quoted
	}
	return text
}
