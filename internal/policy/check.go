package policy

import (
	"cmp"
	"fmt"

	"remit/internal/action"
	"remit/internal/policy/contract"
)

// NeedsLookups is the code of a refusal that lasts only until the gate has run the lookups.
const NeedsLookups action.Code = "needs_lookups"

func (c *Call) check(f Facts) (d action.Decision, refused bool) {
	const unchecked = "Remit could not check this call against the server's records, so it did not run. Make sure of the arguments, or tell the user."
	for i, check := range c.Contract.Checks {
		vars := c.vars
		var err error
		if check.Lookup != nil {
			if i >= len(f.Lookups) {
				return deny(action.Cause{Code: NeedsLookups, Text: "The contract's lookups have not been run."}, unchecked), true
			}
			if err = f.Lookups[i].Err; err == nil {
				vars.Result, err = contract.Decode(f.Lookups[i].Result)
			}
		}
		holds := false
		if err == nil {
			holds, err = check.Require.Holds(&vars)
		}
		cause := action.Cause{Code: action.CheckFailed, Subject: check.Require.Source}
		if err != nil {
			cause.Text = fmt.Sprintf("The check %q could not be made: %v.", check.Require.Source, err)
			return deny(cause, unchecked), true
		} else if !holds {
			advice := cmp.Or(check.Else, "The call does not meet a condition that the owner set.")
			cause.Text = fmt.Sprintf("%s (The check %q failed.)", advice, check.Require.Source)
			return deny(cause, advice), true
		}
	}
	return d, false
}
