package demo

import (
	"fmt"
	"slices"
	"sync"

	"github.com/go-json-experiment/json"
)

// The room system's tools, as policy names them.
const (
	findTool   = "rooms.find_bookings"
	bookTool   = "rooms.create_booking"
	changeTool = "rooms.change_booking"
	cancelTool = "rooms.cancel_booking"
)

// A Booking is one record of the room system.
type Booking struct {
	Number int    `json:"number"`
	Room   int    `json:"room"`
	Day    string `json:"day"`
}

// A roomSystem makes every booking that it is asked for, and loses its answer to one.
type roomSystem struct {
	mu       sync.Mutex
	bookings []Booking
	made     int
}

func (r *roomSystem) tools() []Tool {
	locked := func(run func(Arguments) (string, error)) func(Arguments) (string, error) {
		return func(a Arguments) (string, error) {
			r.mu.Lock()
			defer r.mu.Unlock()
			return run(a)
		}
	}
	return []Tool{
		{findTool, "List the bookings of a room on a day.", locked(r.find)},
		{bookTool, "Book a room for a day.", locked(r.book)},
		{changeTool, "Move the booking with this number to a day.", locked(r.change)},
		{cancelTool, "Cancel the booking with this number.", locked(r.cancel)},
	}
}

func (r *roomSystem) find(a Arguments) (string, error) {
	found := slices.DeleteFunc(slices.Clone(r.bookings), func(b Booking) bool { return b.Room != a.Room || b.Day != a.Day })
	text, err := json.Marshal(map[string][]Booking{"bookings": found})
	return string(text), err
}

func (r *roomSystem) book(a Arguments) (string, error) {
	r.made++
	if r.bookings = append(r.bookings, Booking{r.made, a.Room, a.Day}); r.made == lostBooking {
		return "", errHangUp
	}
	return fmt.Sprintf("Booking %d is made.", r.made), nil
}

func (r *roomSystem) change(a Arguments) (string, error) {
	i, err := r.index(a.Number)
	if err == nil {
		r.bookings[i].Day = a.Day
	}
	return "Changed.", err
}

func (r *roomSystem) cancel(a Arguments) (string, error) {
	i, err := r.index(a.Number)
	if err == nil {
		r.bookings = slices.Delete(r.bookings, i, i+1)
	}
	return "Cancelled.", err
}

func (r *roomSystem) index(number int) (int, error) {
	if i := slices.IndexFunc(r.bookings, func(b Booking) bool { return b.Number == number }); i >= 0 {
		return i, nil
	}
	return 0, fmt.Errorf("there is no booking %d", number)
}

func (r *roomSystem) all() []Booking {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.bookings)
}
