package cli

import (
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"remit/internal/config"
	"remit/internal/owner/api"
	"remit/internal/policy"
	"remit/internal/term"
)

func (a *app) completeApprovals(cmd *cobra.Command, given []string, _ string) (ids []string, _ cobra.ShellCompDirective) {
	for _, ap := range peek(cmd, a, api.Approvals, api.ApprovalsRequest{}) {
		if !slices.Contains(given, ap.ID) {
			ids = append(ids, cobra.CompletionWithDesc(ap.ID, term.Line(ap.Tool)))
		}
	}
	return ids, cobra.ShellCompDirectiveNoFileComp
}

func (a *app) completeServers(*cobra.Command, []string, string) (names []string, _ cobra.ShellCompDirective) {
	if h, err := a.home(); err == nil {
		if cfg, err := config.Load(h.Config(), policy.Places{}); err == nil {
			names = slices.Sorted(maps.Keys(cfg.Servers))
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}
