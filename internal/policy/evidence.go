package policy

import (
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"remit/internal/action"
	"remit/internal/policy/contract"
)

// Evidence is what a contract's expressions may see beyond the call: its result or a lookup's, and its ledger entry.
type Evidence struct {
	Result         jsontext.Value
	ID, Idempotent string
}

func (c *Call) varsWith(e Evidence) (_ *contract.Vars, err error) {
	vars := c.vars
	vars.Write = map[string]string{"id": e.ID, "idempotency_key": e.Idempotent}
	if e.Result != nil {
		vars.Result, err = contract.Decode(e.Result)
	}
	return &vars, err
}

// Lookup gives the action for one of the contract's own calls.
func (c *Call) Lookup(l *contract.Lookup, e Evidence) (a action.Action, err error) {
	a = action.Action{Server: c.Action.Server, Name: l.Tool}
	vars, err := c.varsWith(e)
	if err == nil {
		a.Arguments, err = l.Arguments(vars)
	}
	return a, err
}

// Verified says what the result of verify's lookup shows: Done or NotDone. An error says why it shows neither.
func (c *Call) Verified(e Evidence) (action.WriteState, error) {
	vars, err := c.varsWith(e)
	if err != nil {
		return "", err
	}
	v, notDone := c.Contract.Verify, false
	done, err := v.Done.Holds(vars)
	if err == nil && v.NotDone != nil {
		notDone, err = v.NotDone.Holds(vars)
	}
	switch {
	case err != nil:
		return "", err
	case done && notDone:
		return "", errors.New("its result meets both conditions")
	case done:
		return action.Done, nil
	case notDone:
		return action.NotDone, nil
	}
	return "", errors.New("its result meets no condition")
}

// Evaluate gives the value of one of the contract's expressions.
func Evaluate[T any](c *Call, expr *contract.Expr, e Evidence) (value T, err error) {
	var raw jsontext.Value
	vars, err := c.varsWith(e)
	if err == nil {
		raw, err = expr.Value(vars)
	}
	if err == nil {
		err = json.Unmarshal(raw, &value)
	}
	if err != nil {
		err = fmt.Errorf("%s: %w", expr.Source, err)
	}
	return value, err
}
