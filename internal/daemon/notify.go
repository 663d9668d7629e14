package daemon

import (
	"remit/internal/action"
	"remit/internal/config"
	"remit/internal/owner/notify"
)

func (g *gateway) startNotifier() *notify.Notifier {
	return notify.Start(notify.Options{
		Config:   func() config.Notify { return g.config.Load().Notify },
		Vars:     config.Vars{UserHome: g.places.UserHome, Home: g.Home.Dir, LookupEnv: g.Home.LookupEnv},
		Redactor: &g.redactor, Report: g.notices.tell, Link: g.cardLink,
	})
}

// cardLink gives the console's address for an event. Without one, a notification names a command.
func (g *gateway) cardLink(action.Event) string { return "" }

// tell is the gate's Notifier.
func (g *gateway) tell(e action.Event) {
	g.Log.Info(notify.Describe(e), "task", e.Task)
	g.notifier.Tell(e)
}
