package cli

import (
	"cmp"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"remit/internal/action"
	"remit/internal/gate"
	"remit/internal/owner/api"
	"remit/internal/term"
)

func (a *app) explainCommand() *cobra.Command {
	var request api.ExplainRequest
	cmd := a.reports(&cobra.Command{
		Use:     "explain TOOL [ARGUMENTS]",
		Short:   "Say what would become of one call, and why, without making it",
		Example: `  remit explain files.read_text_file '{"path": ".env"}'`,
		Args:    cobra.RangeArgs(1, 2),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if request.Tool = args[0]; len(args) > 1 {
				if request.Arguments = args[1]; !jsontext.Value(args[1]).IsValid(jsontext.AllowDuplicateNames(true)) {
					return usagef(`the arguments are not JSON; give an object such as '{"path": "notes.txt"}'`)
				}
			}
			if request.Project, err = findProject(request.Project); err != nil {
				return err
			}
			e, err := ask(cmd.Context(), a, api.Explain, request)
			if err != nil {
				return err
			} else if a.json {
				return term.JSON(a.out, e)
			}
			a.showExplanation(e)
			return nil
		},
	})
	whoFlags(cmd, &request.Who)
	cmd.Flags().StringVar(&request.Task, "task", "", "judge it for the task with this `id` (default: the standing task)")
	return cmd
}

func (a *app) showExplanation(e gate.Explanation) {
	a.printf("%s  %s  %s\n", a.verdict(e.Verdict), a.style.Bold(term.Line(e.Tool)), a.style.Dim(fmt.Sprintf("%s, %s", e.Effect, e.Code)))
	a.field("Target", e.Targets...)
	if e.Verdict == action.Allow {
		a.field("Reason", cmp.Or(e.Rule, fmt.Sprintf("No rule matches, and a %s is within your autonomy setting.", e.Effect)))
	}
	a.causes("Reason", e.Causes)
	var remedies []string
	for _, cause := range e.Causes {
		if cause.Remedy != "" {
			remedies = append(remedies, cause.Remedy)
		}
	}
	a.field("Remedy", remedies...)
	if e.Advice != "" {
		a.field("Model", "It would be told: "+e.Advice)
	}
	if e.Observed && e.Verdict != action.Allow {
		e.Notes = append(e.Notes, "It would run all the same, because of mode: observe.")
	}
	a.field("Note", e.Notes...)
}
