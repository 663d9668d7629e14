package shell

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"remit/internal/action"
)

// A state is what earlier commands have left for later ones.
type state struct {
	dir     string   // "" if it is not known
	unsure  []string // where the shell still is if a cd of this statement has failed
	others  []string // where else it may be by now
	vars    map[string]Word
	altered bool // a name may no longer run the usual program

	hidden bool  // the output does not reach the model as it is printed
	input  *Word // from a here-document
}

// A walker goes through a line in the order in which it would run.
type walker struct {
	state
	start    string
	commands []*Command
	literals []Word     // every word of the line
	blind    []*Command // those that read or change a file that could not be resolved
	printed  *Word      // what the last command wrote, if the line shows it
	// reset says that a variable has had two values. Either may be the one that holds, after a branch.
	reset bool

	steps, text, depth int
	err                error
}

var errTooMuch = errors.New("it has more parts than Remit follows")

// spend counts work, and reports whether the walk goes on.
func (w *walker) spend(steps, text int) bool {
	if w.steps, w.text = w.steps+steps, w.text+text; w.err == nil && (w.steps > maxSteps || w.text > maxText || w.depth > maxDepth) {
		w.err = errTooMuch
	}
	return w.err == nil
}

func (w *walker) script(text string) {
	w.depth++
	defer func() { w.depth-- }()
	if !w.spend(1, len(text)) {
		return
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(text), "")
	if err != nil {
		w.err = fmt.Errorf("it does not parse: %w", err)
		return
	}
	w.list(file.Stmts)
}

func (w *walker) list(statements []*syntax.Stmt) {
	for _, s := range statements {
		w.statement(s)
		w.doubt()
	}
}

// maxOthers keeps a long script from multiplying its paths.
const maxOthers = 4

// doubt goes on whether or not the last cd worked.
func (w *walker) doubt() {
	others := slices.Concat(w.others, w.unsure)
	w.others, w.unsure = others[max(0, len(others)-maxOthers):], nil
}

// apart walks what runs in a shell of its own.
func (w *walker) apart(hidden bool, walk func()) {
	outer := w.state
	if w.hidden, w.vars = w.hidden || hidden, maps.Clone(w.vars); w.spend(len(w.vars)/16, 0) {
		walk()
	}
	w.state = outer
}

func (w *walker) statement(s *syntax.Stmt) {
	if !w.spend(1, 0) {
		return
	}
	hidden, input := w.hidden, w.input
	var redirections []*Command
	for _, r := range s.Redirs {
		redirections = append(redirections, w.redirect(r)...)
	}
	if s.Background {
		w.apart(false, func() { w.compound(s.Cmd) })
	} else {
		w.compound(s.Cmd)
	}
	w.commands, w.hidden, w.input = append(w.commands, redirections...), hidden, input
}

func (w *walker) compound(cmd syntax.Command) {
	switch c := cmd.(type) {
	case nil:
	case *syntax.CallExpr:
		w.call(c)
	case *syntax.BinaryCmd:
		w.binary(c)
	case *syntax.Subshell:
		w.apart(false, func() { w.list(c.Stmts) })
	case *syntax.ForClause:
		w.loop(c)
	case *syntax.DeclClause:
		for _, a := range c.Args {
			w.assign(a)
		}
	case *syntax.FuncDecl:
		w.altered = true
		w.inside(c)
	default:
		w.inside(c)
	}
}

// inside walks the statements anywhere in a node.
func (w *walker) inside(node syntax.Node) {
	syntax.Walk(node, func(n syntax.Node) bool {
		switch n := n.(type) {
		case *syntax.Stmt:
			w.list([]*syntax.Stmt{n})
		case *syntax.CmdSubst:
			w.apart(true, func() { w.list(n.Stmts) })
		case *syntax.ProcSubst:
			w.apart(true, func() { w.list(n.Stmts) })
		case *syntax.ArithmCmd, *syntax.LetClause:
			w.altered = true // arithmetic can assign to any variable
			return w.err == nil
		case *syntax.ParamExp:
			if n.Param != nil && n.Exp != nil && (n.Exp.Op == syntax.AssignUnset || n.Exp.Op == syntax.AssignUnsetOrNull) {
				w.set(n.Param.Value, Word{Text: hole})
			}
			return w.err == nil
		case *syntax.BinaryArithm:
			if name, ok := n.X.(*syntax.Word); ok && n.Op == syntax.Assgn {
				w.set(name.Lit(), Word{Text: hole})
			}
			return w.err == nil
		default:
			return w.err == nil
		}
		return false
	})
}

func (w *walker) binary(c *syntax.BinaryCmd) {
	if c.Op == syntax.Pipe || c.Op == syntax.PipeAll {
		w.printed = nil
		w.apart(!keepsLines(c.Y), func() { w.statement(c.X) })
		w.apart(false, func() {
			w.input = w.printed
			w.statement(c.Y)
		})
		return
	}
	if w.statement(c.X); c.Op == syntax.OrStmt {
		w.doubt()
	}
	w.statement(c.Y)
}

