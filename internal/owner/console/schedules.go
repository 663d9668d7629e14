package console

import (
	"net/url"
	"slices"

	"remit/internal/owner/api"
	"remit/internal/schedule"
)

// SchedulesPath is the lasting address of the schedules.
const SchedulesPath = "/schedules"

// shownRuns is how many of a schedule's runs its card lists.
const shownRuns = 10

func (s *site) scheduleRoutes() {
	s.page(SchedulesPath, showSchedules)
	s.action(SchedulesPath+"/{name}", changeSchedule)
}

type scheduleCard struct {
	api.Listed
	Path string
	Runs []runRow // the latest first
}

type runRow struct {
	schedule.Run
	Tag string
}

var runTags = map[schedule.State]string{
	schedule.Running: "good", schedule.Done: "good", schedule.Waiting: "warn", schedule.Missed: "warn",
	schedule.Failed: "bad", schedule.Interrupted: "bad", schedule.Skipped: "still",
}

func showSchedules(v *visit) (view, error) {
	all, err := call(v, api.ListSchedules, api.None{})
	var cards []scheduleCard
	for _, s := range all {
		runs, err := call(v, api.ScheduleRuns, api.RunsRequest{Name: s.Name, Last: shownRuns})
		if err != nil {
			return view{}, err
		}
		card := scheduleCard{Listed: s, Path: SchedulesPath + "/" + url.PathEscape(s.Name)}
		for _, r := range slices.Backward(runs) {
			card.Runs = append(card.Runs, runRow{r, runTags[r.State]})
		}
		cards = append(cards, card)
	}
	return view{Template: "schedules", Title: "Schedules", Section: "schedules", Live: true, Data: cards}, err
}

func changeSchedule(v *visit) (outcome, error) {
	switch name, verb := v.PathValue("name"), v.text("verb"); verb {
	case "pause", "resume":
		_, err := call(v, api.PauseSchedule, api.PauseRequest{Name: name, Resume: verb == "resume"})
		return said("%s", map[string]string{"pause": "Paused. A run that is under way goes on.", "resume": "Resumed."}[verb]), err
	case "remove":
		_, err := call(v, api.RemoveSchedule, name)
		return said("Removed."), err
	case "run":
		r, err := call(v, api.Endpoint[string, schedule.Run](api.RunSchedule), name) // only its start
		if r.State == schedule.Skipped {
			return said("Not started. %s", r.Why), err
		}
		return said("Started."), err
	}
	return outcome{}, errNoAnswer
}
