// Remit stands between AI agents and their tools.
package main

import (
	"os"

	"remit/internal/cli"
)

func main() { os.Exit(cli.Main()) }
