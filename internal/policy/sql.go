package policy

import (
	"errors"
	"fmt"

	"remit/internal/action"
	"remit/internal/policy/contract"
)

// checkSQL reads the statements that the model wrote. It comes late in a decision, so that a call
// which is refused anyway neither loads the parser nor learns the names of tables.
func (c *Call) checkSQL() (d action.Decision, refused bool) {
	if c.Contract.SQL == nil {
		return d, false
	}
	for _, leaf := range c.args.Leaves {
		if !leaf.Roles.Has(contract.SQL) {
			continue
		}
		err := errors.New("it must be a string")
		if c.args.IsString(leaf) {
			err = c.Contract.SQL.Check(leaf.Text)
		}
		if err != nil {
			text := fmt.Sprintf("The statement in %.80s is refused: %v.", leaf.Arg, err)
			return deny(action.Cause{
				Code: action.SQLRefused, Subject: leaf.Arg, Text: text,
				Remedy: "The sql block in the contract of " + c.Tool + " says what a statement may read.",
			}, text), true
		}
	}
	return d, false
}

// Statements gives the SQL that the server gets: the model's own, and that from templates.
func (c *Call) Statements() (statements []string) {
	for _, leaf := range c.args.Leaves {
		if leaf.Roles.Has(contract.SQL) {
			statements = append(statements, leaf.Text)
		}
	}
	if c.Underlying != nil {
		for _, name := range c.Contract.Narrow.Statements() {
			statements = append(statements, fmt.Sprint(c.Underlying.args.Values[name]))
		}
	}
	return statements
}
