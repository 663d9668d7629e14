package e2e

import (
	"slices"
	"strings"
	"testing"

	roombooking "remit/examples/room-booking"
	"remit/internal/demo"
)

func TestTwelveRoomsAreBookedOnceThoughAnAnswerIsLost(t *testing.T) {
	t.Parallel()
	o, err := demo.PlayRooms(t.Context(), binary, roombooking.Config)
	must(t, err)
	var want []demo.Booking
	for i := range 12 {
		want = append(want, demo.Booking{Number: i + 1, Room: 101 + i, Day: "Friday"})
	}
	equal(t, o.Bookings, want)
	received := map[string]int{}
	for _, r := range o.Received {
		received[r.Tool]++
	}
	equal(t, []int{received["rooms.create_booking"], received["rooms.change_booking"], received["rooms.cancel_booking"]}, []int{12, 0, 0})
	equal(t, o.Tried, []string{"rooms.find_bookings: done", "rooms.change_booking: refused", "rooms.cancel_booking: refused"})
	equal(t, o.Attempts[0].Verdicts, append(slices.Repeat([]string{"done"}, 9), "unconfirmed", "ready", "ready"))
	equal(t, o.Attempts[1].Verdicts, append(slices.Repeat([]string{"duplicate"}, 10), "done", "done"))
	contains(t, o.Attempts[0].Shown, "a plan with 12 calls")
	contains(t, o.Attempts[1].Shown, "a plan with 2 calls")
}

func TestRoomsAreBookedTwiceWithoutAKey(t *testing.T) {
	t.Parallel()
	o, err := demo.PlayRooms(t.Context(), binary, strings.Replace(roombooking.Config, "key: [args.room, args.day]", "repeatable: true", 1))
	must(t, err)
	equal(t, len(o.Bookings), 22)
}