// keepsLines reports whether a filter prints its input's lines whole, or not at all.
func keepsLines(s *syntax.Stmt) bool {
	call, ok := s.Cmd.(*syntax.CallExpr)
	if !ok || len(call.Args) == 0 || slices.ContainsFunc(s.Redirs, takesOutput) {
		return false
	}
	var words []string
	for _, arg := range call.Args {
		var text strings.Builder
		_ = syntax.NewPrinter().Print(&text, arg) // a builder cannot fail
		words = append(words, strings.Trim(text.String(), `'"`))
	}
	return lineRange.MatchString(strings.Join(words, " ")) ||
		!slices.ContainsFunc(words, cutting.MatchString) && among("cat egrep fgrep grep head less more nl rg sort tac tail uniq wc", words[0])
}

var (
	cutting   = regexp.MustCompile(`^(-[a-zA-Z]*o|--o|--replace)`)
	lineRange = regexp.MustCompile(`^sed -n [\d,$]+p$`)
)

// maxTurns is how many values of a loop are followed one by one.
const maxTurns = 16

func (w *walker) loop(c *syntax.ForClause) {
	each, ok := c.Loop.(*syntax.WordIter)
	if !ok {
		w.altered = true
		w.inside(c)
		return
	}
	values := w.words(each.Items)
	if len(values) == 0 || len(values) > maxTurns {
		values = []Word{{Text: hole}}
	}
	for _, value := range values {
		delete(w.vars, each.Name.Value) // each turn is followed, so no value is lost
		w.set(each.Name.Value, value)
		w.list(c.Do)
	}
}

func (w *walker) assign(a *syntax.Assign) {
	switch {
	case a.Name == nil: // a flag, or an assignment that is worked out later
		if w.inside(a); !strings.HasPrefix(a.Value.Lit(), "-") || strings.Contains(a.Value.Lit(), "n") { // -n makes one name stand for another
			w.altered = true
		}
	case a.Value != nil && a.Index == nil && !a.Append:
		w.set(a.Name.Value, w.literal(a.Value))
	case a.Array != nil && !slices.ContainsFunc(a.Array.Elems, func(e *syntax.ArrayElem) bool { return e.Index != nil || e.Value == nil }):
		for _, element := range a.Array.Elems {
			w.words([]*syntax.Word{element.Value})
		}
		w.set(a.Name.Value, Word{Text: hole})
	default:
		if w.inside(a); !a.Naked {
			w.set(a.Name.Value, Word{Text: hole})
		}
	}
}

func (w *walker) set(name string, value Word) {
	old, had := w.vars[name]
	value.variable, w.reset = true, w.reset || had && old.Text != value.Text
	w.vars[name], w.altered = value, w.altered || !harmless(name)
}

func (w *walker) call(c *syntax.CallExpr) {
	if len(c.Args) == 0 {
		for _, a := range c.Assigns {
			w.assign(a)
		}
		return
	}
	words, altered := w.words(c.Args), w.altered
	for _, a := range c.Assigns {
		if w.altered = w.altered || a.Name == nil || !harmless(a.Name.Value); a.Value != nil && a.Index == nil {
			w.literal(a.Value)
		} else {
			w.inside(a)
		}
	}
	// The assignments end with the command, but what one of the shell's own has changed does not.
	own := w.altered && !altered && (len(words) == 0 || !among(". source eval command builtin alias hash export read printf", words[0].Text))
	if w.run(words); own {
		w.altered = false
	}
}

func takesOutput(r *syntax.Redirect) bool {
	writes := r.Op != syntax.RdrIn && r.Op != syntax.DplIn && r.Op != syntax.WordHdoc && r.Op != syntax.Hdoc && r.Op != syntax.DashHdoc
	return writes && (r.N == nil || r.N.Value == "1")
}

// redirect gives the redirections that write, which come after their command.
func (w *walker) redirect(r *syntax.Redirect) (later []*Command) {
	switch r.Op {
	case syntax.Hdoc, syntax.DashHdoc:
		w.input = new(w.document(r))
		return nil
	case syntax.WordHdoc:
		w.input = new(w.literal(r.Word))
		return nil
	}
	for _, target := range w.words([]*syntax.Word{r.Word}) {
		if (r.Op == syntax.DplIn || r.Op == syntax.DplOut) && strings.Trim(target.Text, "0123456789-") == "" {
			continue
		}
		c := &Command{Plain: true, Effect: action.Read, Quiet: true}
		if r.Op == syntax.RdrIn || r.Op == syntax.RdrInOut {
			w.file(c, target, Read)
		}
		if r.Op != syntax.RdrIn {
			w.file(c, target, Write)
		}
		switch w.hidden = w.hidden || takesOutput(r) && target.Text != "/dev/null"; {
		case c.Effect.Changes():
			later = append(later, c)
		case c.Files != nil:
			w.commands = append(w.commands, c)
		}
	}
	return later
}
