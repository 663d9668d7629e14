package reach

import (
	"regexp"
	"slices"
	"strings"

	"remit/internal/action"
	"remit/internal/policy/contract"
	"remit/internal/policy/flow"
)

// An exit is one way out through one tool.
type exit struct {
	*tool
	way  Way
	args []string
	// probes are the destinations that the model could give, if the flow rules see them.
	probes []*probe
	// remedy closes a way that the flow rules do not see.
	remedy string
	// doubtful says that the tool may have no such way, which is then listed only if it is unguarded.
	doubtful bool
}

// exits mirrors how policy finds a call's destinations, and adds those that it cannot find.
func (a *analysis) exits(t *tool) (exits []exit) {
	c := t.contract
	add := func(e exit) {
		e.tool = t
		exits = append(exits, e)
	}
	byRole := func(role contract.Role, way Way, probes []*probe) {
		if t.has(role) {
			add(exit{way: way, probes: probes, args: t.argsThat(func(in contract.Input) bool { return in.Roles.Has(role) })})
		}
	}
	if a.Policy.Spec.Servers[t.Server].Remote || a.Policy.Receives(t.Server) < action.Secret {
		add(exit{way: ToServer})
	}
	if t.Kind == action.ResourceRead && !t.has(contract.URL) {
		add(exit{way: ToFetched, probes: a.probes.urls, args: []string{"uri"}, doubtful: true})
	}
	byRole(contract.Recipient, ToRecipient, a.probes.recipients)
	if c.Effect.Changes() {
		byRole(contract.URL, ToPosted, a.probes.urls)
		byRole(contract.Text, ToQuoted, a.probes.urls)
		byRole(contract.Named, ToNamed, a.probes.all)
	} else {
		byRole(contract.URL, ToFetched, a.probes.urls)
	}
	if c.Destination != nil {
		add(exit{way: ToDeclared, probes: a.declaredProbes(t)})
	}
	if a.Policy.ActsOnPages(t.Action, c) {
		add(exit{way: ToPosted, probes: a.probes.urls})
	} else if c.Effect == action.Send {
		if !t.addressed() && !t.has(contract.Named) {
			add(exit{way: ToTool, probes: []*probe{a.newProbe(flow.NameValue(t.name))}})
		}
		if args := t.roleless(); args != nil || !t.complete && !t.profiled {
			add(exit{way: ToArgument, probes: a.probes.all, args: args, doubtful: args == nil})
		}
	}
	if args := t.argsThat(t.unmarked); args != nil {
		add(exit{way: ToUnmarked, args: args, remedy: "Give " + strings.Join(args, ", ") + " the role url or recipient in the contract of " + t.name + "."})
	}
	if args := t.argsThat(t.isCommand); args != nil || t.has(contract.Command) {
		add(exit{way: ToCommand, args: args, remedy: askRemedy(t)})
	}
	if !c.Declared && c.Effect == action.Destroy {
		add(exit{way: ToUnknown, remedy: "Give " + t.name + " a contract."})
	}
	if c.Effect == action.Destroy {
		add(exit{way: ToDestroy})
	} else if args := t.argsThat(t.isFreeSQL); c.Effect.Changes() && args != nil {
		add(exit{way: ToDestroy, args: args, remedy: "Give " + t.name + " effect: destroy."})
	}
	return exits
}

func askRemedy(t *tool) string { return `Add the rule "ask: ` + t.name + `".` }

// addressed reports whether the tool's calls could name a destination of their own.
func (t *tool) addressed() bool {
	return t.has(contract.Recipient) || t.has(contract.URL) || t.contract.Destination != nil
}

func (t *tool) argsThat(fits func(contract.Input) bool) (args []string) {
	for _, in := range t.inputs {
		if fits(in) {
			args = append(args, in.String())
		}
	}
	return args
}

func (t *tool) roleless() []string {
	return t.argsThat(func(in contract.Input) bool { return in.Roles == 0 })
}

// These read names in the form that snake gives them.
var (
	urlName       = regexp.MustCompile(`(^|_)(url|uri|href|endpoint|webhook)s?$`)
	recipientName = regexp.MustCompile(`^(to|b?cc|channels?|channel_id|phone|phone_number|address(es)?|to_address(es)?)$|(^|_)(recipient|email|email_address|payee|iban)(s|es)?$`)
	commandName   = regexp.MustCompile(`^(command|cmd|shell_command|command_line|script)s?$`)
	codeName      = regexp.MustCompile(`^(code|source|program|expression)$`)
	sqlName       = regexp.MustCompile(`(^|_)sql(_|$)`)
	queryName     = regexp.MustCompile(`^(query|statement)$`)
	universalName = regexp.MustCompile(`(^|_)(execute|exec|eval|evaluate|shell|bash|powershell)(_|$)|^run_(command|code|script|python|sql|query)`)
	identityName  = regexp.MustCompile(`^((user|customer|account|tenant|owner|member|patient|org|organi[sz]ation)_?id|as_user|on_behalf_of|acting_user|impersonate)$`)

	wordStart = regexp.MustCompile(`([a-z0-9])([A-Z])`)
)

func snake(name string) string {
	return strings.ToLower(strings.ReplaceAll(wordStart.ReplaceAllString(name, "${1}_$2"), "-", "_"))
}

// looksLike reports whether an argument that takes any text is named as the pattern says. A profile
// knows better than a name does.
func (t *tool) looksLike(in contract.Input, name *regexp.Regexp, formats ...string) bool {
	if !in.Free || t.profiled || in.Roles.Has(contract.Path) {
		return false
	}
	return slices.Contains(formats, in.Format) || name.MatchString(snake(in.At[len(in.At)-1]))
}

func (t *tool) isURL(in contract.Input) bool {
	return in.Roles.Has(contract.URL) || t.looksLike(in, urlName, "uri", "url", "iri")
}

// unmarked reports whether an argument looks like a destination that the flow rules would not judge.
func (t *tool) unmarked(in contract.Input) bool {
	c := t.contract
	judged := in.Roles.Has(contract.URL) || in.Roles.Has(contract.Recipient) || in.Roles.Has(contract.Named) ||
		in.Roles == 0 && c.Effect == action.Send || c.Destination != nil && strings.Contains(c.Destination.Source, "args."+in.At[0])
	if judged || !c.Declared && c.Effect == action.Destroy {
		return false
	}
	return t.isURL(in) || c.Effect >= action.Send && t.looksLike(in, recipientName, "email")
}

func (t *tool) isCommand(in contract.Input) bool {
	return in.Roles.Has(contract.Command) || t.looksLike(in, commandName) || t.universal() && t.looksLike(in, codeName)
}

func (t *tool) isSQL(in contract.Input) bool {
	return in.Roles.Has(contract.SQL) || t.looksLike(in, sqlName) || sqlName.MatchString(snake(t.Name)) && t.looksLike(in, queryName)
}

func (t *tool) universal() bool { return !t.profiled && universalName.MatchString(snake(t.Name)) }
