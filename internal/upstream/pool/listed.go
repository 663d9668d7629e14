package pool

import (
	"github.com/go-json-experiment/json/jsontext"

	"remit/internal/upstream/pin"
	"remit/internal/wire"
)

// PinnedItem reads a server's tool from its pin.
func PinnedItem(server string, version pin.Version) (*Item, error) {
	definition, err := wire.ParseObject(jsontext.Value(version.Definition))
	return newItem(server, definition, version), err
}
