package api

// OpenConsole gives a link that signs one browser in to the console.
const OpenConsole Endpoint[ConsoleRequest, ConsoleLink] = "/console"

// A ConsoleRequest names the folder for which the console starts servers and tasks.
type ConsoleRequest struct {
	Project string `json:"project"`
}

// A ConsoleLink works once.
type ConsoleLink struct {
	URL string `json:"url"`
}
