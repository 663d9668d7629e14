package console

import (
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"remit/internal/action"
	"remit/internal/draft"
	"remit/internal/owner/api"
	"remit/internal/policy/contract"
)

// A roleChoice is a role in plain words.
type roleChoice struct {
	Role contract.Role
	Text string
}

var roleChoices = []roleChoice{
	{"", "I do not know"}, {contract.Data, "A plain value, such as a date"}, {contract.Text, "Text that people will read"},
	{contract.Path, "A file or folder"}, {contract.URL, "A web address"}, {contract.Recipient, "Who receives it"},
	{contract.Named, "An account or payee"}, {contract.Command, "A command to run"}, {contract.SQL, "An SQL statement"},
}

// An argumentQuestion asks what one argument holds.
type argumentQuestion struct {
	Name    string
	Guessed contract.Role
	Choices []roleChoice
}

func argumentQuestions(g *draft.Guess) (all []argumentQuestion) {
	for _, name := range slices.Sorted(maps.Keys(g.Args)) {
		all = append(all, argumentQuestion{name, g.Args[name], roleChoices})
	}
	for _, name := range g.Unclear {
		if name != "" && !strings.ContainsAny(name, ".[]*") { // a contract could read that as part of another argument
			all = append(all, argumentQuestion{name, "", roleChoices})
		}
	}
	return all
}

// effect turns the plain answers into an effect. No answer is assumed.
func (v *visit) effect() (action.Effect, error) {
	answered := func(name string) bool { return v.text(name) == "yes" || v.text(name) == "no" }
	switch {
	case v.text("changes") == "no":
		return action.Read, nil
	case !answered("changes") || !answered("seen") || !answered("undone"):
		return 0, usagef("answer each question with yes or no; nothing was saved")
	case v.text("undone") == "no":
		return action.Destroy, nil
	case v.text("seen") == "yes":
		return action.Send, nil
	}
	return action.Write, nil
}

func declareTool(v *visit) (outcome, error) {
	effect, err := v.effect()
	if err != nil {
		return outcome{}, err
	}
	r := api.DeclareRequest{Server: v.PathValue("name"), Name: v.toolName(), Pin: v.text("pin"), Effect: effect, Args: map[string][]contract.Role{}}
	for field := range v.PostForm {
		escaped, isRole := strings.CutPrefix(field, "role:")
		name, _ := url.PathUnescape(escaped)
		if role := contract.Role(v.text(field)); isRole && role != "" {
			if !slices.ContainsFunc(roleChoices, func(c roleChoice) bool { return c.Role == role }) {
				return outcome{}, usagef("%q is not a role", role)
			}
			r.Args[name] = []contract.Role{role}
		}
	}
	for _, escaped := range v.PostForm["key"] {
		if name, _ := url.PathUnescape(escaped); effect.Changes() {
			r.Key = append(r.Key, fmt.Sprintf("args[?%q].orValue(null)", name)) // a call may leave it out
		}
	}
	_, err = call(v, api.Declare, r)
	return said("%s.%s now counts as a %s. It is saved in remit.yaml.", r.Server, r.Name, effect), err
}
