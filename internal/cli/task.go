package cli

import (
	"github.com/spf13/cobra"

	"remit/internal/config"
	"remit/internal/owner/api"
	"remit/internal/term"
)

func (a *app) taskCommand() *cobra.Command {
	return parent(&cobra.Command{Use: "task", Short: "Start a task from a brief"}, a.taskStartCommand())
}

func (a *app) taskStartCommand() *cobra.Command {
	var request api.StartRequest
	cmd := a.reports(&cobra.Command{
		Use:   "start BRIEF",
		Short: "Start a task, and print the token that names it",
		Long:  "Start a task from a brief, a YAML file with a goal, and print the token that names it.\nThe token is shown only this once.",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if request.Brief, err = config.LoadBrief(args[0]); err != nil {
				return err
			}
			if request.Project, err = findProject(request.Project); err != nil {
				return err
			}
			started, err := ask(cmd.Context(), a, api.StartTask, request)
			if err != nil {
				return err
			}
			return a.showStarted(started)
		},
	})
	whoFlags(cmd, &request.Who)
	return cmd
}

func (a *app) showStarted(started api.Started) error {
	if a.json {
		return term.JSON(a.out, started)
	}
	a.printf("Started task %s. Give its token to \"remit mcp\", or send it as a bearer token:\n\n  REMIT_TOKEN=%s\n", started.ID, started.Token)
	return nil
}
