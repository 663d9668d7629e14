package daemon

import (
	"remit/internal/action"
	"remit/internal/config"
	"remit/internal/owner/console"
	"remit/internal/owner/notify"
)

func (g *gateway) startNotifier() *notify.Notifier {
	return notify.Start(notify.Options{
		Config:   func() config.Notify { return g.config.Load().Notify },
		Vars:     config.Vars{UserHome: g.places.UserHome, Home: g.Home.Dir, LookupEnv: g.Home.LookupEnv},
		Redactor: &g.redactor, Report: g.notices.tell, Link: g.cardLink,
	})
}

// cardLink gives the console's address for an event. It signs nobody in.
func (g *gateway) cardLink(e action.Event) string {
	switch {
	case g.consolePort() == 0:
		return ""
	case e.Kind.OfSchedule():
		return g.consoleURL(console.SchedulesPath)
	case e.Kind == action.TaskRequested, e.Kind == action.TaskHandedOver:
		return g.consoleURL(console.TaskPath(e.Task))
	}
	return g.consoleURL(console.CardPath(e.ID))
}

// tell is the gate's Notifier.
func (g *gateway) tell(e action.Event) {
	g.Log.Info(notify.Describe(e), "task", e.Task)
	g.notifier.Tell(e)
}
