package cli

import "os"

// awaitHangUp gives false, since a pipe's reader cannot be watched here.
func awaitHangUp(*os.File) bool { return false }
