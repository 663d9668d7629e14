// Package roombooking holds the config that "remit demo rooms" plays.
package roombooking

import _ "embed"

// Config is remit.yaml.
//
//go:embed remit.yaml
var Config string

// URL stands in Config for the room system's address.
const URL = "https://rooms.example.com/mcp"
