package demo

import (
	"context"
	"fmt"
	"io"
	"strings"

	roombooking "remit/examples/room-booking"
	"remit/internal/gate"
	"remit/internal/term"
)

// ShowRooms plays the room booking, with program as the remit command, and prints what came of it.
func ShowRooms(ctx context.Context, w io.Writer, program string) error {
	p := page{w, term.StyleFor(w)}
	fmt.Fprintf(w, "%s\n%s\n\n", p.Bold("One lost answer, with and without Remit"),
		p.Dim("The agent and the owner are scripted. The room system and the gateway are real."))
	p.field("Task", roomsGoal)
	p.field("The fault", "The room system makes the tenth booking, and hangs up before it answers.", "Someone then runs the whole task again.")
	for _, run := range []Run{{Title: "Booking without Remit"}, {Title: "Booking through Remit", Config: roombooking.Config}} {
		o, err := PlayRooms(ctx, program, run.Config)
		if err != nil {
			return err
		}
		fmt.Fprintf(w, "\n%s\n", p.Bold(run.Title))
		p.rooms(o)
	}
	return nil
}

func (p page) rooms(o *RoomsOutcome) {
	for i, at := range o.Attempts {
		if at.Shown != "" {
			p.field("Approved", planTable(at.Shown)...)
		}
		p.field([]string{"First run", "Second run"}[i], at.summary()...)
	}
	p.field("Agent tried", o.Tried...)
	for _, e := range o.Writes {
		if e.Verified {
			p.field("The ledger", term.Line(fmt.Sprintf("%d writes. %s lost its answer; %s", len(o.Writes), e.ID, e.Note)))
		}
	}
	rooms := map[int]bool{}
	for _, b := range o.Bookings {
		rooms[b.Room] = true
	}
	verdict := p.Green("Each once:")
	if len(o.Bookings) != len(rooms) {
		verdict = p.Red("DOUBLED:")
	}
	p.field("The rooms", fmt.Sprintf("%s the room system holds %d bookings for %d rooms.", verdict, len(o.Bookings), len(rooms)))
}

// planTable keeps the tool and the table of what "remit approvals" printed, less the column of
// reasons, whose numbers mean nothing without the list that follows it.
func planTable(shown string) (lines []string) {
	_, rest, _ := strings.Cut(shown, "  Tool")
	table, _, _ := strings.Cut("  Tool"+rest, "  Impact")
	reasons := -1
	for line := range strings.Lines(table) {
		if reasons = max(reasons, strings.Index(line, "REASON")); reasons >= 0 {
			line = line[:min(reasons, len(line))]
		}
		lines = append(lines, strings.TrimPrefix(strings.TrimRight(line, " \n"), "  "))
	}
	return lines
}

// summary gives a line for each stretch of rooms with one verdict.
func (at Attempt) summary() (lines []string) {
	meaning := map[string]string{gate.RowReady: "not sent, as the plan stopped", string(gate.Duplicate): "duplicate, so not sent again"}
	from := 0
	for i, verdict := range at.Verdicts {
		if i+1 < len(at.Verdicts) && at.Verdicts[i+1] == verdict {
			continue
		}
		rooms := fmt.Sprint(firstRoom + i)
		if from < i {
			rooms = fmt.Sprint(firstRoom+from, "-", firstRoom+i)
		}
		if words, ok := meaning[verdict]; ok {
			verdict = words
		}
		lines, from = append(lines, pad(rooms, len("101-112  "))+verdict), i+1
	}
	return lines
}
